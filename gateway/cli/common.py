"""Reads the settings and text files that several commands take."""

import argparse
import io
import os
import sys
from pathlib import Path

from dotenv import dotenv_values
from dotenv.parser import parse_stream

from gateway.errors import ConfigError
from gateway.settings.loading import load_settings
from gateway.settings.schema import Settings

_FLAGS = ("host", "port", "upstream", "redis", "workers", "escalate_to")


def declare_settings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="a YAML file of settings")
    parser.add_argument("--env-file", type=Path, metavar="FILE", help="NAME=value lines; the environment wins")


def read_settings(args: argparse.Namespace) -> Settings:
    """A reload calls this again, which reads the settings file and the env file anew."""
    if args.env_file:
        from_file = _read_variables(args.env_file)
        for name in vars(args).get("added_variables", ()):
            os.environ.pop(name, None)
        args.added_variables = from_file.keys() - os.environ.keys()
        os.environ.update({name: from_file[name] for name in args.added_variables})
    # These belong to another program. prometheus_client would write into that folder, or fail if it is missing.
    for name in ("PROMETHEUS_MULTIPROC_DIR", "prometheus_multiproc_dir"):
        os.environ.pop(name, None)
    return load_settings(args.config, os.environ, {flag: getattr(args, flag, None) for flag in _FLAGS})


def read_text(file: Path) -> str:
    """The name `-` means standard input."""
    try:
        with open(sys.stdin.fileno() if str(file) == "-" else file, encoding="utf-8-sig") as opened:  # noqa: PTH123
            return opened.read()
    except OSError as error:
        raise ConfigError(f"{file}: {error.strerror}") from error
    except ValueError as error:
        raise ConfigError(f"{file}: not UTF-8 text; save it as UTF-8") from error


def _read_variables(file: Path) -> dict[str, str]:
    text = read_text(file)
    for line in parse_stream(io.StringIO(text)):
        if line.error or "\0" in line.original.string or (line.key and line.value is None):
            number = line.original.line + line.original.string.removesuffix(line.original.string.lstrip()).count("\n")
            raise ConfigError(f"{file}, line {number}: it should be NAME=value, with any quotes closed")
    return {name: value or "" for name, value in dotenv_values(stream=io.StringIO(text)).items()}

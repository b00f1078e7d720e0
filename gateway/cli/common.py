"""What several commands share: settings and models."""

import argparse
import os
from pathlib import Path

from dotenv import dotenv_values

from gateway.errors import ConfigError
from gateway.models.interfaces import Models
from gateway.settings.loading import load_settings
from gateway.settings.schema import Settings

_FLAGS = ("host", "port", "upstream", "redis")


def declare_settings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="a YAML file of settings")
    parser.add_argument("--env-file", type=Path, metavar="FILE", help="NAME=value lines; the environment wins")


def read_settings(args: argparse.Namespace) -> Settings:
    if args.env_file:
        try:
            with args.env_file.open(encoding="utf-8-sig") as lines:
                for name, value in dotenv_values(stream=lines).items():
                    os.environ.setdefault(name, value or "")
        except OSError as error:
            raise ConfigError(f"{args.env_file}: {error.strerror}") from error
        except ValueError as error:
            raise ConfigError(f"{args.env_file}: not UTF-8 text; save it as UTF-8") from error
    return load_settings(args.config, os.environ, {flag: getattr(args, flag, None) for flag in _FLAGS})


def open_models(settings: Settings) -> Models:
    from gateway.models.loading import load_models

    chosen = settings.models
    return load_models(
        embedding=chosen.embedding,
        nli=chosen.nli,
        folder=chosen.dir,
        precision=chosen.precision,
        threads=chosen.threads,
    )

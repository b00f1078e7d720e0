"""Finds and reads eval files. A mistake is named with its file, line and cause."""

import difflib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import tomli
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from gateway.errors import ConfigError
from gateway.evals.schema import Case, Consistency, Eval, EvalDocument, TargetNames
from gateway.evals.toml_lines import Location, line_of
from gateway.settings.loading import suggest
from gateway.settings.schema import Targets, ToolTarget
from gateway.settings.section import Section
from gateway.wire.codec import as_object, as_objects

DEFAULT_FOLDER = Path(".agentci/evals")

Notify = Callable[[str], None]

# AgentCI accepts these in any file, though they mean nothing to a consistency eval.
_UNUSED_IN_EVAL = ("name", "file_path", "template", "llm", "custom")
_UNUSED_IN_CASE = ("index", "output", "output_schema", "blocked", "tools", "latency", "tokens", "score", "parameters")
_TABLES: dict[str, type[Section]] = {"eval": Eval, "targets": TargetNames, "consistency": Consistency, "cases": Case}
_CAUSES = {
    "missing": "it is required",
    "too_short": "it needs at least one case",
    "tuple_type": "it should be a list",
    "model_type": "it should be a table",
    "dict_type": "it should be a table",
}
_MAX_MISTAKES = 10


@dataclass(frozen=True)
class EvalFile:
    name: str
    spec: Eval
    targets: dict[str, ToolTarget]
    """They are keyed by the name that reports use: `NAME` for an agent, `tool:NAME` for a tool."""


def read_evals(paths: Sequence[Path], known: Targets, notify: Notify) -> list[EvalFile]:
    files = list({file.resolve(): file for path in paths or [DEFAULT_FOLDER] for file in _files_at(path)}.values())
    stems = Counter(file.stem for file in files)
    evals, mistakes = [], []
    for file in files:
        try:
            source = _EvalReader(file)
            if spec := source.read(notify):
                name = file.stem if stems[file.stem] == 1 else file.with_suffix("").as_posix()
                evals.append(EvalFile(name, spec, source.select(spec.targets, known)))
        except ConfigError as error:
            mistakes.append(str(error))
    if mistakes:
        raise ConfigError("\n".join(mistakes))
    if not evals:
        raise ConfigError(f"there is no consistency eval in {', '.join(map(str, paths or [DEFAULT_FOLDER]))}")
    return evals


def _files_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    folder = path / DEFAULT_FOLDER if (path / DEFAULT_FOLDER).is_dir() else path
    return sorted(file for file in folder.glob("[!.]*") if file.suffix.lower() == ".toml")


class _EvalReader:
    def __init__(self, file: Path) -> None:
        self._file = file
        try:
            self._text = file.read_text(encoding="utf-8-sig")
            self._document = tomli.loads(self._text)
        except OSError as error:
            raise ConfigError(f"{file}: {error.strerror}") from error
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise ConfigError(f"{file}, line {line}: not UTF-8 text; save it as UTF-8") from error
        except tomli.TOMLDecodeError as error:
            raise ConfigError(f"{file}: not valid TOML: {error}") from error
        except RecursionError:
            raise ConfigError(f"{file}: it is nested too deeply") from None

    def read(self, notify: Notify) -> Eval | None:
        """Return None for an eval whose type is not `consistency`."""
        table = as_object(self._document.get("eval"))
        kind = table.get("type")
        # A misspelt `consistency` must not switch a release gate off.
        if isinstance(kind, str) and kind and not difflib.get_close_matches(kind.lower(), ["consistency"], cutoff=0.7):
            notify(f"{self._file}: skipped, since its type is `{kind}` and only `consistency` is run")
            return None
        tables = [(table, _UNUSED_IN_EVAL), *((case, _UNUSED_IN_CASE) for case in as_objects(table.get("cases")))]
        if unused := sorted({key for held, keys in tables for key in keys if held.pop(key, None) is not None}):
            notify(f"{self._file}: a consistency eval does not use `{'`, `'.join(unused)}`")
        try:
            return EvalDocument.model_validate(self._document).eval
        except ValidationError as error:
            # A list whose only item is wrong is also reported as too short.
            problems = [each for each in error.errors() if not (each["type"] == "too_short" and each["input"])]
            raise ConfigError("\n".join(map(self._explain, problems[:_MAX_MISTAKES]))) from None

    def select(self, names: TargetNames, known: Targets) -> dict[str, ToolTarget]:
        chosen: dict[str, ToolTarget] = {}
        for kind, prefix in (("agents", ""), ("tools", "tool:")):
            defined: dict[str, ToolTarget] = getattr(known, kind)
            for name in getattr(names, kind):
                if not (matched := [each for each in defined if name in ("*", each)]):
                    hint = suggest(name, defined) or "; there are none, so name a file of settings with --config"
                    where = self._at(("eval", "targets", kind))
                    raise ConfigError(f"{where}: `{name}` matches none of the settings' `targets.{kind}`{hint}")
                chosen |= {prefix + each: defined[each] for each in matched}
        return chosen

    def _explain(self, problem: ErrorDetails) -> str:
        location = problem["loc"]
        keys = [part for part in location if isinstance(part, str)]
        where = f"{self._at(location)}: `{'.'.join(keys)}`"
        if problem["type"] == "extra_forbidden":
            section = _TABLES[keys[-2]] if len(keys) > 1 else EvalDocument
            return f"{where} is an unknown key{suggest(keys[-1], section.model_fields)}"
        cause = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        is_quotable = not isinstance(problem["input"], dict | list) and keys[-1] != "context"
        got = f"; got {problem['input']!r}" if is_quotable else ""
        return f"{where}: {_CAUSES.get(problem['type'], cause)}{got}"

    def _at(self, location: Location) -> str:
        return f"{self._file}, line {line_of(self._text, location)}"

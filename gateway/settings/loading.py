"""Reads settings (flags over `QUORUM_*` variables over one YAML file) and a request's fields, and explains errors."""

import difflib
import logging
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from gateway.errors import ConfigError, RequestError
from gateway.settings.schema import Settings

log = logging.getLogger(__name__)

M = TypeVar("M", bound=BaseModel)
Location = tuple[str, ...]

_PREFIX = "QUORUM_"
_REFERENCE = re.compile(r"\$\{(\w+)(?::-((?:\{[^{}]*\}|[^}])*+))?\}")
_SHORTHANDS = ("upstream", "redis", "escalate_to", "config")
_SECRET_KEYS = frozenset(
    {"admin_token", "api_key", "key", "keys", "sentinel_password"}
    | {"audit", "cache", "headers", "provider_options", "upstream", "upstreams", "url"}
)
# Kubernetes sets variables like these for a Service whose name starts with quorum.
_SERVICE_LINK = re.compile(r"\w+_(?:SERVICE_(?:HOST|PORT)\w*|PORT_\d+_\w+)=.*|\w+_PORT=(?:tcp|udp)://.*")
_MAX_VALUES = 100_000
_ESCAPE_CURE = "; write a pattern or a path in single quotes, which keep a backslash as it is"
_PATTERN_KEYS = (("verifier", "regex"), ("verifier", "not_regex"))


def load_settings(file: Path | None, environ: Mapping[str, str], flags: Mapping[str, object]) -> Settings:
    """`flags` holds top-level keys and the shorthands `upstream` and `redis`; None means not given."""
    layers = _Layers(environ)
    if file := file or (Path(environ["QUORUM_CONFIG"]) if environ.get("QUORUM_CONFIG") else None):
        layers.read_file(file)
    layers.read_variables()
    for name, value in flags.items():
        if value is not None:
            layers.override((name,), value, f"--{name.replace('_', '-')}")
    try:
        return Settings.model_validate(layers.values)
    except ValidationError as error:
        # The cause is not chained, because pydantic's own message quotes the input, keys included.
        raise ConfigError("\n".join(layers.explain(error.errors()))) from None


def _name(field: object = "", *_: object) -> str:
    return str(field)[:100]


def read_fields(
    kind: type[M], given: object, code: str = "invalid_request", noun: str = "key", param_of: Callable[..., str] = _name
) -> M:
    """Validate a request's fields, or raise a 400 for the first wrong one. `param_of` names it from its location."""
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        name, param, cause = _name(*problem["loc"]), param_of(*problem["loc"]), problem["msg"]
        if problem["type"] == "extra_forbidden":
            cause = f"unknown {noun}{suggest(name, kind.model_fields)}"
        elif problem["type"] == "model_type":
            cause = "Input should be a string or an object"
        elif name == "context":
            cause = "Input should be a string, an object or a list"
        raise RequestError(400, code, f"`{param}`: {cause}.", param=param) from error


def suggest(word: str, known: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(word.lower(), list(known), n=1, cutoff=0)
    return f"; the nearest known one is `{nearest[0]}`" if nearest else ""


class _Layers:
    """Merges the file, the variables and the flags, and remembers where each value came from."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self.values: dict[str, Any] = {}
        self._environ = environ
        self._origins: dict[Location, str] = {}
        self._referenced: set[str] = set()

    def read_file(self, file: Path) -> None:
        try:
            root = yaml.compose(file.read_bytes(), Loader=yaml.SafeLoader)
            values = None if root is None else self._build(root, (), file)
        except OSError as error:
            raise ConfigError(f"{file}: {error.strerror}") from error
        except yaml.MarkedYAMLError as error:
            # The full message would quote the line, which may hold a key.
            line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
            cure = _ESCAPE_CURE if "escape" in (error.problem or "") else ""
            raise ConfigError(f"{file}{line}: not valid YAML: {error.problem}{cure}") from None
        except yaml.reader.ReaderError as error:
            raise ConfigError(f"{file}: not UTF-8 text at byte {error.position} ({error.reason})") from None
        except RecursionError:
            raise ConfigError(f"{file}: it is nested without end") from None
        if values is not None and not isinstance(values, dict):
            raise ConfigError(f"{file}: it should hold `key: value` lines, such as `port: 8400`")
        self.values = values or {}

    def read_variables(self) -> None:
        known = [*Settings.model_fields, *_SHORTHANDS]
        # Shorter names first, so that QUORUM_UPSTREAMS__0__API_KEY adds to QUORUM_UPSTREAM.
        for name in sorted((name for name in self._environ if name.startswith(_PREFIX)), key=len):
            value = self._environ[name]
            location = tuple(name.removeprefix(_PREFIX).lower().split("__"))
            if not value or location == ("config",) or _SERVICE_LINK.fullmatch(f"{name}={value}"):
                continue
            if location[0] in known:
                self.override(location, value, name)
            elif name not in self._referenced:
                if difflib.get_close_matches(location[0], known, cutoff=0.7):
                    raise ConfigError(f"{name} is not a setting{suggest(location[0], known)}")
                log.warning("%s is not a setting, and is ignored", name)

    def override(self, location: Location, value: object, origin: str) -> None:
        if location == ("upstream",):
            # The whole list is replaced, so that no key from the file follows to another address.
            location, value = ("upstreams",), [{"url": value}]
        elif location == ("escalate_to",):
            location = ("policies", "default", "escalate_to")
        elif location == ("redis",):
            location = ("cache", "url")
        self._origins = {at: text for at, text in self._origins.items() if at[: len(location)] != location}
        self._origins[location] = origin
        self.values = _with_value(self.values, location, value, origin)

    def explain(self, problems: list[ErrorDetails]) -> list[str]:
        lines = []
        for problem in problems:
            location = tuple(str(part) for part in problem["loc"] if part != "[key]")
            if problem["type"] == "too_short" and problem["input"]:
                continue  # The list's only item is wrong, and that has a message of its own.
            if problem["type"] == "extra_forbidden" and (glued := re.match(r"\w+(?=[:= ])", location[-1])):
                lines.append(f"{self._origin(location)}: `{glued[0]}` needs a colon and a space before its value")
                continue
            where = f"{self._origin(location)}: `{'.'.join(location)}`" if location else "settings"
            if problem["type"] == "extra_forbidden":
                lines.append(f"{where} is an unknown key{suggest(location[-1], _keys_at(location[:-1]))}")
                continue
            quotable = location and location[-1] not in _SECRET_KEYS and _SECRET_KEYS.isdisjoint(location[-2:-1])
            got = f"; got {problem['input']!r}" if quotable and not isinstance(problem["input"], dict | list) else ""
            lines.append(f"{where}: {_plain(problem)}{got}")
        return lines

    def _origin(self, location: Location) -> str:
        above = (location[:length] for length in range(len(location), 0, -1))
        below = (at for at in self._origins if at[: len(location)] == location)
        return next((self._origins[at] for at in (*above, *below) if at in self._origins), "settings")

    def _build(self, node: yaml.Node, location: Location, file: Path) -> Any:
        """Like `yaml.safe_load`, but it notes lines, refuses a repeated key and fills in variables."""
        if len(self._origins) > _MAX_VALUES:
            raise ConfigError(f"{file}: it holds more than {_MAX_VALUES:,} values")
        loader = yaml.SafeLoader("")
        is_request = location[:1] == ("targets",) and location[3:] == ("parameters",)
        if location[-2:] in _PATTERN_KEYS:
            _as_pattern(node, file)
        elif location[-2:] == ("verifier", "json_schema"):
            self._as_schema(node, location, file)
        if is_request or location[-2:] == ("verifier", "json_schema"):
            return loader.construct_document(node)  # Here a number must stay a number.
        if isinstance(node, yaml.ScalarNode):
            # Pydantic reads numbers from text. YAML's own rules would take `010` for 8 and `1:30` for 90.
            is_boolean = node.tag.endswith(":bool") and node.value.lower() in loader.bool_values
            if is_boolean or node.tag.endswith(":null"):
                return loader.construct_object(node)
            text = self._fill(node.value, location, file)
            names_file = location[0:1] == ("policies",) and location[2:] == ("calibration",)
            return str(file.parent / text) if names_file and text and not text.startswith("~") else text
        if isinstance(node, yaml.SequenceNode):
            children = {str(index): (item, item) for index, item in enumerate(node.value)}
        else:
            assert isinstance(node, yaml.MappingNode)
            _refuse_repeats(node, file)
            loader.flatten_mapping(node)
            children = {str(key.value): (key, item) for key, item in node.value}
        built = {}
        for name, (marked, item) in children.items():
            self._origins[(*location, name)] = f"{file}, line {marked.start_mark.line + 1}"
            built[name] = self._build(item, (*location, name), file)
        if isinstance(node, yaml.SequenceNode):
            return list(built.values())
        if location[:1] == ("policies",) and (len(location) == 1 or location[2:] == ("checks",)):
            # Naming a policy makes it, and naming a check switches it on.
            return {name: {} if value is None else value for name, value in built.items()}
        # A known key with nothing after it, as when its lines are commented out, means the default.
        known = _keys_at(location)
        return {name: value for name, value in built.items() if value is not None or name not in known}

    def _as_schema(self, root: yaml.Node, location: Location, file: Path) -> None:
        """Fill in variables and refuse repeated keys in a JSON Schema, which YAML's own rules will then build."""
        nodes, seen = [root], set()
        for node in nodes:
            if node in seen:
                continue
            seen.add(node)
            if isinstance(node, yaml.SequenceNode):
                nodes += node.value
            elif isinstance(node, yaml.MappingNode):
                _refuse_repeats(node, file)
                nodes += [part for pair in node.value for part in pair]
                for key, item in node.value:
                    if key.value == "pattern":
                        _as_pattern(item, file)
                    listed = item.value if isinstance(item, yaml.SequenceNode) else [item]
                    for word in (key, *(listed if key.value in ("enum", "const", "required") else ())):
                        if word.tag.endswith(":bool") and str(word.value).lower() not in ("true", "false"):
                            word.tag = yaml.SafeLoader.DEFAULT_SCALAR_TAG  # Here `NO` is Norway, and `on` a field.
            else:
                node.value = self._fill(node.value, location, file)

    def _fill(self, text: str, location: Location, file: Path) -> str:
        def value_of(match: re.Match[str]) -> str:
            self._referenced.add(match[1])
            value = self._environ.get(match[1]) or match[2]
            if value is None:
                raise ConfigError(f"{self._origins.get(location, file)}: the variable {match[1]} is not set")
            # A variable that was read from a file ends with a line break, which a pattern would look for.
            return value.rstrip("\r\n") if "verifier" in location else value

        return _REFERENCE.sub(value_of, text)


def _refuse_repeats(node: yaml.MappingNode, file: Path) -> None:
    written: set[str] = set()
    for key, _ in node.value:
        if str(key.value) in written:
            raise ConfigError(f"{file}, line {key.start_mark.line + 1}: `{key.value}` is given twice")
        written.add(str(key.value))


def _as_pattern(node: yaml.Node, file: Path) -> None:
    """Drop a block pattern's last line break, and refuse a pattern whose layout would change what it matches."""
    if not isinstance(node, yaml.ScalarNode):
        return
    is_block = node.style in ("|", ">")
    if is_block:
        node.value = node.value.rstrip("\n")
    # A folded line is harmless between two words, which is where programs that write YAML fold one.
    is_folded = node.end_mark.line - node.start_mark.line > 2 * is_block and re.search(r"[|(] | [|)]", node.value)
    if is_folded or (is_block and "\n" in node.value):
        raise ConfigError(
            f"{file}, line {node.start_mark.line + 1}: the pattern runs over several lines, so a line break or a space "
            "would be looked for at each end of a line; write it on one line"
        )


def _with_value(held: object, location: Location, value: object, origin: str) -> Any:
    if not location:
        return value
    key, rest = location[0], location[1:]
    if key.isdecimal() and not isinstance(held, dict):
        items, index = list(held) if isinstance(held, list) else [], int(key)
        if index > len(items):
            raise ConfigError(f"{origin}: there is no item {index - 1} before item {index}")
        items[index : index + 1] = [_with_value(items[index] if index < len(items) else None, rest, value, origin)]
        return items
    mapping = held if isinstance(held, dict) else {}
    key = next((name for name in mapping if name.lower() == key), key)
    return {**mapping, key: _with_value(mapping.get(key), rest, value, origin)}


def _keys_at(location: Location) -> list[str]:
    kind: Any = Settings
    for part in location:
        if _is_section(kind):
            kind = kind.model_fields[part].annotation if part in kind.model_fields else None
        elif arguments := get_args(kind):
            kind = arguments[1 if get_origin(kind) is dict else 0]
        if get_origin(kind) in (UnionType, Union, Annotated):
            kind = get_args(kind)[0]
    return list(kind.model_fields) if _is_section(kind) else []


def _is_section(kind: object) -> bool:
    return isinstance(kind, type) and issubclass(kind, BaseModel)


def _plain(problem: ErrorDetails) -> str:
    shapes = {"tuple_type": "a list", "model_type": "`key: value` lines", "dict_type": "`key: value` lines"}
    if shape := shapes.get(problem["type"]):
        return f"it should be {shape}"
    return problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")

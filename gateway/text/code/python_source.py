"""Rewrites a Python program without what its author was free to choose: layout, documentation and private names."""

import ast
import re
import threading
import warnings
from collections.abc import Iterator
from itertools import count

_SOURCE_NAME = "<sample>"
_FUNCTION = ast.FunctionDef | ast.AsyncFunctionDef
_CALLABLE = _FUNCTION | ast.Lambda
_NAMED = _FUNCTION | ast.ExceptHandler
_SCOPE = _CALLABLE | ast.ClassDef | ast.comprehension
_COMPREHENSION = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_WITHIN_EXPRESSIONS = ast.expr | ast.expr_context | ast.operator
_READS_NAMES = frozenset({"eval", "exec", "locals", "globals", "vars"})
_PLAIN_DECORATOR = re.compile(r"(?:functools\.)?(?:staticmethod|classmethod|property|cache|lru_cache|wraps)\b")

# Python warns about odd escapes while it parses; they are the sample's business.
warnings.filterwarnings("ignore", module=_SOURCE_NAME)
# Python 3.11 keeps one count of the parser's depth for all threads.
_parsing = threading.Lock()


def canonical_python(source: str) -> str | None:
    """Return None if the source does not parse. Only the parser knows which spaces and brackets count."""
    try:
        with _parsing:
            tree = ast.parse(source, _SOURCE_NAME)
        _strip(tree)
        nodes = list(ast.walk(tree))
        if not any(isinstance(node, ast.Name) and node.id in _READS_NAMES for node in nodes):
            _Renamer(nodes).rename(tree, {})
        return ast.unparse(tree)
    except (SyntaxError, ValueError, RecursionError, MemoryError, SystemError):
        return None


def _is_registered(node: ast.AST) -> bool:
    """A framework's decorator may read the function's name, its parameters' names and their types."""
    return isinstance(node, _FUNCTION) and not all(_PLAIN_DECORATOR.match(ast.unparse(d)) for d in node.decorator_list)


def _parameters(function: _CALLABLE) -> list[ast.arg]:
    return [node for node in ast.iter_child_nodes(function.args) if isinstance(node, ast.arg)]


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Walk a tree without its expressions, which are most of it."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _statements(child)


def _strip(tree: ast.Module) -> None:
    for node in _statements(tree):
        if isinstance(node, ast.Module | ast.ClassDef | _FUNCTION) and ast.get_docstring(node) is not None:
            node.body = node.body[1:] or [ast.Pass()]
        if isinstance(node, _FUNCTION) and not _is_registered(node):
            node.returns = None
            for parameter in _parameters(node):
                parameter.annotation = None
        # The annotations in a class define its fields, so they stay.
        if not isinstance(node, ast.ClassDef) and isinstance(body := getattr(node, "body", None), list):
            for block in (body, getattr(node, "orelse", [])):
                block[:] = [
                    ast.Assign([line.target], line.value, lineno=line.lineno)
                    if isinstance(line, ast.AnnAssign) and line.value
                    else line
                    for line in block
                ]
    is_program = len(tree.body) > 1 and not all(isinstance(line, ast.Import | ast.ImportFrom) for line in tree.body)
    if is_program and any(_imports_idle_types(line, set()) for line in tree.body):
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        tree.body = [line for line in tree.body if not _imports_idle_types(line, used)]


def _imports_idle_types(line: ast.stmt, used: set[str]) -> bool:
    if not isinstance(line, ast.ImportFrom) or line.module not in ("typing", "collections.abc", "__future__"):
        return False
    return not any((name.asname or name.name) in used for name in line.names)


def _bound(node: ast.AST) -> Iterator[str]:
    """The names that a node binds in the scope that holds it."""
    if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
        yield node.id
    elif isinstance(node, _NAMED) and node.name:
        yield node.name
    if not isinstance(node, _SCOPE):
        for child in ast.iter_child_nodes(node):
            yield from _bound(child)


class _Renamer:
    """Numbers functions, parameters and local variables, scope by scope. No name in Python starts with `$`."""

    def __init__(self, nodes: list[ast.AST]) -> None:
        self._numbers = count(1)
        self._kept: set[str] = set()
        self._keywords = {node.arg for node in nodes if isinstance(node, ast.keyword)}
        for node in (node for node in nodes if not isinstance(node, _WITHIN_EXPRESSIONS)):
            if isinstance(node, ast.Global | ast.Nonlocal):
                self._kept.update(node.names)
            elif isinstance(node, ast.alias):
                self._kept.add(node.asname or node.name.partition(".")[0])
            elif isinstance(node, ast.ClassDef):
                self._kept.update([node.name], *map(_bound, node.body))
            elif isinstance(node, ast.MatchAs | ast.MatchStar | ast.MatchMapping):
                self._kept.add((node.rest if isinstance(node, ast.MatchMapping) else node.name) or "")
            elif isinstance(node, _FUNCTION) and _is_registered(node):
                self._kept.update([node.name], (parameter.arg for parameter in _parameters(node)))
            elif isinstance(node, _FUNCTION) and node.name.startswith("__"):
                self._kept.add(node.name)

    def rename(self, node: ast.AST, names: dict[str, str]) -> None:
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
            return
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, _NAMED) and node.name:
            node.name = names.get(node.name, node.name)
        # A module's variables keep their names, since they are often settings.
        if isinstance(node, ast.Module):
            names = self._numbered([line.name for line in node.body if isinstance(line, _FUNCTION)])
        elif isinstance(node, _CALLABLE):
            body: list[ast.AST] = [*node.body] if isinstance(node.body, list) else [node.body]
            for outer in [node.args, *getattr(node, "decorator_list", [])]:
                self.rename(outer, names)
            parameters = [parameter.arg for parameter in _parameters(node)]
            names = names | self._numbered([*parameters, *(name for line in body for name in _bound(line))])
            # A call may name the parameter, or unpack a dictionary that does.
            names |= {name: name for name in parameters if self._keywords & {name, None}}
            for parameter in _parameters(node):
                parameter.arg = names.get(parameter.arg, parameter.arg)
            children = body
        elif isinstance(node, _COMPREHENSION):
            first = node.generators[0]
            self.rename(first.iter, names)
            names = names | self._numbered([name for loop in node.generators for name in _bound(loop.target)])
            children = [child for child in children if child is not first] + [first.target, *first.ifs]
        for child in children:
            self.rename(child, names)

    def _numbered(self, names: list[str]) -> dict[str, str]:
        return {name: f"${next(self._numbers)}" for name in dict.fromkeys(names) if name not in self._kept}

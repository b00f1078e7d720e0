"""Parses SQL of an unknown dialect with sqlglot, and writes each clause in one spelling."""

import logging
import re
from contextvars import ContextVar
from functools import reduce
from typing import Any

from sqlglot import Dialect, ErrorLevel, exp

from gateway.text.code.sql_names import Node, settle_names

_MAX_TOKENS = 1_500
_MAX_NODES = 3_000
"""The parser backtracks, which would take exponential time on nested brackets."""
_PART_NAMES = {"expressions": "columns", "this": "tables", "from": "tables", "expression": "values"}
_MIRRORED: dict[type, Any] = {exp.EQ: exp.EQ, exp.NEQ: exp.NEQ, exp.LT: exp.GT, exp.LTE: exp.GTE}
_MIRRORED |= {mirror: kind for kind, mirror in _MIRRORED.items()}
_CONDITION_HOLDERS = (exp.Where, exp.Having, exp.Join, exp.Connector, exp.Paren)
_OPERATORS = (exp.Binary, exp.Unary, exp.Predicate)

# sqlglot logs the text that it cannot read. Only these calls are silenced, since the application may use it too.
_is_reading = ContextVar("is_reading_sql", default=False)
logging.getLogger("sqlglot").addFilter(lambda _: not _is_reading.get())


def read_clauses(text: str) -> dict[str, str] | None:
    """Return None if no dialect reads the text, and no clauses if it is English that happens to parse."""
    dialects = ["", "postgres", "mysql", "tsql", "sqlite", "bigquery"]
    if re.search(r"(?i:\b(?:select|from|join)\s+)\[[A-Za-z]", text):
        dialects.insert(0, "tsql")  # The others read a name in brackets as an array.
    reading = _is_reading.set(True)
    try:
        for name in dialects:
            try:
                return _read(text, name)
            except RecursionError:
                break
            except Exception:  # Odd input makes sqlglot raise errors of any type.
                continue
        return None
    finally:
        _is_reading.reset(reading)


def _read(text: str, dialect_name: str) -> dict[str, str]:
    dialect = Dialect.get_or_raise(dialect_name)
    tokens = dialect.tokenize(text)
    if len(tokens) > _MAX_TOKENS:
        raise ValueError("too long to rewrite quickly")
    words = " ".join(token.text for token in tokens).upper()
    trees: list[Node] = [tree for tree in dialect.parser(max_nodes=_MAX_NODES).parse(tokens, text) if tree]
    # sqlglot keeps a statement that it does not know as text, and stops silently at one that starts with ELSE.
    if any(isinstance(tree, exp.Command) for tree in trees) or re.search(r"; ELSE\b", words):
        raise ValueError("not read in full")
    clauses: dict[str, str] = {}
    for place, tree in enumerate((tree for tree in trees if not isinstance(tree, exp.Semicolon)), 1):
        if isinstance(tree, exp.Select) and not tree.find(exp.From, exp.Literal, exp.Func):
            return {}
        for name in tree.find_all(exp.Identifier):
            # Double quotes preserve case, and in some dialects they hold a string.
            written = name.name if name.quoted and dialect_name not in ("mysql", "tsql") else name.name.lower()
            name.set("this", written)
            name.set("quoted", not re.fullmatch(r"[a-z_][a-z\d_]*", written))
        settle_names(tree)
        root = exp.Tuple(expressions=[tree])
        for node in reversed(list(tree.walk())):
            _tidy(node)
        suffix = f" ({place})" if place > 1 else ""
        clauses |= {key + suffix: part for key, part in _parts(root.expressions[0]).items()}
    # sqlglot forgets a NULLS FIRST that is its default, but databases disagree about the default.
    if nulls := re.findall(r"\bNULLS (?:FIRST|LAST)\b", words):
        clauses["nulls"] = ", ".join(nulls)
    return clauses


def _write(node: Node) -> str:
    if isinstance(node, list):
        return ", ".join(map(_write, node))
    if not hasattr(node, "sql"):
        return str(node)
    return str(node.sql(comments=False, unsupported_level=ErrorLevel.RAISE)).strip()


def _tidy(node: Node) -> None:
    """Rewrites one node, whose children are tidy already."""
    parent = node.parent
    if isinstance(node, exp.Paren) and _is_idle(node):
        node.replace(node.this)
    elif isinstance(node, exp.And | exp.Or) and type(parent) is not type(node):
        node.replace(_connect(type(node), [node]))
    elif type(node) in _MIRRORED and isinstance(parent, (*_CONDITION_HOLDERS, exp.If, exp.Not)):
        sides = [node.this, node.expression]
        if not any(isinstance(side, exp.Predicate | exp.Not) for side in sides):
            left, right = sorted(sides, key=lambda side: (not side.find(exp.Column, exp.Star), _write(side)))
            node.replace((type(node) if left is sides[0] else _MIRRORED[type(node)])(this=left, expression=right))
    elif isinstance(node, exp.In | exp.Group) and not (node.args.get("rollup") or node.find(exp.Rollup)):
        if not node.find(exp.Placeholder):
            node.set("expressions", sorted(node.expressions, key=_write))
    elif isinstance(node, exp.Ordered):
        node.set("desc", node.args.get("desc") or None)
    elif isinstance(node, exp.Fetch) and not re.search("PERCENT|TIES", _write(node)):
        node.replace(exp.Limit(expression=node.args.get("count") or exp.Literal.number(1)))
    elif isinstance(node, exp.Join) and (node.kind == "INNER" or (node.kind == "OUTER" and node.side)):
        node.set("kind", None)
    elif isinstance(node, exp.Select):
        _sort_inner_joins(node)


def _is_idle(parentheses: Node) -> bool:
    inner, parent = parentheses.this, parentheses.parent
    if isinstance(parent, exp.Connector):
        return not isinstance(inner, exp.Connector) or isinstance(inner, exp.And) or type(inner) is type(parent)
    if isinstance(parent, (*_CONDITION_HOLDERS, exp.Select, exp.Alias, exp.Ordered, exp.Group)):
        return True
    return isinstance(inner, exp.Column | exp.Literal | exp.Func) and not isinstance(inner, _OPERATORS)


def _connect(kind: Any, conditions: list[Node]) -> Node:
    operands = []
    while conditions:
        condition = conditions.pop()
        if type(condition) is kind:
            conditions += [condition.expression, condition.this]
        else:
            needs_parentheses = kind is exp.And and isinstance(condition, exp.Connector)
            operands.append(exp.Paren(this=condition) if needs_parentheses else condition)
    # A `?` takes its value from its position.
    if not any(mark.name == "?" for operand in operands for mark in operand.find_all(exp.Placeholder)):
        operands.sort(key=_write)
    return reduce(lambda left, right: kind(this=left, expression=right), operands)


def _sort_inner_joins(select: Node) -> None:
    """Only the joins before the first outer join can change places."""
    joins = select.args.get("joins") or []
    count = next((place for place, join in enumerate(joins) if not _is_inner(join)), len(joins))
    if count:
        start = next(child for child in select.iter_expressions() if isinstance(child, exp.From))
        first, *others = sorted((holder.this for holder in (start, *joins[:count])), key=_write)
        inner = [exp.Join(this=table, kind="CROSS") for table in others]
        if conditions := [join.args["on"] for join in reversed(joins[:count]) if join.args.get("on")]:
            inner[-1] = exp.Join(this=others[-1], on=_connect(exp.And, conditions))
        start.set("this", first)
        select.set("joins", inner + joins[count:])


def _is_inner(join: Node) -> bool:
    extras = {key for key, value in join.args.items() if value} - {"this", "on", "kind"}
    return not extras and join.kind in ("", "CROSS") and isinstance(join.this, exp.Table | exp.Subquery)


def _parts(tree: Node) -> dict[str, str]:
    if not isinstance(tree, exp.Select | exp.Update | exp.Delete | exp.Insert):
        return {"statement": _write(tree)}
    parts = {"statement": tree.key.upper()}
    for key, value in tree.args.items():
        if value and key != "joins":
            name = "targets" if key == "tables" else _PART_NAMES.get(key.rstrip("_"), key.rstrip("_"))
            written = re.sub(r"^(?:FROM|WHERE|GROUP BY|HAVING|ORDER BY|LIMIT|OFFSET) ", "", _write(value))
            parts[name] = f"{parts[name]}, {written}" if name in parts else written
    if joins := tree.args.get("joins"):
        parts["tables"] = ", ".join([parts.get("tables", ""), *(_write(join.this) for join in joins)])
        parts["joins"] = " ".join(map(_write, joins))
    return parts

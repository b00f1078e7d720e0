"""Replaces the names that a query's author chose by names that follow from the query.

Identifiers are in lower case or quoted by now, so a new name with a capital cannot collide with one of them. A name is
left alone whenever a use of it cannot be traced.
"""

from collections import Counter
from typing import Any

from sqlglot import exp

Node = Any
"""sqlglot's nodes keep their children in an untyped dictionary."""

_SCOPES = (exp.Select, exp.Update, exp.Delete, exp.SetOperation)
_MAX_COPIED_NODES = 5_000


def settle_names(tree: Node) -> None:
    _expand_references(tree)
    ctes = {id(table): cte for table in tree.find_all(exp.Table) if (cte := _cte_of(table))}
    # The column names of a new table or view are part of what the statement makes.
    if not tree.find(exp.Create, exp.Into, exp.Pivot):
        _rename_outputs(tree, ctes)
    _rename_sources(tree, ctes)


def _sources(scope: Node) -> list[Node]:
    if not isinstance(scope, _SCOPES) or isinstance(scope, exp.SetOperation):
        return []
    found = [] if isinstance(scope, exp.Select) else [scope.this, *(scope.args.get("using") or [])]
    found += [child.this for child in scope.iter_expressions() if isinstance(child, exp.From | exp.Join | exp.Lateral)]
    return [*found, *(join.this for source in found for join in source.args.get("joins") or [])]


def _source_of(column: Node) -> Node:
    scope = column
    while scope := scope.find_ancestor(*_SCOPES):
        if named := [source for source in _sources(scope) if source.alias_or_name == column.table]:
            return named[0]
    return None


def _cte_of(table: Node) -> Node:
    scope, inside = table, set()
    while not table.db and (scope := scope.parent):
        inside.add(id(scope))
        for clause in (child for child in scope.iter_expressions() if isinstance(child, exp.With)):
            for cte in clause.expressions:
                if id(cte) in inside and not clause.recursive:
                    break
                if cte.alias == table.name:
                    return cte
    return None


def _expand_references(tree: Node) -> None:
    """Writes out what an alias or a position stands for in GROUP BY, HAVING and ORDER BY."""
    copied = 0
    for query in list(tree.find_all(exp.Select, exp.SetOperation)):
        outputs = query.selects
        named = {output.alias: output.this for output in outputs if isinstance(output, exp.Alias)}
        numbered = {} if query.is_star else {str(place): output.unalias() for place, output in enumerate(outputs, 1)}
        if isinstance(query, exp.SetOperation):
            named = {output.alias_or_name: exp.Literal.number(place) for place, output in enumerate(outputs, 1)}
            named, numbered = {} if query.is_star else named, {}
        clauses = [query.args[key] for key in ("group", "having", "qualify", "order") if query.args.get(key)]
        uses = [(clause, use) for clause in clauses for use in clause.find_all(exp.Column, exp.Literal)]
        for clause, use in uses:
            is_item = use.parent is clause or (isinstance(use.parent, exp.Ordered) and use.parent.parent is clause)
            if isinstance(use, exp.Literal):
                meant = numbered.get(use.name) if is_item and use.is_int else None
                meant = None if isinstance(meant, exp.Literal) else meant
            elif (meant := named.get(use.name)) and not (is_item and clause.key == "order" and not use.table):
                # Anywhere else, a table's own column of that name comes before the alias.
                shadows = any(column.name == use.name for column in meant.find_all(exp.Column))
                if use.table or shadows or use.find_ancestor(exp.AggFunc, *_SCOPES) is not query:
                    continue
            if meant:
                if (copied := copied + len(list(meant.walk()))) > _MAX_COPIED_NODES:
                    raise ValueError("the query grows too large")
                use.replace(exp.Paren(this=meant.copy()))


def _rename_outputs(tree: Node, ctes: dict[int, Node]) -> None:
    joins_by_name = any(join.args.get("using") or join.method for join in tree.find_all(exp.Join))
    columns: dict[str, list[Node]] = {}
    for column in tree.find_all(exp.Column):
        columns.setdefault(column.name, []).append(column)

    def query_of(source: Node) -> Node:
        query = ctes.get(id(source), source)
        while isinstance(query, exp.CTE | exp.Subquery | exp.SetOperation | exp.Lateral):
            query = query.this
        return query

    def comes_from(use: Node, alias: Node) -> bool:
        sources = [_source_of(use)] if use.table else _sources(use.find_ancestor(*_SCOPES))
        return any(query_of(source) is alias.parent for source in sources)

    def is_unrelated(use: Node, alias: Node) -> bool:
        if use.table:
            return isinstance(query_of(_source_of(use)), exp.Table)
        is_aggregated = isinstance(use.find_ancestor(exp.AggFunc, *_SCOPES), exp.AggFunc)
        return use.find_ancestor(exp.Alias) is alias or (use.parent_select is alias.parent and is_aggregated)

    renamed = 0
    for alias in list(tree.find_all(exp.Alias, bfs=False)):
        if not isinstance(alias.parent, exp.Select) or (joins_by_name and alias.parent is not tree):
            continue
        uses = [use for use in columns.get(alias.alias, []) if not is_unrelated(use, alias)]
        if not uses or (isinstance(alias.this, exp.Column) and alias.this.name == alias.alias):
            alias.replace(alias.this)
        elif all(comes_from(use, alias) for use in uses):
            renamed += 1
            for node, key in [(alias, "alias"), *((use, "this") for use in uses)]:
                node.set(key, exp.Identifier(this=f"Column{renamed}"))


def _rename_sources(tree: Node, ctes: dict[int, Node]) -> None:
    scopes = [(scope, _sources(scope)) for scope in tree.find_all(*_SCOPES, bfs=False)]
    uses: dict[int, list[Node]] = {id(source): [] for _, sources in scopes for source in sources}
    untraced = {table.name for table in tree.find_all(exp.Table)}
    for column in tree.find_all(exp.Column):
        home = column.find_ancestor(*_SCOPES)
        near = next((sources for scope, sources in scopes if scope is home), [])
        source = _source_of(column) if column.table else near[0] if len(near) == 1 else None
        if source and not column.db:
            uses[id(source)].append(column)
        untraced.add(column.table if column.table and not source else "" if column.table else column.name)
    tables = [(table, ctes[id(table)]) for table in tree.find_all(exp.Table) if id(table) in ctes]
    for place, cte in enumerate(tree.find_all(exp.CTE, bfs=False), 1):
        for node in (cte.args["alias"], *(table for table, defined in tables if defined is cte)):
            node.set("this", exp.Identifier(this=f"Cte{place}"))

    taken: dict[int, Counter[str]] = {}
    for scope, sources in scopes:
        counts = taken[id(scope)] = taken.get(id(scope.find_ancestor(*_SCOPES)), Counter()).copy()
        # The copies in a self-join are numbered by what is read from them, since their order means nothing.
        for source in sorted(sources, key=lambda source: sorted(use.name for use in uses[id(source)])):
            is_table = isinstance(source, exp.Table) and isinstance(source.this, exp.Identifier)
            if not (is_table or isinstance(source, exp.Subquery)) or (source.alias and source.alias in untraced):
                continue
            base = source.name if is_table else "Subquery"
            counts[base] += 1
            name = base if counts[base] == 1 else f"{base}_Copy{counts[base]}"
            if source.alias_column_names:
                source.args["alias"].set("this", exp.Identifier(this=name))
            else:
                source.set("alias", None if name == source.name else exp.TableAlias(this=exp.Identifier(this=name)))
            for use in uses[id(source)]:
                is_plain = len(sources) == 1 and use.find_ancestor(*_SCOPES) is scope
                use.set("table", None if is_plain else exp.Identifier(this=name))

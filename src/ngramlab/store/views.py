"""SQL views that decode a language model's blocks with nothing but SQLite's own functions."""

from ngramlab.store.schema import BLOCK
from ngramlab.store.writer import Writer


def create_ngram_views(writer: Writer, tokens: list[str], order: int, separator: str, counted: bool = True) -> None:
    """Add `vocabulary(id, token)`, `sources` and `ngrams(n, context, token, count)`.

    Without `counted`, the model has no counts and that column is null.
    """
    execute = writer.connection.execute
    execute("create table vocabulary (id integer primary key, token text not null)")
    writer.connection.executemany("insert into vocabulary values (?, ?)", enumerate(tokens))
    execute("create table slots (slot integer primary key)")
    execute(
        f"with recursive s(i) as (select 0 union all select i + 1 from s limit {BLOCK}) "
        "insert into slots select i from s"
    )
    fields = ", ".join(f"json_extract(s.value, '$.{name}') as {name}" for name in ("name", "split", "tokens"))
    execute(f"create view sources as select {fields} from meta, json_each(meta.value) s where meta.name = 'sources'")
    for n in range(1, order + 1):
        execute(f"create view _level_{n} as {_level(n, separator, counted)}")
    arms = (f"select {n} as n, context, token, count from _level_{n} where count is not 0" for n in range(1, order + 1))
    execute(f"create view ngrams as {' union all '.join(arms)}")


def _level(n: int, separator: str, counted: bool) -> str:
    """Select (node, context, token, count) for the n-grams of one order, by cutting out each context's children.

    `limit -1` keeps a subquery from being flattened, which would read a whole block again for every value.
    """
    if n == 1:
        contexts = "select '' as context, 0 as first, (select count(*) from vocabulary) as stop"
    else:
        text = "p.token" if n == 2 else f"p.context || '{separator}' || p.token"
        cells = ", ".join(
            f"{_slice(name, f'(p.node + {k}) % {BLOCK}', '1')}" for k, name in enumerate(("first", "stop"))
        )
        joins = " ".join(
            f"cross join blocks {name} on {name}.array = 'children.{n - 1}' and {name}.block = (p.node + {k}) / {BLOCK}"
            for k, name in enumerate(("first", "stop"))
        )
        contexts = (
            f"select context, {_value('first', '0')} as first, {_value('stop', '0')} as stop "
            f"from (select {text} as context, {cells} from _level_{n - 1} p {joins} limit -1)"
        )
    start, size = (
        f"max(first - t.block * {BLOCK}, 0)",
        f"min(stop, (t.block + 1) * {BLOCK}) - max(first, t.block * {BLOCK})",
    )
    runs = (
        f"select context, t.block * {BLOCK} + {start} as node, {size} as size, {_slice('t', start, size)}"
        + (f", {_slice('c', start, size)}" if counted else "")
        + f" from ({contexts} limit -1) cross join blocks t on t.array = 'token.{n}' "
        f"and t.block between first / {BLOCK} and (stop - 1) / {BLOCK} and stop > first "
        + (f"cross join blocks c on c.array = 'count.{n}' and c.block = t.block" if counted else "")
    )
    return (
        f"select node + slot as node, context, vocabulary.token, {_value('c', 'slot') if counted else 'null'} as count "
        f"from ({runs} limit -1) cross join slots on slot < size "
        f"cross join vocabulary on vocabulary.id = {_value('t', 'slot')}"
    )


def _slice(block: str, start: str, size: str) -> str:
    data = f"substr({block}.data, ({start}) * {block}.width + 1, ({size}) * {block}.width)"
    return f"{block}.base as {block}_base, {block}.width as {block}_width, {data} as {block}_data"


def _value(block: str, slot: str) -> str:
    """Decode one little-endian integer. A byte's value is its place in a string of the bytes 1 to 255."""

    def number(width: int) -> str:
        byte = f"instr(x'{bytes(range(1, 256)).hex()}', substr({block}_data, {slot} * {width} + %d, 1))"
        return " + ".join(f"({byte % (k + 1)} << {8 * k})" for k in range(width))

    cases = " ".join(f"when {width} then {number(width)}" for width in (1, 2, 4, 8))
    return f"({block}_base + case {block}_width {cases} end)"

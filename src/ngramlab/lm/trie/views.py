"""SQL views that decode a language model's groups with nothing but SQLite's own functions.

Each subquery ends in `limit -1`, which keeps SQLite from merging it into the query round it. Merged, it would read a
whole page again for every value that is taken from it.
"""

from ngramlab.lm.trie.groups import BASE_BYTES, ENTRY_BYTES, GROUP, LOW_BYTES, POSITION_BYTES
from ngramlab.store.schema import BLOCK, OVERLAP, STRIDE
from ngramlab.store.writer import Writer

_ENTRIES_A_PAGE = STRIDE // ENTRY_BYTES
#: A byte's value is its place in this string, and 0 if it is not there.
_BYTE_VALUES = f"x'{bytes(range(1, 256)).hex()}'"


def create_ngram_views(writer: Writer, tokens: list[str], order: int, separator: str, counted: bool = True) -> None:
    """Add `vocabulary(id, token)`, `sources` and `ngrams(n, context, token, count)` for the trie that has no prefix.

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
    selects = []
    for n in range(1, order + 1):
        contexts = f"select '' as context, 0 as first, {len(tokens)} as stop" if n == 1 else _contexts(n - 1, separator)
        execute(f"create view _level_{n} as {_records(writer, n, contexts, len(tokens))}")
        selects.append(
            _counts(writer, n) if counted else f"select {n} as n, context, token, null as count from _level_{n}"
        )
    execute(f"create view ngrams as {' union all '.join(selects)}")


def _records(writer: Writer, n: int, contexts: str, vocabulary_size: int) -> str:
    """Select each child of the contexts (context, first, stop): its token, its group and widths, and its slot there."""
    first_group, last_group = f"first / {GROUP}", f"(stop - 1) / {GROUP}"
    page_start = f"d.page * {_ENTRIES_A_PAGE}"
    entries = (
        f"select context, first, stop, ({page_start} + slot) * {GROUP} as start, "
        f"substr(d.data, slot * {ENTRY_BYTES} + 1, {ENTRY_BYTES}) as entry "
        f"from ({contexts} limit -1) cross join pages d on stop > first "
        f"and d.array = {writer.number_of(f'directory.{n}')} "
        f"and d.page between {first_group} / {_ENTRIES_A_PAGE} and {last_group} / {_ENTRIES_A_PAGE} "
        f"cross join slots on slot between {first_group} - {page_start} "
        f"and min({last_group} - {page_start}, {_ENTRIES_A_PAGE - 1})"
    )
    widths = ", ".join(
        f"{_number('entry', str(POSITION_BYTES + k), 1)} as {name}_width"
        for k, name in enumerate(("high", "code", "offset"))
    )
    decoded = (
        f"select context, first, stop, start, {_number('entry', '0', POSITION_BYTES)} as position, {widths} "
        f"from ({entries} limit -1)"
    )
    groups = (
        "select context, first, stop, start, high_width, code_width, offset_width, "
        f"substr(g.data, position % {STRIDE} + 1, {OVERLAP}) as bytes from ({decoded} limit -1) "
        f"cross join pages g on g.array = {writer.number_of(f'groups.{n}')} and g.page = position / {STRIDE}"
    )
    token = _number("bytes", "2 * slot", 2)
    if widest := ((vocabulary_size - 1) >> 16).bit_length():
        token += f" + ({_bits(str(LOW_BYTES), 'slot', 'high_width', widest)} << 16)"
    return (
        f"select context, token, bytes, slot, high_width, code_width, offset_width from ({groups} limit -1) "
        f"cross join slots on slot between first - start and min(stop - start, {GROUP}) - 1 "
        f"cross join vocabulary on id = {token}"
    )


def _contexts(n: int, separator: str) -> str:
    """Select the n-grams of one order as text, with the places where their children begin and end."""
    text = "token" if n == 1 else f"context || '{separator}' || token"
    column = f"{LOW_BYTES} + 4 * (high_width + code_width)"
    first, stop = (_bits(f"{column} + {BASE_BYTES}", slot, "offset_width", 33) for slot in ("slot", "(slot + 1)"))
    base = _number("bytes", column, BASE_BYTES)
    relative = f"select {text} as context, {base} as base, {first} as first, {stop} as stop from _level_{n}"
    return f"select context, base + first as first, base + stop as stop from ({relative} limit -1)"


def _counts(writer: Writer, n: int) -> str:
    """Select the rows of `ngrams` for one order, by joining its codes to its column of counts."""
    name = f"statistics.{n}.count"
    cases = " ".join(f"when {width} then {_number('value', '0', width)}" for width in (1, 2, 4, 8))
    values = (
        f"select block * {BLOCK} + slot as code, base, width, substr(data, slot * width + 1, width) as value "
        f"from blocks cross join slots on slot < length(data) / width where array = '{name}'"
    )
    table = f"select code, base + case width {cases} end as count from ({values} limit -1)"
    code = _bits(f"{LOW_BYTES} + 4 * high_width", "slot", "code_width", writer.length(name).bit_length())
    records = f"select context, token, {code} as code from _level_{n}"
    return (
        f"select {n} as n, context, token, count from ({records} limit -1) r "
        f"cross join ({table} limit -1) c on c.code = r.code where count is not 0"
    )


def _bits(column: str, slot: str, width: str, widest: int) -> str:
    """Return SQL for one number of a packed column, which begins at the offset `column` in `bytes`.

    `width` is SQL for the column's width in bits, and `widest` is the most that it can be.
    """
    size = 1 if widest == 1 else (widest + 7 + 7) // 8
    word = _number("bytes", f"{column} + {slot} * {width} / 8", size)
    return f"({word} >> {slot} * {width} % 8 & (1 << {width}) - 1)"


def _number(blob: str, offset: str, size: int) -> str:
    """Return SQL for a little-endian integer of `size` bytes. Bytes past the blob's end may be anything."""
    terms = (f"(instr({_BYTE_VALUES}, substr({blob}, {offset} + {k + 1}, 1)) << {8 * k})" for k in range(size))
    return f"({' + '.join(terms)})"

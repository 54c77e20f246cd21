"""The model file's tables, and how a block of an array is packed. docs/format.md describes both."""

from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

APPLICATION_ID = int.from_bytes(b"NGRM", "big")
FORMAT_VERSION = 2
#: An array is stored in blocks of `BLOCK` values, each a row of the table `blocks`.
BLOCK_BITS = 13
BLOCK = 1 << BLOCK_BITS
DTYPES = ("bool", "uint8", "int32", "int64", "float32", "float64")

#: In bytes: SQLite's largest page, and the data of a full row of `pages`, which lies at the end of a page of its own.
LARGE_PAGE, PAGE_DATA = 65536, 65408
#: Each row of a mapped array ends with this many bytes that the next repeats, so no short read has to cross rows.
OVERLAP = 512
#: Row k of a mapped array begins at byte k × `STRIDE`.
STRIDE = PAGE_DATA - OVERLAP
#: With fewer full rows of mapped arrays than this, a file keeps SQLite's small pages, and readers copy the arrays.
PAGES_WORTH_MAPPING = 64

TABLES = """
create table meta (name text primary key, value text not null, checksum integer not null);
create table blocks (
    array text not null, block integer not null, base integer not null, width integer not null,
    checksum integer not null, data blob not null, primary key (array, block)
);
create table pages (
    id integer primary key, array integer not null, page integer not null, checksum integer not null,
    data blob not null
);
create unique index pages_in_order on pages (array, page, checksum);
"""


def checksum(label: str, data: Any) -> int:
    """Return a hash of the data and of the label that says where it belongs, as SQLite's signed integer."""
    return xxhash.xxh3_64_intdigest(data, xxhash.xxh3_64_intdigest(label.encode())) >> 1


def pack(name: str, first_block: int, values: NDArray[Any]) -> list[tuple[str, int, int, int, int, Any]]:
    """Return the rows of `blocks` for some values. Integers become offsets from the block's least, in few bytes."""
    starts = np.arange(0, len(values), BLOCK)
    floats = values.dtype.kind == "f"
    if not floats:
        values = values.view(np.uint8) if values.dtype == bool else values
        least, most = (extreme.reduceat(values, starts).tolist() for extreme in (np.minimum, np.maximum))
    rows = []
    for k, start in enumerate(starts.tolist()):
        block = values[start : start + BLOCK]
        if floats:
            base, width = 0, block.itemsize
            data = block.astype(f"<f{width}")
        else:
            base, width = least[k], next(width for width in (1, 2, 4, 8) if most[k] - least[k] < 1 << 8 * width)
            data = np.subtract(block, base, out=np.empty(len(block), f"<u{width}"), casting="unsafe")
        number = first_block + k
        rows.append((name, number, base, width, checksum(f"{name} {number} {base} {width}", data), data.data))
    return rows


def unpack(name: str, number: int, row: tuple[Any, ...], length: int, floats: bool) -> tuple[NDArray[Any], int]:
    """Return a block's stored values and the base to add to them. Raise ValueError unless it is as `pack` left it."""
    base, width, expected, data = row
    if not (
        isinstance(data, bytes)
        and isinstance(base, int)
        and isinstance(width, int)
        and width in ((4, 8) if floats else (1, 2, 4, 8))
        and len(data) == length * width
        and checksum(f"{name} {number} {base} {width}", data) == expected
    ):
        raise ValueError(f"block {number} of {name} fails its checksum")
    return np.frombuffer(data, f"<{'f' if floats else 'u'}{width}"), base

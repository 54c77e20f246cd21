import os
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ngramlab import ModelError
from ngramlab.runtime.compiled import kernel, uncompiled
from ngramlab.store.packed import PackedArray, PackedWriter, value_at
from ngramlab.store.reader import Store
from ngramlab.store.schema import PAGE_DATA, STRIDE
from ngramlab.store.writer import Destination, Scratch

VALUES = np.random.default_rng(0).integers(0, 2**37, 600_000)


@kernel
def take(pages, width, indices):
    out = np.empty(len(indices), np.int64)
    for k in range(len(indices)):
        out[k] = value_at(pages, width, indices[k])
    return out


def fill(writer):
    columns = PackedWriter(writer, "x", 37), PackedWriter(writer, "y", 38)
    for part in np.array_split(VALUES, 7):
        writer.append("between", part[:9000])
        for column in columns:
            column.append(part)
    for column in columns:
        column.close()


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return Destination(tmp_path_factory.mktemp("mapped") / "m.db").write("test", fill).path


@pytest.fixture
def path(original, tmp_path):
    return shutil.copy(original, tmp_path / "m.db")


def lies_in_place(store):
    """A copied page would be at another address each time."""
    array = store.mapped("x")
    return all(np.shares_memory(array.fetch(page), array.fetch(page)) for page in range(array.pages - 2))


@given(st.integers(1, 56), st.lists(st.integers(0, 30_000), max_size=3))
def test_numbers_of_any_width_come_back_compiled_or_not(width, cuts):
    values = np.random.default_rng(width).integers(0, 2**width, 30_001)

    def fill(writer):
        column = PackedWriter(writer, "x", width)
        for part in np.split(values, sorted(cuts)):
            column.append(part)
        column.close()

    array, some = PackedArray(Destination(None).write("test", fill), "x"), np.array([0, 30_000, *cuts])
    assert np.array_equal(uncompiled(take)(array.pages, width, some), values[some])
    assert np.array_equal(array.read(0, len(array)), values)
    assert np.array_equal(take(array.pages.all(), width, np.arange(len(values))), values)


@pytest.mark.parametrize("size", [0, 1, STRIDE, STRIDE + 1, PAGE_DATA, PAGE_DATA + 1, 2 * STRIDE])
def test_bytes_come_back_whatever_the_last_page_holds_and_under_another_prefix(size):
    data = np.random.default_rng(0).integers(0, 256, size, np.uint8)
    store = Destination(None).write("test", lambda writer: writer.append_mapped("a.x", data))
    copy = Destination(None).write("test", lambda writer: writer.include(store, "a.", "b."))
    copy.check()
    assert np.array_equal(copy.mapped("b.x").read(0, size), data)


def test_an_index_out_of_range_reads_nothing_outside_the_array(original):
    array = PackedArray(Store.open(original), "x")
    wild = np.array([-1, -(2**62), 2**62, 2**40, len(array) + 20_000])
    assert np.array_equal(take(array.pages.all(), 37, wild), array.take(wild))


@pytest.mark.parametrize(
    ("script", "in_place"),
    [("", True), ("vacuum", True), ("create table mine (a); vacuum", True), ("pragma page_size = 4096; vacuum", False)],
)
def test_pages_lie_in_place_and_are_copied_where_they_do_not(path, script, in_place):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)
    store = Store.open(path)
    assert lies_in_place(store) == in_place
    assert np.array_equal(PackedArray(store, "y").read(0, len(VALUES)), VALUES)


def test_a_dumped_and_restored_file_opens(original, tmp_path):
    with closing(sqlite3.connect(original)) as old, closing(sqlite3.connect(tmp_path / "new.db")) as new:
        new.executescript("\n".join(old.iterdump()))
    assert np.array_equal(PackedArray(Store.open(tmp_path / "new.db"), "x").read(0, len(VALUES)), VALUES)


def test_a_scratch_file_is_mapped_and_leaves_nothing(tmp_path):
    assert lies_in_place(Scratch(tmp_path).write("test", fill))
    assert not list(tmp_path.iterdir())


def test_a_damaged_page_is_refused_when_it_is_first_read(path):
    data = bytearray(path.read_bytes())
    data[data.index(Store.open(path).mapped("x").read(5 * STRIDE + 999, 5 * STRIDE + 1099).tobytes())] ^= 1
    path.write_bytes(data)
    array = PackedArray(Store.open(path), "x")
    assert np.array_equal(array.read(0, 100), VALUES[:100])
    with pytest.raises(ModelError, match="page 5 of x fails its checksum"):
        array.pages.all()


def test_a_file_that_is_overwritten_in_place_is_noticed_and_one_that_is_touched_is_not(path):
    store = Store.open(path)
    PackedArray(store, "x").pages.all()
    os.utime(path, (1, 1))
    store.require_unchanged()
    path.write_bytes(bytes(path.stat().st_size))
    with pytest.raises(ModelError, match="overwritten while in use"):
        store.require_unchanged()

"""Writing a model as an ARPA file or a count file."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ngramlab import progress
from ngramlab.errors import ModelError, UsageError
from ngramlab.lm.branches import Branch, grams
from ngramlab.lm.exchange.formats import BLANKS, named_format
from ngramlab.lm.exchange.formatting import Speller
from ngramlab.lm.memory import Budget
from ngramlab.lm.probabilities import entries, require_probabilities
from ngramlab.lm.smoothing import Smoother
from ngramlab.lm.stored import StoredModel
from ngramlab.lm.trie import Trie
from ngramlab.store.reader import format_version
from ngramlab.store.writer import _beside, _exclusive
from ngramlab.threads import thread_map

STDOUT = Path("-")
KENLM_ORDERS = range(2, 7)


def export(
    stored: StoredModel, order: int, smoother: Smoother, path: Path, budget: Budget, format: str | None, replace: bool
) -> None:
    """Write a model, as it is at that order and with that smoother. `STDOUT` is standard output."""
    format = named_format(path, format)
    if format is None and path != STDOUT and (path.is_file() or not path.exists()):
        raise UsageError(f"The name {path} shows no format. End it in .arpa or .counts, or give --format.")
    if format == "counts":
        stored.require_counts("a count file")
        pieces = count_text(stored, order)
    else:
        trie = Trie(stored, order, smoother, budget)
        require_probabilities(trie)
        pieces = arpa_text(trie, budget)
    with _created(path, replace) as file:
        for piece in pieces:
            file.write(piece)
    if format != "counts" and order not in KENLM_ORDERS:
        progress.log.info("KenLM, as usually built, loads orders 2 to 6. This model has order %d.", order)


def arpa_text(trie: Trie, budget: Budget) -> Iterator[Any]:
    """Yield the bytes of an ARPA file."""
    sizes, speller = trie.stored.sizes[1 : trie.order + 1], _speller(trie.stored)
    yield ("\\data\\\n" + "".join(f"ngram {n}={size}\n" for n, size in enumerate(sizes, 1))).encode()
    begun = 0

    def headings(up_to: int) -> bytes:
        return b"".join(b"\n\\%d-grams:\n" % n for n in range(begun + 1, up_to + 1))

    with progress.task("Writing", sum(sizes)) as advance:
        for (count, n), text in thread_map(lambda some: (some.grams.shape, speller.arpa(some)), entries(trie, budget)):
            yield headings(n)
            yield text.data
            begun = n
            advance(count)
    yield headings(trie.order) + b"\n\\end\\\n"


def count_text(stored: StoredModel, order: int) -> Iterator[Any]:
    """Yield the bytes of a count file: all the unigrams, then all the bigrams, and so on."""
    speller = _speller(stored)

    def spell(branch: Branch) -> tuple[int, Any]:
        return len(branch[-1].count), speller.counts(grams(branch, len(branch)), branch[-1].count)

    with progress.task("Writing", sum(stored.sizes[1 : order + 1])) as advance:
        for count, text in thread_map(spell, (branch for n in range(order) for branch in stored.branches(n + 1))):
            yield text.data
            advance(count)


def _speller(stored: StoredModel) -> Speller:
    blanks = {blank.encode(): name.encode() for blank, name in BLANKS.items()}
    return Speller([blanks.get(token, token) for token in stored.vocabulary.encoded()])


@contextmanager
def _created(path: Path, replace: bool) -> Iterator[IO[bytes]]:
    """Yield a file to write, compressed as its suffix says. An ordinary file appears whole or not at all."""
    from xopen import xopen

    if path == STDOUT:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if path.exists() and not (path.is_file() or path.is_dir()):  # A pipe or a device.
        with xopen(path, "wb", threads=0) as file:
            yield file
        return
    target = path.resolve()
    if target.is_dir() or not target.parent.is_dir() or not os.access(target.parent, os.W_OK):
        raise ModelError(f"Cannot write {path}. Name a file in a writable folder.")
    partial = _beside(target, f"partial{path.suffix.lower()}")
    with _exclusive(_beside(target, "lock"), path):
        if format_version(target) is not None:
            raise ModelError(f"{path} holds a model, so it will not be overwritten. Name another file.")
        if target.exists() and target.stat().st_size and not replace:
            raise ModelError(f"{path} exists. Use --replace to discard it, or name another file.")
        try:
            with xopen(partial, "wb") as file:
                if target.exists():
                    shutil.copymode(target, partial)
                yield file
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            partial.replace(target)
        except OSError as error:
            reason = error.strerror or error
            raise ModelError(f"Cannot write {path}: {reason}. Nothing changed. Free some space there.") from None
        finally:
            partial.unlink(missing_ok=True)

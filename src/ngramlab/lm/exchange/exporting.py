"""Writing a model as an ARPA file or a count file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ngramlab.errors import UsageError
from ngramlab.lm.count.branches import Branch, grams
from ngramlab.lm.exchange.formats import BLANKS, named_format
from ngramlab.lm.exchange.formatting import Speller
from ngramlab.lm.trie.probabilities import entries, require_probabilities
from ngramlab.lm.trie.smoothing import Smoother
from ngramlab.lm.trie.stored import StoredModel
from ngramlab.lm.trie.trie import Trie
from ngramlab.runtime import progress
from ngramlab.runtime.memory import Budget
from ngramlab.runtime.threads import thread_map
from ngramlab.store.files import STDOUT, created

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
    with created(path, replace) as file:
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

"""Writing a model as an ARPA file or a count file."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ngramlab.errors import UsageError
from ngramlab.lm.count.probabilities import Entries, require_probabilities
from ngramlab.lm.exchange.formats import BLANKS, named_format
from ngramlab.lm.exchange.formatting import Speller
from ngramlab.lm.kinds import Model
from ngramlab.lm.linked import Band, LinkedTrie
from ngramlab.lm.trie.branches import Branch, grams
from ngramlab.lm.trie.stored import StoredModel
from ngramlab.lm.trie.trie import Trie
from ngramlab.runtime import progress
from ngramlab.runtime.memory import Budget
from ngramlab.runtime.threads import thread_map
from ngramlab.store.files import STDOUT, created
from ngramlab.store.mapped import Bytes
from ngramlab.text.tokens.vocabulary import START

KENLM_ORDERS = range(2, 7)


def export(model: Model, path: Path, format: str | None, replace: bool) -> list[int]:
    """Write a model, and return how many n-grams of each order the file has. `STDOUT` is standard output."""
    format = named_format(path, format)
    if format is None and path != STDOUT and (path.is_file() or not path.exists()):
        raise UsageError(f"The name {path} shows no format. End it in .arpa or .counts, or give --format.")
    with created(path, replace) as file:
        pieces: Iterator[bytes | memoryview]
        if format == "counts":
            model.stored.require_counts("a count file")
            pieces = count_text(model.stored, model.order)
        else:
            model = model.backoff_model()
            require_probabilities(model.predictor)
            pieces = arpa_text(model.predictor, model.budget)
        for piece in pieces:
            file.write(piece)
    if format != "counts" and model.order not in KENLM_ORDERS:
        progress.log.info("KenLM, as usually built, loads orders 2 to 6. This model has order %d.", model.order)
    return model.stored.sizes[1 : model.order + 1]


def entries(trie: Trie, budget: Budget) -> Iterator[Entries]:
    """Yield all of a trie's n-grams, by order and then in trie order, in the back-off form that gives its scores.

    Zero is written as `LOG10_ZERO`. The top order has no back-offs.
    """
    require_probabilities(trie)
    linked = LinkedTrie(trie, budget)

    def read(band: Band) -> Entries:
        below_top = band.n < trie.order
        full, _ = linked.link(band, remember=below_top)
        log10_prob = np.minimum(linked.log10(full), 0)
        if band.n == 1 and trie.counted:
            log10_prob[START] = 0  # `START` is never predicted, and KenLM writes 0 for it.
        return Entries(linked.rows(band), log10_prob, linked.log10(linked.backoff[band.grams]) if below_top else None)

    for n in linked.orders:
        yield from (some for some in linked.each(n, read) if len(some.grams))


def arpa_text(trie: Trie, budget: Budget) -> Iterator[bytes | memoryview]:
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


def count_text(stored: StoredModel, order: int) -> Iterator[memoryview]:
    """Yield the bytes of a count file: all the unigrams, then all the bigrams, and so on."""
    speller = _speller(stored)

    def spell(branch: Branch) -> tuple[int, Bytes]:
        return len(branch[-1].count), speller.counts(grams(branch, len(branch)), branch[-1].count)

    with progress.task("Writing", sum(stored.sizes[1 : order + 1])) as advance:
        for count, text in thread_map(spell, (branch for n in range(order) for branch in stored.branches(n + 1))):
            yield text.data
            advance(count)


def _speller(stored: StoredModel) -> Speller:
    """Return a speller of the model's tokens that writes white space by name, such as `<space>`."""
    blanks = {blank.encode(): name.encode() for blank, name in BLANKS.items()}
    return Speller([blanks.get(token, token) for token in stored.vocabulary.encoded()])

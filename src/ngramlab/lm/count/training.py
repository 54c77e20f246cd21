"""Building a model of counts from text, other models, or both. One path serves training, adding and merging."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np

from ngramlab.errors import InputError, ModelError, UsageError
from ngramlab.lm.count.building import write_counts
from ngramlab.lm.count.counting import Counter
from ngramlab.lm.trie.branches import MAX_ORDER, Counts
from ngramlab.lm.trie.stored import KIND, Header, StoredModel
from ngramlab.runtime.cluster import Cluster, connect
from ngramlab.runtime.memory import Budget, FolderSpool
from ngramlab.runtime.progress import log, task
from ngramlab.store.files import beside
from ngramlab.store.reader import Store
from ngramlab.store.writer import Destination, Writer
from ngramlab.text.corpus import Corpus
from ngramlab.text.fingerprints import Source
from ngramlab.text.tokens.encoder import Encoder
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.tokenizer import Tokenizer
from ngramlab.text.tokens.vocabulary import SPECIAL, UNKNOWN, Vocabulary

DEFAULT_ORDER = {"word": 5, "char": 7}
READING_TASK_BYTES = 16 << 20


@dataclass(frozen=True)
class VocabularyLimits:
    """Which tokens a model keeps. The others are counted as the unknown token.

    Each of the listed `tokens` gets a unigram even if the text lacks it, as with SRILM's `-vocab`.
    """

    size: int | None = None
    min_count: int = 1
    tokens: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if (self.size is not None and self.size < 1) or self.min_count < 1:
            raise UsageError("A vocabulary's size and minimum count cannot be below 1. Give a larger number.")

    def keep(self, vocabulary: Vocabulary, frequency: Counts) -> np.ndarray:
        """Return a mask of the ids to keep. Among equally frequent tokens, `size` prefers the first in byte order."""
        keep = frequency >= self.min_count
        if self.tokens is not None:
            is_listed = np.isin(np.arange(len(keep)), vocabulary.ids(self.tokens))
            keep = is_listed if self.min_count == 1 else is_listed & keep
        keep[: len(SPECIAL)] = False
        if self.size is not None:
            ranked = np.lexsort((vocabulary.sorted()[1], -frequency, ~keep))
            keep[ranked[self.size :]] = False
        keep[: len(SPECIAL)] = True
        return keep


def new_header(tokenizer: Tokenizer, order: int | None, smoothing: str) -> Header:
    """Return the header of a model that is yet to be counted."""
    order = DEFAULT_ORDER[tokenizer.unit] if order is None else order
    if not isinstance(order, int | np.integer) or not 1 <= order <= MAX_ORDER:
        raise UsageError(f"The order cannot be {order!r}. Give a whole number from 1 to {MAX_ORDER}.")
    return Header(tokenizer, int(order), smoothing)


def build(
    target: Destination,
    header: Header,
    corpus: Corpus | None,
    models: Sequence[StoredModel],
    budget: Budget,
    thresholds: Sequence[int] = (),
    limits: VocabularyLimits | None = None,
    scheduler: str | None = None,
) -> Store:
    """Count a corpus together with the counts of other models, and write the result."""
    for model in models:
        _require_same_reading(model, header, models[0].store.name)
    with ExitStack() as stack:
        cluster = stack.enter_context(connect(scheduler))
        spool = None
        if cluster:
            beside_model = beside(target.path, "parts") if target.path else None
            spool = FolderSpool(stack.enter_context(cluster.shared_folder(beside_model, budget.temp_dir)))
        vocabulary, counter = Vocabulary(), Counter(header.order, budget, spool)
        if corpus and cluster:
            _read_on_cluster(corpus, header, cluster, spool, vocabulary, counter)
        elif corpus:
            counter.add_text(corpus.read(Encoder(header.tokenizer, vocabulary, grow=True)))
        sources = _joined_sources([model.sources for model in models] + [corpus.sources if corpus else []])
        for model in models:
            renumber = vocabulary.ids(model.vocabulary.names, grow=True)
            for branch in model.branches(header.order):
                counter.add_branch(branch, renumber)

        vocabulary, renumber, frequency, cuts = _settle_vocabulary(vocabulary, counter, limits or VocabularyLimits())
        header = Header(header.tokenizer, header.order, header.smoothing, _usual_split(sources), cuts=cuts)
        unknown_types = int(np.count_nonzero(renumber[len(SPECIAL) :] == UNKNOWN)) if cuts else 0
        header = replace(header, limited_vocabulary=bool(cuts), unknown_types=unknown_types)

        def fill(writer: Writer) -> None:
            writer.meta("sources", [asdict(source) for source in sources])
            branches = counter.branches(renumber, cluster.map if cluster else None)
            write_counts(writer, header, vocabulary, branches, thresholds, frequency)

        return target.write(KIND, fill)


def _read_on_cluster(
    corpus: Corpus,
    header: Header,
    cluster: Cluster,
    spool: FolderSpool | None,
    vocabulary: Vocabulary,
    counter: Counter,
) -> None:
    """Have workers encode parts of the corpus into the spool, and join their vocabularies and counters to ours."""
    parts = list(corpus.parts(READING_TASK_BYTES, header.tokenizer))
    cluster.require_visible(corpus.stream.paths)
    with task("Reading", len(parts)) as advance:
        for part, tokens, their_counter in cluster.map(partial(_read_part, header, spool), parts):
            corpus.absorb(part)
            counter.absorb(their_counter, vocabulary.ids(tokens, grow=True))
            advance(1)
    corpus.finish()


def _read_part(header: Header, spool: FolderSpool | None, part: Corpus) -> tuple[Corpus, list[str], Counter]:
    """On a worker, encode one part. Return it with its sources, its own vocabulary, and the counter of its ids."""
    part = deepcopy(part)  # A task may run twice.
    encoder, counter = Encoder(header.tokenizer), Counter(header.order, None, spool)
    counter.add_text(part.read_part(encoder))
    return part, encoder.vocabulary.names.tolist(), counter


def _settle_vocabulary(
    vocabulary: Vocabulary, counter: Counter, limits: VocabularyLimits
) -> tuple[Vocabulary, Ids, Counts, list[str]]:
    """Apply the limits to the counted vocabulary.

    Return the sorted vocabulary that is left, the new id of each counted one, the unigram counts by new id, and the
    header's `cuts`: a note of the limit if it turned any token into `<unk>`.
    """
    vocabulary.ids(limits.tokens or (), grow=True)
    frequency = np.zeros(len(vocabulary), np.int64)
    frequency[: len(counter.frequency)] = counter.frequency
    keep, cuts = limits.keep(vocabulary, frequency), []
    if lost := frequency[~keep].sum():
        cuts = [f"limited to {keep.sum() - len(SPECIAL):,} distinct tokens"]
        log.info("Counted %s occurrences of tokens outside the vocabulary as <unk>.", f"{lost:,}")
    vocabulary, renumber = vocabulary.sorted(keep)
    kept_frequency = np.zeros(len(vocabulary), np.int64)
    np.add.at(kept_frequency, renumber, frequency)
    return vocabulary, renumber, kept_frequency, cuts


def _require_same_reading(model: StoredModel, header: Header, reference: str) -> None:
    """Raise unless a model's counts can be added to those of the model called `reference`, which has this header."""
    model.require_counts("adding counts together", whole=True)
    if differences := model.header.tokenizer.differences(header.tokenizer, exact=True):
        raise ModelError(f"{model.store.name} and {reference} read text differently: {differences}. Train one again.")
    if model.order < header.order:
        raise ModelError(f"{model.store.name} has order {model.order}, not {header.order}. Give --order {model.order}.")


def _joined_sources(groups: Iterable[list[Source]]) -> list[Source]:
    """Return the sources of several models or corpora as one list, and refuse a text that is in two of them.

    A file that has grown replaces its earlier entry. A file that is unchanged was skipped by the corpus and has 0
    tokens, so it is refused only if its group has no new text at all.
    """
    joined: list[Source] = []
    for group in groups:
        earlier = {source.digest: source for source in joined}
        is_all_old = not any(source.tokens for source in group)
        for source in group:
            if source.digest in earlier and (source.tokens or is_all_old):
                counted_from = earlier[source.digest].name
                raise InputError(f"The text of {source.name} is already counted, from {counted_from}. Leave it out.")
            start = earlier.get(source.continues)
            if start and start in joined and (start.name, start.place) == (source.name, source.place):
                joined[joined.index(start)] = replace(source, tokens=start.tokens + source.tokens, continues="")
            elif source.tokens:
                joined.append(replace(source, continues=""))
    return joined


def _usual_split(sources: list[Source]) -> str:
    """Return "line" or "sentence": the way in which most of the tokens were split into sentences."""
    return max(("line", "sentence"), key=lambda split: sum(s.tokens for s in sources if s.split == split))

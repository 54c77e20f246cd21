"""Building an index: store the text as it is read, then the tokens, then the suffixes of each shard in order."""

import math
from bisect import bisect_left, bisect_right
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import asdict
from functools import partial
from itertools import pairwise

import numpy as np

from ngramlab.errors import InputError
from ngramlab.runtime import progress
from ngramlab.runtime.cluster import Cluster, connect
from ngramlab.runtime.compiled import kernel
from ngramlab.runtime.memory import Budget, FolderSpool, Spool, Spooled
from ngramlab.runtime.threads import thread_map
from ngramlab.search.folding import Folding
from ngramlab.search.sections import Sections, read_sections
from ngramlab.search.stored import KIND, SIGNPOST_STEP, Numbers, widths_for
from ngramlab.search.suffixes.comparing import Ints
from ngramlab.search.suffixes.shards import SORTING_BYTES, ReadTokens, sort_shard
from ngramlab.store.files import beside
from ngramlab.store.packed import PackedWriter
from ngramlab.store.reader import Store
from ngramlab.store.writer import Destination, Writer
from ngramlab.text.fingerprints import origin
from ngramlab.text.opened import PYTHON_TEXTS
from ngramlab.text.records import RecordStream
from ngramlab.text.tokens.encoder import Encoder
from ngramlab.text.tokens.vocabulary import Vocabulary

#: Every shard costs each query a search, so a shard is as large as memory allows, within these numbers of tokens.
#: The upper limit keeps the other cores from waiting long for the one that sorts the last shard.
SMALLEST_SHARD, LARGEST_SHARD = 1 << 20, 1 << 26
_WRITTEN_AT_ONCE = 1 << 18
#: The end of a document, until the vocabulary is complete and can give it its id.
_DOCUMENT_END = -1


def build(target: Destination, stream: RecordStream, folding: Folding, budget: Budget, scheduler: str | None) -> Store:
    """Index the documents of a stream. With a scheduler, its workers sort the shards."""
    with ExitStack() as stack:
        cluster = stack.enter_context(connect(scheduler))
        spool: Spool | FolderSpool = Spool(budget.share(0.25))  # The rest is for sorting.
        if cluster:
            folder = cluster.shared_folder(target.path and beside(target.path, "parts"), budget.temp_dir)
            spool = FolderSpool(stack.enter_context(folder))
        stack.enter_context(closing(spool))
        return target.write(KIND, partial(_fill, stream, folding, spool, budget, cluster))


def _fill(
    stream: RecordStream,
    folding: Folding,
    spool: Spool | FolderSpool,
    budget: Budget,
    cluster: Cluster | None,
    writer: Writer,
) -> None:
    """Write the whole index. Ids are in byte order, so no token is written until all the text has been read."""
    encoder = Encoder(folding.tokenizer)
    text, tokens = _TextWriter(writer), _SpooledTokens()
    for sections in read_sections(stream, folding, encoder):
        tokens.append(spool, text.add(sections))
    if len(tokens) < max(text.documents, 1):  # Nothing but the ends of documents.
        where = progress.some_of(stream.names) or "the corpus"
        raise InputError(f"There is no text in {where}. Give at least one sentence.")
    tokens.append(spool, text.finish())
    vocabulary = tokens.settle(encoder.vocabulary)

    edges = _shard_edges(len(tokens), budget)
    writer.meta("sources", _sources_of(stream))
    writer.meta("index", {"tokenizer": asdict(folding.tokenizer), "keep_case": folding.keep_case, "shards": edges})

    at_once = max(budget.spare // (SORTING_BYTES * edges[1]), 1)
    mapper = cluster.map if cluster else partial(thread_map, ahead=at_once)
    token_width, position_width, signpost_width = widths_for(len(vocabulary), len(tokens))
    sort = partial(_sort, tokens.read, token_width, signpost_width // token_width)
    suffixes = PackedWriter(writer, "suffixes", position_width)
    signposts = PackedWriter(writer, "signposts", signpost_width)
    with ThreadPoolExecutor(1) as pool, progress.task("Sorting", len(tokens)) as advance:
        writing_tokens = pool.submit(_write_tokens, writer, tokens, token_width, vocabulary)
        for start, in_order, keys in mapper(sort, pairwise(edges)):
            writing_tokens.result()  # Only one thread at a time may use the writer.
            signposts.append(keys)
            for first in range(0, len(in_order), _WRITTEN_AT_ONCE):
                suffixes.append(in_order[first : first + _WRITTEN_AT_ONCE] + np.int64(start))
            advance(len(in_order))
    suffixes.close()
    signposts.close()


def _shard_edges(tokens: int, budget: Budget) -> list[int]:
    """Return where each shard starts, and then where the last one ends. Their sizes differ by at most 1."""
    largest = min(max(budget.spare // SORTING_BYTES, SMALLEST_SHARD), LARGEST_SHARD)
    shards = math.ceil(tokens / largest)
    return [tokens * k // shards for k in range(shards + 1)]


def _sources_of(stream: RecordStream) -> list[dict[str, str]]:
    """Return what the index remembers of its inputs, so that it is not replaced by one that lacks any of them."""
    sources = [origin(file.real_path) for file in stream.files]
    if not sources or len(sources) < len(stream.items):
        sources.append({"name": PYTHON_TEXTS})
    return sources


class _TextWriter:
    """Stores the text, and where each section and document starts in it and among the tokens."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self.documents = 0
        self._tokens = self._bytes = self._lines = self._sections = self._name_bytes = 0

    def add(self, sections: Sections) -> Ints:
        """Store a batch. Return its ids, with `_DOCUMENT_END` put in before each document but the corpus's first."""
        firsts = np.array(sections.firsts, np.int64)
        ends = firsts if self.documents else firsts[1:]
        ids = np.insert(sections.ids, sections.offsets[ends], _DOCUMENT_END)
        ends_before = np.searchsorted(ends, np.arange(len(sections.texts)), side="right")
        starts = self._tokens + sections.offsets[:-1] + ends_before

        encoded = [text.encode() for text in sections.texts]
        data, sizes = np.frombuffer(b"".join(encoded), np.uint8), _lengths(encoded)
        lines_so_far = np.searchsorted(np.flatnonzero(data == ord("\n")), np.cumsum(sizes))
        self._writer.append_mapped("text", data)
        self._writer.append("section.token", starts)
        self._bytes = self._append_starts("section.byte", self._bytes, sizes)
        self._lines = self._append_starts("section.line", self._lines, np.diff(lines_so_far, prepend=0))

        names = [name.encode(errors="replace") for name in sections.names]
        self._writer.append_mapped("names", np.frombuffer(b"".join(names), np.uint8))
        self._writer.append("document.token", starts[firsts])
        self._writer.append("document.section", self._sections + firsts)
        self._name_bytes = self._append_starts("document.name", self._name_bytes, _lengths(names))

        self._tokens += len(ids)
        self._sections += len(encoded)
        self.documents += len(names)
        return ids

    def finish(self) -> Ints:
        """Append its total to each array of starts. Return an array of the one id that ends the last document."""
        totals = {
            "section.token": self._tokens + 1,
            "section.byte": self._bytes,
            "section.line": self._lines,
            "document.token": self._tokens + 1,
            "document.section": self._sections,
            "document.name": self._name_bytes,
        }
        for name, total in totals.items():
            self._writer.append(name, np.array([total], np.int64))
        return np.array([_DOCUMENT_END], np.int32)

    def _append_starts(self, name: str, first: int, sizes: Numbers) -> int:
        """Store where things of these sizes start, if they lie end to end from `first`. Return where they end."""
        self._writer.append(name, first + np.cumsum(sizes) - sizes)
        return first + int(sizes.sum())


def _lengths(items: list[bytes]) -> Numbers:
    return np.fromiter(map(len, items), np.int64, len(items))


class _SpooledTokens:
    """The corpus's stream of token ids, kept in parts until the vocabulary is complete. It can go to a worker."""

    def __init__(self) -> None:
        self._parts: list[Spooled] = []
        self._starts = [0]
        self._final_ids = np.empty(0, np.int32)

    def __len__(self) -> int:
        return self._starts[-1]

    def append(self, spool: Spool | FolderSpool, ids: Ints) -> None:
        self._parts.append(spool.put(ids))
        self._starts.append(len(self) + len(ids))

    def settle(self, vocabulary: Vocabulary) -> Vocabulary:
        """Fix the final ids, which `read` gives from now on, and return the vocabulary in their order: byte order.

        The end of a document gets the id after the vocabulary's last.
        """
        in_order, final_ids = vocabulary.sorted()
        self._final_ids = np.append(final_ids, np.int32(len(in_order)))  # `_DOCUMENT_END` indexes the last.
        return in_order

    def read(self, start: int, stop: int) -> Ints:
        """Return the final ids from `start` up to `stop`, or up to the end if that comes first."""
        stop = min(stop, len(self))
        ids = np.empty(stop - start, np.int32)
        for part in range(bisect_right(self._starts, start) - 1, bisect_left(self._starts, stop)):
            offset = self._starts[part]
            first, last = max(start, offset), min(stop, self._starts[part + 1])
            _renumber(self._parts[part](first - offset, last - offset), self._final_ids, ids[first - start :])
        return ids


@kernel
def _renumber(ids: Ints, new_ids: Ints, out: Ints) -> None:
    for i in range(len(ids)):
        out[i] = new_ids[ids[i]]


def _sort(read: ReadTokens, token_width: int, depth: int, shard: tuple[int, int]) -> tuple[int, Ints, Numbers]:
    """Return a shard's start, its suffixes in order, and its signposts of `depth` tokens."""
    start, stop = shard
    in_order = sort_shard(read, start, stop)
    # The suffixes whose rank in the whole index is a multiple of the step.
    marked = in_order[-start % SIGNPOST_STEP :: SIGNPOST_STEP]
    tokens = read(start, stop + depth)
    keys = np.zeros(len(marked), np.int64)
    for offset in range(depth):
        keys = keys << token_width | tokens.take(marked + offset, mode="clip")  # The last token repeats.
    return start, in_order, keys


def _write_tokens(writer: Writer, tokens: _SpooledTokens, width: int, vocabulary: Vocabulary) -> None:
    """Store the vocabulary, the stream of ids, and how often each id occurs."""
    text, offsets = vocabulary.arrays()
    writer.append("vocabulary.text", text)
    writer.append("vocabulary.offsets", offsets)
    packed = PackedWriter(writer, "tokens", width)
    frequency = np.zeros(len(vocabulary) + 1, np.int64)
    for start in range(0, len(tokens), _WRITTEN_AT_ONCE):
        ids = tokens.read(start, start + _WRITTEN_AT_ONCE)
        packed.append(ids)
        np.add.at(frequency, ids, 1)
    packed.close()
    writer.append("frequency", frequency[:-1])

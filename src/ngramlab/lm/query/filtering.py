"""Choosing records by perplexity, or by Moore and Lewis's difference of cross-entropies, in flat memory.

An unknown token never counts as likelier than a guess at random from the vocabulary. In a difference it costs both
models the same, since otherwise the one that knows fewer words would favour it.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from ngramlab.display import Displayed
from ngramlab.errors import InputError, ModelError, UsageError
from ngramlab.lm.count.training import tokenizer_differences
from ngramlab.lm.model import LanguageModel
from ngramlab.lm.trie.predictor import Floats
from ngramlab.runtime import progress
from ngramlab.runtime.cluster import connect
from ngramlab.runtime.memory import Budget, Spool
from ngramlab.runtime.threads import thread_map
from ngramlab.text.decoding import display_name, stored_bytes
from ngramlab.text.folders import list_files
from ngramlab.text.lines import annotate, line_blocks, record_texts, text_field
from ngramlab.text.tokens.vocabulary import UNKNOWN

#: The histogram's bins, in bits a token.
BIN_EDGES = np.arange(-32, 64.01, 1 / 16)


@dataclass(frozen=True)
class FilterReport(Displayed):
    kept: int
    dropped: int
    unreadable: int
    #: How many of the dropped were empty or mostly unknown tokens.
    hopeless: int
    #: Whether records were ranked by their difference from a general model, and not by their own cross-entropy.
    contrasted: bool
    kept_histogram: Any
    dropped_histogram: Any


class _Block(NamedTuple):
    data: bytes
    field: str | None


@dataclass(frozen=True)
class _Judge:
    model: LanguageModel
    against: LanguageModel | None
    max_oov: float
    #: The log10 probability of an unknown token: at most this alone, and exactly this in a difference.
    unknown: float

    def __call__(self, block: _Block) -> Floats:
        """Return two rows: each record's bits a token, and what ranks it. Unreadable is NaN, and hopeless infinite."""
        texts = record_texts(block.data.splitlines(), block.field)
        readable = [text or "" for text in texts]
        own = self.model.scorer.score_batch(readable)
        per_token = -math.log2(10) / np.maximum(own.tokens, 1)
        known = own.log10_prob - np.nan_to_num(own.oov_log10_prob, neginf=0)
        bits = rank = per_token * (known + np.minimum(own.oov_log10_prob, own.oov * self.unknown))
        if self.against:
            other = self.against.scorer.score_batch(readable)
            difference = known - (other.log10_prob - other.oov_log10_prob) + (own.oov - other.oov) * self.unknown
            rank = np.nan_to_num(per_token * difference, nan=np.inf, posinf=np.inf)
        figures = np.array([bits, rank])
        figures[1, (own.oov > self.max_oov * (own.tokens - 1)) | [not text.strip() for text in readable]] = np.inf
        figures[:, [text is None for text in texts]] = np.nan
        return figures


def filter_records(
    model: LanguageModel,
    inputs: Sequence[Path | str],
    output: IO[bytes],
    *,
    max_perplexity: float | None = None,
    keep: float | None = None,
    against: LanguageModel | None = None,
    max_oov: float = 0.5,
    text_column: str | None = None,
    scores: bool = False,
    encoding: str | None = None,
    scheduler: str | None = None,
) -> FilterReport:
    """Write to `output` the lines of text or JSON that pass, unchanged and in order. The options are `ngram filter`'s.

    With `against` and no `keep`, a record passes if it is likelier under `model` than under `against`.
    """
    _check(model, against, max_perplexity, keep, max_oov, scores)
    paths = list_files(map(Path, inputs))
    models = [model, against] if against else [model]
    floors = [-math.log10(len(one.vocabulary)) for one in models]
    if against:
        floors += [math.log10(one.predictor.distribution(np.empty(0, np.int32))[UNKNOWN] or 1) for one in models]
    judge = _Judge(model, against, max_oov, min(floors))
    most_bits = math.log2(max_perplexity or math.inf)
    with ExitStack() as stack:
        if cluster := stack.enter_context(connect(scheduler)):
            cluster.require_visible(one.path for one in models if one.path)
        advance = stack.enter_context(progress.task("Filtering", stored_bytes(paths)))
        least = max(one.scorer.sweep_chars for one in models)
        blocks = partial(_blocks, paths, encoding, text_column, least)
        judged = _judged(blocks(advance), judge, cluster.map if cluster else map if least else thread_map)
        chosen: Iterator[tuple[_Block, Floats, Any]]
        if keep is None:
            most = 0.0 if against and not max_perplexity else math.inf
            chosen = ((block, figures, (figures[0] <= most_bits) & (figures[1] < most)) for block, figures in judged)
        else:
            spool = stack.enter_context(closing(Spool(Budget(1, model.budget.temp_dir))))
            again = blocks(None) if all(path.is_file() for path in paths) else None
            chosen = _best(judged, keep, most_bits, spool, again)
        return _write(chosen, output, scores, bool(against))


def _check(
    model: LanguageModel,
    against: LanguageModel | None,
    max_perplexity: float | None,
    keep: float | None,
    max_oov: float,
    scores: bool,
) -> None:
    if max_perplexity is None and keep is None and not against and not scores:
        raise UsageError("Say what to keep, with --max-perplexity, --keep or --against.")
    if max_perplexity is not None and not max_perplexity >= 1:
        raise UsageError(f"No perplexity is below {max_perplexity}. Give --max-perplexity 1 or more.")
    for name, share in (("--keep", keep), ("--max-oov", max_oov)):
        if share is not None and not 0 <= share <= 1:
            raise UsageError(f"{name} is {share}. Give a share from 0 to 1, such as 0.3.")
    if not all(one.predictor.normalised for one in (model, against) if one):
        raise ModelError("Stupid back-off gives no perplexity. Choose another with --smoothing.")
    if against:
        reading = replace(against.tokenizer, split=model.tokenizer.split, pretokenized=model.tokenizer.pretokenized)
        if differences := tokenizer_differences(model.tokenizer, reading):
            raise ModelError(f"The two models read text differently: {differences}. Train one again.")


def _blocks(
    paths: list[Path], encoding: str | None, field: str | None, least: int, advance: progress.Advance | None
) -> Iterator[_Block]:
    for path in paths:
        for number, data in enumerate(line_blocks(path, encoding, advance, least)):
            if number == 0:
                key = text_field(data, field, display_name(path))
            yield _Block(data, key)


def _judged(blocks: Iterable[_Block], judge: _Judge, mapper: Callable[..., Any]) -> Iterator[tuple[_Block, Floats]]:
    under_way: deque[_Block] = deque()

    def remembered() -> Iterator[_Block]:
        for block in blocks:
            under_way.append(block)
            yield block

    for figures in mapper(judge, remembered()):
        yield under_way.popleft(), figures


def _best(
    judged: Iterable[tuple[_Block, Floats]],
    share: float,
    most_bits: float,
    spool: Spool,
    again: Iterator[_Block] | None,
) -> Iterator[tuple[_Block, Floats, Any]]:
    """Choose the best `share` of the readable records, the earlier among equals. A pipe's blocks go to the spool."""
    waiting, readable = [], 0
    for block, figures in judged:
        data = None if again else spool.put(np.frombuffer(block.data, np.uint8))
        waiting.append((data, block.field, spool.put(figures)))
        readable += int(np.count_nonzero(~np.isnan(figures[0])))

    def ranks(figures: Floats) -> Floats:
        return np.where(figures[0] <= most_bits, figures[1], np.inf)

    cutoff, ties = _smallest(lambda: (ranks(figures()) for _, _, figures in waiting), round(share * readable))
    for data, field, stored in waiting:
        block = _Block(data().tobytes(), field) if data else next(again or iter(()), _Block(b"", None))
        figures = stored()
        tied = ranks(figures) == cutoff
        tied &= np.cumsum(tied) <= ties
        ties -= int(tied.sum())
        yield block, figures, ((ranks(figures) < cutoff) | tied) & (figures[1] < np.inf) & (figures[0] <= most_bits)


def _smallest(values: Callable[[], Iterable[Floats]], k: int) -> tuple[float, int]:
    """Return the k-th smallest value, and how many of its equals are among the k smallest.

    A pass that counts values by bin finds the one bin that must be held in memory.
    """
    if k == 0:
        return -math.inf, 0

    def bins(some: Floats) -> Any:
        return (np.clip(some, -64, 64) * 256).astype(np.int64) + 64 * 256

    totals = np.zeros(128 * 256 + 1, np.int64)
    for some in values():
        np.add.at(totals, bins(some), 1)
    chosen = int(np.searchsorted(np.cumsum(totals), k))
    near = np.sort(np.concatenate([some[bins(some) == chosen] for some in values()]))
    k -= int(totals[:chosen].sum())
    return float(near[k - 1]), k - int(np.searchsorted(near, near[k - 1]))


def _write(
    chosen: Iterable[tuple[_Block, Floats, Any]], output: IO[bytes], scores: bool, contrasted: bool
) -> FilterReport:
    totals, histograms = np.zeros(4, np.int64), np.zeros((2, len(BIN_EDGES) - 1), np.int64)
    for block, (bits, rank), kept in chosen:
        lines = block.data.splitlines(keepends=True)
        if len(lines) != len(kept):
            raise InputError("An input changed between the two passes of --keep. Run this again.")
        for i in np.flatnonzero(kept).tolist():
            if scores:
                figures = {"ngram_perplexity": 2.0 ** min(float(bits[i]), 1000)}
                lines[i] = annotate(
                    lines[i], block.field, figures | {"ngram_difference": float(rank[i])} if contrasted else figures
                )
            output.write(lines[i])
        unreadable = np.isnan(rank)
        totals += [mask.sum() for mask in (kept, ~kept & ~unreadable, unreadable, rank == np.inf)]
        histograms += [np.histogram(rank[mask & np.isfinite(rank)], BIN_EDGES)[0] for mask in (kept, ~kept)]
    kept_count, dropped, unread, hopeless = totals.tolist()
    return FilterReport(kept_count, dropped, unread, hopeless, contrasted, *histograms)

"""`filter_records`: what `ngram filter` does."""

import os
import pickle
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Unpack

from ngramlab.errors import UsageError
from ngramlab.lm.filter import DEFAULT_MAX_OOV, DEFAULT_MAX_REPETITION
from ngramlab.lm.filter.judging import Criteria, Judge
from ngramlab.lm.filter.output import Output
from ngramlab.lm.filter.passes import Mapper, WithForm, batches_with_forms, judged_earlier, judged_now, write_kept
from ngramlab.lm.filter.ranking import all_verdicts, cutoff_of
from ngramlab.lm.filter.report import FilterReport, Tally
from ngramlab.lm.model import LanguageModel
from ngramlab.runtime.cluster import connect
from ngramlab.runtime.progress import task
from ngramlab.runtime.threads import thread_map
from ngramlab.text.records import Inputs, Reading, RecordStream


def filter_records(
    model: LanguageModel,
    inputs: Inputs,
    output: IO[bytes] | str | os.PathLike[str],
    *,
    min_perplexity: float | None = None,
    max_perplexity: float | None = None,
    keep: float | None = None,
    against: LanguageModel | None = None,
    max_oov: float = DEFAULT_MAX_OOV,
    max_repetition: float = DEFAULT_MAX_REPETITION,
    scores: bool = False,
    replace: bool = False,
    scheduler: str | None = None,
    **reading: Unpack[Reading],
) -> FilterReport:
    """Write the records that pass to `output`, unchanged and in order. The options are those of `ngram filter`.

    A string in a list of `inputs` is a path. `output` is an open file, a file's path, or a folder that gets a shard for
    each input: one that exists, or a string that ends in a slash.
    """
    criteria = Criteria(min_perplexity, max_perplexity, keep, max_oov, max_repetition)
    if not (criteria.limits_perplexity or keep is not None or against or scores):
        raise UsageError("Say what to keep, with --max-perplexity, --keep or --against.")
    judge = Judge(model, against, criteria)
    available_figures = ["perplexity", "difference"] if against else ["perplexity"]
    figures = available_figures if scores else []
    target = Path(output) if isinstance(output, str | os.PathLike) else output
    stream = RecordStream(
        _with_paths(inputs),
        judged=True,
        pretokenized=model.tokenizer.pretokenized,
        tolerant=True,
        exclude=_paths_of(target),
        **reading,
    )
    with connect(scheduler) as cluster:
        if cluster:
            cluster.require_visible(one.source_path for one in judge.models if one.source_path)
        if isinstance(target, Path) and (target.is_dir() or str(output).endswith(("/", os.sep))):
            from ngramlab.lm.filter.shards import filter_shards

            tally = filter_shards(stream, judge, target, figures, replace, cluster)
        else:
            with Output(target, replace, figures) as file:
                tally = _filter_stream(stream, judge, file, cluster.map if cluster else thread_map)
    return tally.report(contrasted=against is not None)


def _filter_stream(stream: RecordStream, judge: Judge, output: Output, mapper: Mapper) -> Tally:
    """Filter all inputs into one file.

    Keeping a share takes two passes, so an input that cannot be read twice is copied to a temporary file.
    """
    budget, share = judge.budget, judge.criteria.keep
    with task("Filtering", stream.stored_bytes) as advance:
        judged = judged_now(batches_with_forms(stream.inputs(advance), output), judge, mapper)
        if share is None:
            return write_kept(judged, output)
        with budget.temporary_file() as stored, budget.temporary_file() as waiting:
            can_reread = stream.can_reread
            for form, batch, verdicts in judged:
                stored.write(verdicts.tobytes())
                if not can_reread:
                    pickle.dump((form, batch), waiting)
            cutoff = cutoff_of(partial(all_verdicts, stored), share)
            batches = batches_with_forms(stream.open_each(), output) if can_reread else _read_back(waiting)
            return write_kept(judged_earlier(batches, stored, cutoff), output)


def _read_back(file: IO[bytes]) -> Iterator[WithForm]:
    file.seek(0)
    with suppress(EOFError):
        while True:
            yield pickle.load(file)


def _with_paths(inputs: Inputs) -> Inputs:
    """Turn strings into paths, since a record stream would take them for texts."""
    if isinstance(inputs, list | tuple):
        return [Path(item) if isinstance(item, str) else item for item in inputs]
    return Path(inputs) if isinstance(inputs, str) else inputs


def _paths_of(target: Path | IO[bytes]) -> list[Path]:
    """Return the output's path, so that it is left out of an input folder. A shell may have opened it for us."""
    if isinstance(target, Path):
        return [target]
    name = getattr(target, "name", None)
    if isinstance(name, int):
        return [Path(f"/dev/fd/{name}")]
    return [Path(name)] if isinstance(name, str) else []

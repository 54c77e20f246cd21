"""Filtering many files into a folder, with a shard for each. A job that was stopped goes on where it was.

The folder's hidden `.ngram-filter` holds a receipt for each finished shard: its tally, and a digest of the settings,
models and inputs that made it. Verdicts wait there too while a share of the whole is chosen, or while several workers
share one large file. Each of these files, and each shard, appears whole or not at all.
"""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
import xxhash

from ngramlab.errors import ModelError, UsageError
from ngramlab.lm.filter.judging import Judge, Verdicts
from ngramlab.lm.filter.output import Output, writable_name
from ngramlab.lm.filter.passes import Mapper, batches_with_forms, judged_earlier, judged_now, write_kept
from ngramlab.lm.filter.ranking import all_verdicts, apply_cutoff, cutoff_of
from ngramlab.lm.filter.report import Tally
from ngramlab.runtime.cluster import Cluster
from ngramlab.runtime.progress import log, some_of, task
from ngramlab.runtime.selection import Cutoff
from ngramlab.runtime.threads import thread_map
from ngramlab.store.files import created, reserved
from ngramlab.text.folders import File
from ngramlab.text.notes import Notes
from ngramlab.text.pieces import pieces
from ngramlab.text.records import RecordStream, stored_size

#: On a cluster, a file is judged in pieces of about this size.
PIECE_BYTES = 32 << 20
_WORK_FOLDER = ".ngram-filter"


class _Shard(NamedTuple):
    """One input file, and the files that are made from it."""

    file: File
    path: Path
    receipt: Path
    #: Where its verdicts wait.
    verdicts: Path
    #: The digest of all that decides its contents.
    key: str


@dataclass(frozen=True)
class _Job:
    """What every task needs. It goes to each worker once."""

    #: A stream of no files, with the settings for reading.
    reader: RecordStream
    judge: Judge
    figures: Sequence[str]
    mapper: Mapper


def filter_shards(
    stream: RecordStream, judge: Judge, folder: Path, figures: Sequence[str], replace: bool, cluster: Cluster | None
) -> Tally:
    """Write a shard into `folder` for each of the stream's files, unless this same job has written it already."""
    folder = folder.absolute()
    shards = _plan(stream, judge, folder, figures)
    waiting = folder / _WORK_FOLDER / "verdicts"
    waiting.mkdir(parents=True, exist_ok=True)
    with reserved(folder / _WORK_FOLDER / "job"):
        if cluster:
            cluster.require_visible([folder, *stream.paths])
        total, unfinished = _take_stock(shards, replace)
        job = _Job(stream.of_files([]), judge, figures, map if cluster else thread_map)
        run: Mapper = cluster.map if cluster else map
        if unfinished:
            _judge_ahead(job, shards if judge.criteria.keep is not None else unfinished, run, split=bool(cluster))
            cutoffs = _cutoffs(shards, judge.criteria.keep)
            with task("Filtering", stream.stored_bytes) as advance:
                advance((stream.stored_bytes or 0) - sum(stored_size(shard.file) for shard in unfinished))
                results = run(partial(_write_shard, job), [(shard, cutoffs.get(shard)) for shard in unfinished])
                for shard, (tally, notes) in zip(unfinished, results, strict=True):
                    total.counts += tally.counts
                    stream.notes.absorb(notes)
                    advance(stored_size(shard.file))
        shutil.rmtree(waiting)
    stream.notes.report()
    return total


def _plan(stream: RecordStream, judge: Judge, folder: Path, figures: Sequence[str]) -> list[_Shard]:
    """Name each file's shard: as the file is named below the folder that it was found in."""
    if not (stream.files and stream.can_reread):
        raise UsageError("A folder of shards is made from files, and this input is none. Give -o a file's name.")
    models = [(one.stored.store.digest, one.order, str(one.smoother)) for one in judge.models]
    settings = [models, judge.criteria, sorted(stream.reading.items()), figures]
    if judge.criteria.keep is not None:  # Then every file bears on every shard.
        settings.append([_stamp(file.path) for file in stream.files])
    settings_key = _digest(settings)
    inputs = {file.real_path for file in stream.files}
    shards: dict[Path, _Shard] = {}
    for file in stream.files:
        name = writable_name(Path(os.path.relpath(file.path, file.folder or Path(file.path).parent)))
        path, key = folder / name, _digest([settings_key, name.parts, _stamp(file.path)])
        if path in shards:
            raise UsageError(f"{file.path} and {shards[path].file.path} would both become {name}. Name their parent.")
        if os.path.realpath(path) in inputs:
            raise UsageError(f"{file.path} would be overwritten by its own shard. Give -o another folder.")
        work = folder / _WORK_FOLDER
        absolute = file._replace(path=str(Path(file.path).absolute()))
        shards[path] = _Shard(absolute, path, work / f"{_digest(name.parts)}.npz", work / "verdicts" / key, key)
    return list(shards.values())


def _take_stock(shards: list[_Shard], replace: bool) -> tuple[Tally, list[_Shard]]:
    """Return the tally of the shards that this job has finished, and the other shards."""
    total, unfinished = Tally(), []
    for shard in shards:
        if tally := _finished(shard):
            total.counts += tally.counts
        else:
            unfinished.append(shard)
    in_the_way = [shard.path for shard in unfinished if shard.path.exists()]
    if in_the_way and not replace:
        names = some_of([path.name for path in in_the_way])
        raise ModelError(f"This job did not make {names}. Use --replace to discard that, or name another folder.")
    if len(unfinished) < len(shards):
        log.info("%s of %s shards were finished earlier.", f"{len(shards) - len(unfinished):,}", f"{len(shards):,}")
    return total, unfinished


def _finished(shard: _Shard) -> Tally | None:
    """Return a shard's tally if this job wrote it. A receipt is written first, and names the shard that it replaces."""
    with suppress(OSError, BadZipFile), np.load(shard.receipt) as receipt:
        if receipt["key"] == shard.key and receipt["replaces"] != _stamp(shard.path):
            return Tally(receipt["counts"])
    return None


def _judge_ahead(job: _Job, shards: list[_Shard], run: Mapper, split: bool) -> None:
    """Store the verdicts of all shards if a share is to be kept, and else of those that several workers can share."""
    work: dict[_Shard, list[tuple[File, Path]]] = {}
    for shard in shards:
        if not shard.verdicts.exists():
            parts = pieces(job.reader, shard.file, PIECE_BYTES) if split else [shard.file]
            if len(parts) > 1 or job.judge.criteria.keep is not None:
                work[shard] = [(part, shard.verdicts.with_suffix(f".{_digest(part.piece)}")) for part in parts]
    missing = [(part, path) for parts in work.values() for part, path in parts if not path.exists()]
    with task("Scoring", len(missing)) as advance:
        for _ in run(partial(_judge_piece, job), missing):
            advance(1)
    for shard, parts_and_paths in work.items():
        with created(shard.verdicts, replace=True) as joined:
            for _, path in parts_and_paths:
                with path.open("rb") as file:
                    shutil.copyfileobj(file, joined)


def _judge_piece(job: _Job, piece: tuple[File, Path]) -> None:
    file, path = piece
    batches = batches_with_forms(job.reader.of_files([file]).open_each(), None)
    with created(path, replace=True) as stored:
        for _, _, verdicts in judged_now(batches, job.judge, job.mapper):
            stored.write(verdicts.tobytes())


def _cutoffs(shards: list[_Shard], share: float | None) -> dict[_Shard, Cutoff]:
    """Return each shard's cutoff: one rank for all, and the ties that the earlier shards leave."""
    if share is None:
        return {}
    cutoff, cutoffs = cutoff_of(partial(_stored_verdicts, shards), share), {}
    for shard in shards:
        cutoffs[shard] = cutoff
        for verdicts in _stored_verdicts([shard]):
            cutoff = apply_cutoff(verdicts, cutoff)
    return cutoffs


def _stored_verdicts(shards: list[_Shard]) -> Iterator[Verdicts]:
    for shard in shards:
        with shard.verdicts.open("rb") as file:
            yield from all_verdicts(file)


def _write_shard(job: _Job, shard_and_cutoff: tuple[_Shard, Cutoff | None]) -> tuple[Tally, Notes]:
    shard, cutoff = shard_and_cutoff
    stream = job.reader.of_files([shard.file])
    inputs = list(stream.open_each())
    if not inputs:  # It holds no text.
        return Tally(), stream.notes
    shard.path.parent.mkdir(parents=True, exist_ok=True)
    replaces = _stamp(shard.path) if shard.path.exists() else ""
    with ExitStack() as stack:
        output = stack.enter_context(Output(shard.path, True, job.figures))
        batches = batches_with_forms(inputs, output)
        if shard.verdicts.exists():
            judged = judged_earlier(batches, stack.enter_context(shard.verdicts.open("rb")), cutoff)
        else:
            judged = judged_now(batches, job.judge, job.mapper)
        tally = write_kept(judged, output)
        with created(shard.receipt, replace=True) as receipt:
            np.savez_compressed(receipt, key=shard.key, replaces=replaces, counts=tally.counts)
    return tally, stream.notes


def _stamp(path: Path | str) -> str:
    """Return what changes when a file does: its size and its time."""
    status = Path(path).stat()
    return f"{status.st_size} {status.st_mtime_ns}"


def _digest(value: object) -> str:
    return xxhash.xxh3_64_hexdigest(ascii(value).encode())

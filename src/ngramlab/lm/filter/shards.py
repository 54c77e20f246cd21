"""Filtering many files into a folder, with a shard for each. A job that was stopped goes on where it was.

The folder's hidden `.ngram-filter` holds a receipt for each finished shard: its tally, and what it was made from.
Verdicts wait there too while a share of the whole is chosen, or while several workers share one large file. Each of
these files, and each shard, appears whole or not at all. Jobs on different files can write to one folder at once.
"""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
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
from ngramlab.runtime.progress import log, task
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
    #: All that decides its contents, as JSON: a digest of each setting and input, keyed by its name in messages.
    origin: str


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
    if not (stream.files and stream.can_reread):
        raise UsageError("A folder of shards is made from files, and this input is none. Give -o a file's name.")
    files = _by_shard_name(stream.files, folder)
    if cluster:  # Its workers started in other folders.
        folder = folder.absolute()
        files = {name: file._replace(path=str(Path(file.path).absolute())) for name, file in files.items()}
    waiting = folder / _WORK_FOLDER / f"verdicts-{_digest([name.parts for name in files])}"
    settings = _settings(stream, judge, figures)
    shards = [_shard(file, folder, name, waiting, settings) for name, file in files.items()]
    waiting.parent.mkdir(parents=True, exist_ok=True)
    with reserved(waiting.with_suffix(".job")):
        if cluster:
            cluster.require_visible([folder, *stream.paths])
        total, unfinished = _take_stock(shards, replace)
        job = _Job(stream.of_files([]), judge, figures, map if cluster else thread_map)
        run: Mapper = cluster.map if cluster else map
        waiting.mkdir(exist_ok=True)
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


def _by_shard_name(files: list[File], folder: Path) -> dict[Path, File]:
    """Return the files by their shards' names: each one's path within its input folder. Refuse names that clash."""
    inputs = {file.real_path for file in files}
    named: dict[Path, File] = {}
    for file in files:
        name = writable_name(Path(os.path.relpath(file.path, file.folder or Path(file.path).parent)))
        if name in named:
            raise UsageError(f"{file.path} and {named[name].path} would both become {name}. Name their parent.")
        if os.path.realpath(folder / name) in inputs:
            raise UsageError(f"{file.path} would be overwritten by its own shard. Give -o another folder.")
        named[name] = file
    return named


def _settings(stream: RecordStream, judge: Judge, figures: Sequence[str]) -> dict[str, str]:
    """Return the part of `_Shard.origin` that all shards share."""
    options = {**asdict(judge.criteria), **stream.reading, "scores": figures}
    settings: dict[str, object] = {"--" + name.replace("_", "-"): value for name, value in options.items()}
    settings["model"] = [(one.stored.store.digest, one.order, str(one.smoother)) for one in judge.models]
    if judge.criteria.keep is not None:  # Then every file bears on every shard.
        settings["set of inputs"] = [_stamp(file.path) for file in stream.files]
    return {name: _digest(value) for name, value in settings.items()}


def _shard(file: File, folder: Path, name: Path, waiting: Path, settings: dict[str, str]) -> _Shard:
    origin = json.dumps(settings | {"input": _digest(_stamp(file.path))}, sort_keys=True)
    receipt = folder / _WORK_FOLDER / f"{_digest(name.parts)}.npz"
    return _Shard(file, folder / name, receipt, waiting / _digest([name.parts, origin]), origin)


def _take_stock(shards: list[_Shard], replace: bool) -> tuple[Tally, list[_Shard]]:
    """Return the tally of the shards that this job has finished, and the other shards."""
    total, unfinished = Tally(), []
    for shard in shards:
        origin, tally = _read_receipt(shard)
        if origin == shard.origin:
            total.counts += tally.counts
        elif shard.path.exists() and not replace:
            raise _in_the_way(shard, origin)
        else:
            unfinished.append(shard)
    if len(unfinished) < len(shards):
        log.info("%s of %s shards were finished earlier.", f"{len(shards) - len(unfinished):,}", f"{len(shards):,}")
    return total, unfinished


def _read_receipt(shard: _Shard) -> tuple[str | None, Tally]:
    """Return the origin and the tally of the file that is at a shard's path, if a filter wrote it.

    A receipt is written just before its shard appears, and holds the stamp of any file that the shard replaces. If
    that file is still there, the job stopped in between and the receipt does not count.
    """
    with suppress(OSError, BadZipFile), np.load(shard.receipt) as receipt:
        if receipt["replaces"] != _stamp(shard.path):
            return str(receipt["origin"]), Tally(receipt["counts"])
    return None, Tally()


def _in_the_way(shard: _Shard, origin: str | None) -> ModelError:
    """Return the error for a file that is where a shard must go. `origin` is from its receipt, if it has one."""
    problem = "exists"
    if origin:
        then, now = json.loads(origin), json.loads(shard.origin)
        changed = sorted(name for name in then | now if then.get(name) != now.get(name))
        problem = f"was made with a different {' and '.join(changed)}"
    return ModelError(f"{shard.path} {problem}. Use --replace to discard the old shards, or name another folder.")


def _judge_ahead(job: _Job, shards: list[_Shard], run: Mapper, split: bool) -> None:
    """Judge shards before writing them, and store their verdicts.

    To keep a share, that is needed for every shard. Otherwise it is done only for files that `split` into pieces.
    """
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
    """Store the verdicts on a file, or on one piece of it, at a path."""
    file, path = piece
    batches = batches_with_forms(job.reader.of_files([file]).open_each(), None)
    with created(path, replace=True) as stored:
        for _, _, verdicts in judged_now(batches, job.judge, job.mapper):
            stored.write(verdicts.tobytes())


def _cutoffs(shards: list[_Shard], share: float | None) -> dict[_Shard, Cutoff]:
    """Return each shard's cutoff. All have the same rank, but each may keep only the ties that earlier ones left."""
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
    """Write one shard and its receipt, from its stored verdicts if it has any. Return its tally and notes."""
    shard, cutoff = shard_and_cutoff
    stream = job.reader.of_files([shard.file])
    inputs = list(stream.open_each())
    if not inputs:  # It holds no text.
        return Tally(), stream.notes
    shard.path.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        output = stack.enter_context(Output(shard.path, True, job.figures))
        replaces = _stamp(shard.path) if shard.path.exists() else ""
        batches = batches_with_forms(inputs, output)
        if shard.verdicts.exists():
            judged = judged_earlier(batches, stack.enter_context(shard.verdicts.open("rb")), cutoff)
        else:
            judged = judged_now(batches, job.judge, job.mapper)
        tally = write_kept(judged, output)
        with created(shard.receipt, replace=True) as receipt:
            np.savez_compressed(receipt, origin=shard.origin, replaces=replaces, counts=tally.counts)
    return tally, stream.notes


def _stamp(path: Path | str) -> str:
    """Return what changes when a file does: its size and its time."""
    status = Path(path).stat()
    return f"{status.st_size} {status.st_mtime_ns}"


def _digest(value: object) -> str:
    return xxhash.xxh3_64_hexdigest(ascii(value).encode())

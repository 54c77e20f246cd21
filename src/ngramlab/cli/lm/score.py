"""`ngram score`."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, tee
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ngramlab.cli import inputs, options
from ngramlab.cli.reading import reading_options
from ngramlab.cli.results import Results, table_options
from ngramlab.errors import InputError, UsageError
from ngramlab.runtime import progress

if TYPE_CHECKING:
    from ngramlab.lm.model import LanguageModel
    from ngramlab.lm.query.scores import Score, Scores
    from ngramlab.lm.query.scoring import Scorer
    from ngramlab.runtime.cluster import Cluster
    from ngramlab.text.opened import Input
    from ngramlab.text.records import Batch, Reading, RecordStream

#: A table repeats each line's text, and writing it holds about this many copies of the line in memory.
_COPIES_IN_A_TABLE = 6


@click.command("score")
@click.argument("arguments", nargs=-1, metavar="[TEXT|FILE|-]...")
@options.model()
@inputs.text
@click.option("--file", "files", multiple=True, type=click.Path(path_type=Path), help="Score this file or folder.")
@click.option(
    "--by",
    type=click.Choice(["input", "line", "token"]),
    default="input",
    help="One result for each.  [default: input]",
)
@click.option("--adapt", is_flag=True, help="Learn from each input as it is read, starting afresh for the next.")
@options.query_order
@options.smoothing
@reading_options()
@options.memory
@options.temp_dir
@options.scheduler
@table_options("scores")
def score_command(
    arguments: tuple[str, ...],
    model_path: Path,
    texts: tuple[str, ...],
    files: tuple[Path, ...],
    by: str,
    adapt: bool,
    order: int | None,
    smoothing: str | None,
    reading: "Reading",
    memory: str | None,
    temp_dir: Path | None,
    scheduler: str | None,
    results: Results,
) -> None:
    """Give the probability and perplexity of text, files or standard input.

    --by line gives a result for each line, or for each row of a table. It answers a pipe's lines as they arrive.

    \b
    Examples:
      ngram score "The wind rose in the night."
      ngram score test.txt --json
      ngram score book.txt --adapt
      ngram score reviews.csv --by line -o scored.csv
      ngram score --by token "The wind rose in the soup."
    """
    from ngramlab.cli.lm.score_output import write_lines, write_scores, write_tokens
    from ngramlab.lm.model import LanguageModel
    from ngramlab.text.records import Record, RecordStream

    named = inputs.resolve(arguments, texts) if arguments or texts or not files else []
    items = [item if isinstance(item, Path) else Record("text", item) for item in (*named, *files)]
    model = LanguageModel.open(model_path, order=order, smoothing=smoothing, memory=memory, temp_dir=temp_dir)
    is_piped = any(isinstance(item, Path) and not (item.is_file() or item.is_dir()) for item in items)
    stream = RecordStream(
        items,
        judged=True,
        pretokenized=model.tokenizer.pretokenized,
        live=by == "line",
        all_columns=by == "line" and (bool(results.path) or not (results.as_json or results.for_reading or is_piped)),
        **reading,
    )
    if not stream.items:
        raise InputError("The folder holds no files. Name one that does.")
    if scheduler:
        _require_shareable(stream, by, adapt)
        from ngramlab.runtime.cluster import connect

        with connect(scheduler) as cluster:
            assert cluster
            cluster.require_visible([model_path, *stream.paths] if by == "input" else [model_path])
            if by == "line":
                write_lines(_lines_on_cluster(model, stream, cluster), results)
            else:
                write_scores(_inputs_on_cluster(model, adapt, stream, cluster), results)
    elif by == "token":
        scorer, split = _scorer(model, adapt), model.tokenizer.split
        scored = ((opened.name, scorer.score_tokens(opened.chunks(split))) for opened in stream.inputs())
        write_tokens(scored, model.tokenizer.separator, results, name_sources=len(stream.items) > 1)
    elif by == "line":
        lines = (_lines(_scorer(model, adapt), opened, results) for opened in stream.inputs())
        write_lines(chain.from_iterable(lines), results)
    else:
        with progress.task("Scoring", stream.stored_bytes) as advance:
            scores = _score_inputs(model, adapt, stream, advance)
        write_scores(scores, results)


def _scorer(model: "LanguageModel", adapt: bool) -> "Scorer":
    return model.adaptive_scorer if adapt else model.scorer


def _score_inputs(
    model: "LanguageModel", adapt: bool, stream: "RecordStream", advance: progress.Advance | None = None
) -> "list[Score]":
    scorer = _scorer(model, adapt)
    return [
        scorer.score_input(opened) if opened.file else scorer.score(opened.text())._replace(source=opened.name)
        for opened in stream.inputs(advance)
    ]


def _lines(scorer: "Scorer", opened: "Input", results: Results) -> "Iterator[tuple[Batch, Scores]]":
    """Return an input's batches with their scores."""
    from ngramlab.lm.query.scoring import require_room
    from ngramlab.runtime.threads import thread_map

    def fitting(batch: "Batch") -> "Batch":
        require_room(scorer.budget, batch.texts, 1 if results.as_json or results.for_reading else _COPIES_IN_A_TABLE)
        return batch

    batches, score = map(fitting, opened.batches()), scorer.lines_scorer()
    if opened.is_pipe or scorer.adapts:  # Threads read ahead, so they cannot answer a pipe that is waiting.
        return ((batch, score(batch.texts)) for batch in batches)
    if scorer.sweep_chars:
        return _in_sweeps(scorer, batches)
    return thread_map(lambda batch: (batch, score(batch.texts)), batches)


def _in_sweeps(scorer: "Scorer", batches: "Iterable[Batch]") -> "Iterator[tuple[Batch, Scores]]":
    """Score many batches at once, for a model that is over its budget."""
    batches = iter(batches)
    while sweep := list(_take_batches(scorer.sweep_chars, batches)):
        scores, done = scorer.score_batch([text for batch in sweep for text in batch.texts]), 0
        for batch in sweep:
            yield batch, scores[done : done + len(batch)]
            done += len(batch)


def _take_batches(chars: int, batches: "Iterator[Batch]") -> "Iterator[Batch]":
    """Yield the next batches, until they hold at least `chars` characters."""
    for batch in batches:
        yield batch
        chars -= sum(map(len, batch.texts)) + len(batch)
        if chars <= 0:
            return


def _require_shareable(stream: "RecordStream", by: str, adapt: bool) -> None:
    """Raise unless this job can be divided among a cluster's workers."""
    if by == "token" or (by == "input" and not stream.can_reread):
        raise UsageError("A cluster scores files whole, or any input by line. Leave out --scheduler, or use --by line.")
    if adapt and by == "line":
        raise UsageError("--adapt reads an input's lines in order, which a cluster cannot. Leave out --scheduler.")


def _lines_on_cluster(
    model: "LanguageModel", stream: "RecordStream", cluster: "Cluster"
) -> "Iterator[tuple[Batch, Scores]]":
    """Send each batch's texts to a worker, and pair the batches with their scores, in order."""
    batches, copies = tee(batch for opened in stream.inputs() for batch in opened.batches())
    scored = cluster.map(model.score_many, (batch.texts for batch in copies))
    return ((batch, scores) for scores, batch in zip(scored, batches, strict=True))


def _inputs_on_cluster(
    model: "LanguageModel", adapt: bool, stream: "RecordStream", cluster: "Cluster"
) -> "list[Score]":
    """Give each input to a worker, by its absolute path, since the worker may have been started elsewhere."""
    from ngramlab.text.folders import File

    parts = [
        stream.of_files([item._replace(path=str(Path(item.path).absolute())) if isinstance(item, File) else item])  # type: ignore[list-item]
        for item in stream.items
    ]
    scored = zip(stream.items, cluster.map(partial(_score_inputs, model, adapt), parts), strict=True)
    return [
        score._replace(source=item.path) if isinstance(item, File) else score for item, some in scored for score in some
    ]

"""`ngram score`."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from ngramlab import progress
from ngramlab.cli import options
from ngramlab.cli.output import cell, print_json, print_table, printable
from ngramlab.errors import InputError, UsageError

if TYPE_CHECKING:
    from ngramlab.lm.model import LanguageModel
    from ngramlab.lm.scores import Score, Scores, TokenScore
    from ngramlab.lm.scoring import Scorer

_FIGURES = ("tokens", "oov", "log10_prob", "perplexity", "bits_per_token", "bits_per_char")
#: From the least surprise in bits, the style of a token.
_HEAT: tuple[tuple[int, dict[str, Any]], ...] = (
    (16, {"fg": 166, "reverse": True}),
    (12, {"fg": 166, "bold": True}),
    (8, {"fg": 178}),
    (4, {}),
    (0, {"fg": 32}),
)


class Input(NamedTuple):
    """A literal text or a file, under the name that results give it."""

    source: str
    content: str | Path

    def chunks(self, encoding: str | None, advance: progress.Advance | None = None) -> Iterable[str]:
        from ngramlab.text.decoding import read_chunks, text_chunks

        if isinstance(self.content, Path):
            return read_chunks(self.content, encoding, advance)
        return text_chunks(self.content)


@click.command("score")
@click.argument("inputs", nargs=-1, metavar="[TEXT|FILE|-]...")
@options.model()
@click.option("--text", "texts", multiple=True, help="Score this as text, whatever it looks like.")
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
@options.encoding
@options.memory
@options.temp_dir
@options.scheduler
@options.as_json
def score_command(
    inputs: tuple[str, ...],
    model_path: Path,
    texts: tuple[str, ...],
    files: tuple[Path, ...],
    by: str,
    adapt: bool,
    order: int | None,
    smoothing: str | None,
    encoding: str | None,
    memory: str | None,
    temp_dir: Path | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Give the probability and perplexity of text, files or standard input.

    \b
    Examples:
      ngram score "The wind rose in the night."
      ngram score test.txt --json
      ngram score book.txt --adapt
      ngram score --by token "The wind rose in the soup."
    """
    from ngramlab.lm.cluster import connect
    from ngramlab.lm.model import LanguageModel
    from ngramlab.text.decoding import STDIN, stored_bytes
    from ngramlab.text.encoder import batched

    found = resolve_inputs(inputs, texts, files)
    model = LanguageModel.open(model_path, order=order, smoothing=smoothing, memory=memory, temp_dir=temp_dir)
    paths = [item.content for item in found if isinstance(item.content, Path)]
    if scheduler and (by == "token" or (by == "input" and STDIN in paths)):
        raise UsageError("A cluster scores files whole, or any input by line. Leave out --scheduler, or use --by line.")
    if scheduler and adapt and by == "line":
        raise UsageError("--adapt reads an input's lines in order, which a cluster cannot. Leave out --scheduler.")
    with connect(scheduler) as cluster:
        if cluster:
            cluster.require_visible([model_path, *paths] if by == "input" else [model_path])
        if by == "token":
            for item in found:
                tokens = _scorer(model, adapt).score_tokens(item.chunks(encoding))
                _print_tokens(item.source, tokens, model.tokenizer.separator, as_json)
        elif by == "line":
            mapper = partial(cluster.map, model.score_many) if cluster else None
            _print_lines(
                found,
                lambda lines: mapper(batched(lines, 1 << 22)) if mapper else _scorer(model, adapt).score_lines(lines),
                encoding,
                as_json,
            )
        elif cluster:
            absolute = [Input(name, item.resolve() if isinstance(item, Path) else item) for name, item in found]
            _print_scores(list(cluster.map(partial(_score_input, model, adapt, encoding, None), absolute)), as_json)
        else:
            with progress.task("Scoring", stored_bytes(paths)) as advance:
                scores = [_score_input(model, adapt, encoding, advance, item) for item in found]
            _print_scores(scores, as_json)


def _score_input(
    model: "LanguageModel", adapt: bool, encoding: str | None, advance: progress.Advance | None, item: Input
) -> "Score":
    return _scorer(model, adapt).score_stream(item.chunks(encoding, advance), item.source)


def _scorer(model: "LanguageModel", adapt: bool) -> "Scorer":
    return model.adaptive_scorer if adapt else model.scorer


def resolve_inputs(arguments: Iterable[str], texts: Iterable[str], files: Iterable[Path]) -> list[Input]:
    """Tell files from literal texts. With nothing named, the input is standard input."""
    from ngramlab.text.corpus import looks_like_path
    from ngramlab.text.decoding import STDIN, display_name
    from ngramlab.text.folders import list_files

    contents: list[str | Path] = []
    for argument in arguments:
        if argument == "-" or os.path.exists(argument):  # noqa: PTH110 (Path's test raises on a long sentence.)
            contents += list_files([Path(argument)])
        elif looks_like_path(argument):
            raise InputError(f"{argument} does not exist. Check the path, or use --text to take it as text.")
        else:
            contents.append(argument)
    contents += [*texts, *list_files(files)]
    if not (arguments or texts or files):
        if sys.stdin.isatty():
            raise click.UsageError("Give a text or a file, or pipe text in.")
        contents = [STDIN]
    if not contents:
        raise InputError("The folder holds no files. Name one that does.")
    return [Input(display_name(item) if isinstance(item, Path) else "text", item) for item in contents]


def _print_scores(scores: list["Score"], as_json: bool) -> None:
    for score in scores:
        if score.impossible:
            progress.log.warning("%s is impossible: the n-gram '%s' has the count 0.", score.source, score.impossible)
        if as_json:
            print_json(score.as_dict())
    if not as_json:
        print_table(
            ("source", *_FIGURES), [[getattr(score, name) for name in ("source", *_FIGURES)] for score in scores]
        )


def _print_lines(
    found: list[Input],
    score_batches: Callable[[Iterable[str]], Iterable["Scores"]],
    encoding: str | None,
    as_json: bool,
) -> None:
    """Print as the results come, so the columns have fixed widths."""
    from ngramlab.text.decoding import split_lines

    def row(cells: Iterable[str], source: str) -> str:
        return "  ".join([*(text.rjust(max(len(name), 7)) for text, name in zip(cells, _FIGURES, strict=True)), source])

    if not as_json:
        click.secho(row(_FIGURES, "source"), bold=True)
    for item in found:
        scores = chain.from_iterable(score_batches(split_lines(item.chunks(encoding))))
        for number, score in enumerate(scores, 1):
            if as_json:
                print_json(score.as_dict() | {"source": item.source, "line": number})
            else:
                print(row((cell(getattr(score, name)) for name in _FIGURES), f"{printable(item.source)}:{number}"))


def _print_tokens(source: str, tokens: Iterator["TokenScore"], separator: str, as_json: bool) -> None:
    if as_json:
        for token in tokens:
            print_json({"source": source, **token._asdict()})
    elif sys.stdout.isatty():
        for token in tokens:
            style = next((style for least, style in _HEAT if token.bits >= least), {})
            text = click.style(printable(token.token, keep="\n\t"), underline=token.oov, **style)
            click.echo(text + ("\n" if token.token == "</s>" else separator), nl=False)
        key = " ".join(click.style(f"{least}+", **style) for least, style in reversed(_HEAT))
        click.echo(f"{printable(source)}: surprise in bits {key}, {click.style('unknown', underline=True)}", err=True)
    else:
        print("token\tlog10_prob\tbits\toov")
        for token in tokens:
            print(f"{printable(token.token)}\t{token.log10_prob:.6g}\t{token.bits:.6g}\t{int(token.oov)}")

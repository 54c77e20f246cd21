"""`ngram score`."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from ngramlab.cli import inputs, options
from ngramlab.errors import InputError, UsageError
from ngramlab.runtime import progress

if TYPE_CHECKING:
    from ngramlab.lm.model import LanguageModel
    from ngramlab.lm.query.scores import Score
    from ngramlab.lm.query.scoring import Scorer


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
@options.encoding
@options.memory
@options.temp_dir
@options.scheduler
@options.as_json
def score_command(
    arguments: tuple[str, ...],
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
    from ngramlab.cli.lm.score_output import print_lines, print_scores, print_tokens
    from ngramlab.lm.model import LanguageModel
    from ngramlab.runtime.cluster import connect
    from ngramlab.text.decoding import STDIN, split_lines, stored_bytes
    from ngramlab.text.tokens.encoder import batched

    found = _inputs(arguments, texts, files)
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
                print_tokens(item.source, tokens, model.tokenizer.separator, as_json)
        elif by == "line":
            texts_of = ((item.source, split_lines(item.chunks(encoding))) for item in found)
            if cluster:
                scored = ((name, cluster.map(model.score_many, batched(lines, 1 << 22))) for name, lines in texts_of)
            else:
                scored = ((name, _scorer(model, adapt).score_lines(lines)) for name, lines in texts_of)
            print_lines(scored, as_json)
        elif cluster:
            absolute = [Input(name, item.resolve() if isinstance(item, Path) else item) for name, item in found]
            print_scores(list(cluster.map(partial(_score_input, model, adapt, encoding, None), absolute)), as_json)
        else:
            with progress.task("Scoring", stored_bytes(paths)) as advance:
                scores = [_score_input(model, adapt, encoding, advance, item) for item in found]
            print_scores(scores, as_json)


def _score_input(
    model: "LanguageModel", adapt: bool, encoding: str | None, advance: progress.Advance | None, item: Input
) -> "Score":
    return _scorer(model, adapt).score_stream(item.chunks(encoding, advance), item.source)


def _scorer(model: "LanguageModel", adapt: bool) -> "Scorer":
    return model.adaptive_scorer if adapt else model.scorer


def _inputs(arguments: tuple[str, ...], texts: tuple[str, ...], files: tuple[Path, ...]) -> list[Input]:
    """Return an input for each text, and for each file that is named or lies in a named folder."""
    from ngramlab.text.decoding import display_name
    from ngramlab.text.folders import list_files

    found, named = [], inputs.resolve(arguments, texts) if arguments or texts or not files else []
    for item in (*named, *files):
        if isinstance(item, Path):
            found += [Input(display_name(path), path) for path in list_files([item])]
        else:
            found.append(Input("text", item))
    if not found:
        raise InputError("The folder holds no files. Name one that does.")
    return found

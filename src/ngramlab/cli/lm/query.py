"""`ngram sample`, `next` and `counts`."""

import sys
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ngramlab.cli import options
from ngramlab.cli.output import print_json, print_table, printable
from ngramlab.cli.reading import reading_options
from ngramlab.cli.results import Results, table_options
from ngramlab.errors import UsageError

if TYPE_CHECKING:
    from ngramlab.text.reading import Reading

_ROWS_AT_ONCE = 1 << 16


@click.command("sample")
@click.argument("prompt", default="")
@options.model()
@click.option("-n", "--count", type=click.IntRange(min=0), default=1, metavar="N", help="How many samples.")
@click.option(
    "--order", type=int, metavar="N", help="Higher is closer to the corpus.  [default: 3 words, 6 characters]"
)
@click.option("--smoothed", is_flag=True, help="Draw from exactly the distribution that score uses, less <unk>.")
@click.option("--plain", is_flag=True, help="Take each walk of the chain as it comes, copies included.")
@options.smoothing
@click.option("--temperature", type=float, default=1.0, metavar="T", help="Below 1 is safer, and above 1 wilder.")
@click.option("--top-k", type=int, metavar="K", help="Draw from the K likeliest tokens only.")
@click.option("--top-p", type=float, default=1.0, metavar="P", help="Draw from the likeliest tokens that hold P.")
@click.option("--min-tokens", type=int, metavar="N", help="Generate at least N tokens.")
@click.option("--max-tokens", type=int, metavar="N", help="Generate at most N tokens.")
@click.option("--max-chars", type=int, metavar="N", help="Fit each sample, prompt included, within N characters.")
@click.option("--max-copy", type=int, metavar="K", help="Never copy more than K tokens in a row from the corpus.")
@options.seed(None)
@options.memory
@options.as_json
def sample_command(
    prompt: str, model_path: Path, count: int, smoothing: str | None, memory: str | None, as_json: bool, **settings: Any
) -> None:
    """Generate text, a sentence a line, going on from PROMPT if there is one.

    \b
    Examples:
      ngram sample --count 5
      ngram sample "The sea" --max-copy 6
      ngram sample --max-chars 280
    """
    from ngramlab.lm.model import LanguageModel

    settings["smoothed"] |= smoothing is not None
    for text in LanguageModel.open(model_path, smoothing=smoothing, memory=memory).samples(count, prompt, **settings):
        if as_json:
            print_json({"text": text})
        else:
            sys.stdout.write(printable(text, keep="\n\t") + "\n")


@click.command("next")
@click.argument("context", default="")
@options.model()
@click.option("--top", type=click.IntRange(min=0), default=10, metavar="N", help="How many; 0 for all.  [default: 10]")
@click.option("--complete", is_flag=True, help="The last word is partly typed: list the ways to finish it.")
@click.option("--followed-by", metavar="TEXT", help="Rank tokens for the gap between CONTEXT and TEXT.")
@click.option("--adapt", is_flag=True, help="Learn from all of CONTEXT, not only its last few tokens.")
@click.option("--file", type=options.INPUT, help="Text that comes before CONTEXT, or - for standard input.")
@reading_options()
@options.query_order
@options.smoothing
@table_options("predictions")
def next_command(
    context: str,
    model_path: Path,
    file: Path | None,
    reading: "Reading",
    order: int | None,
    smoothing: str | None,
    results: Results,
    **settings: Any,
) -> None:
    """Predict the token after CONTEXT, which begins a sentence.

    \b
    Examples:
      ngram next "I do not" --top 5
      ngram next "I do not kn" --complete
      ngram next "I do not" --followed-by "it."
      ngram next --file draft.txt "She said to" --adapt
    """
    from ngramlab.lm.model import LanguageModel

    if reading and not file:
        option = next(iter(reading)).replace("_", "-")
        raise UsageError(f"--{option} concerns the text that --file names. Give --file, or leave it out.")
    model = LanguageModel.open(model_path, order=order, smoothing=smoothing)
    if file:
        from ngramlab.text.records import RecordStream

        stream = RecordStream([file], passages=True, pretokenized=model.tokenizer.pretokenized, **reading)
        before = "\n".join(record.text for record in stream.records())
        needs_space = context and before and not before[-1].isspace()
        context = f"{before} {context}" if needs_space else before + context
    predictions = model.next(context, **settings)
    _write(results, "token", "probability", predictions)


@click.command("counts")
@click.argument("ngram", required=False)
@options.model()
@click.option("--order", type=click.IntRange(min=1), metavar="N", help="List n-grams of this length.  [default: 1]")
@click.option("--top", type=click.IntRange(min=0), default=20, metavar="N", help="How many; 0 for all.  [default: 20]")
@table_options("counts")
def counts_command(ngram: str | None, model_path: Path, order: int | None, top: int, results: Results) -> None:
    """List the commonest n-grams, or give the count of NGRAM.

    With NGRAM and a higher --order, list the n-grams that begin with it. <s> and </s> are a sentence's edges.

    \b
    Examples:
      ngram counts --order 3 --top 10
      ngram counts "of the"
      ngram counts "<s> I" --order 3
    """
    from ngramlab.lm.model import LanguageModel
    from ngramlab.lm.query.counts import GramCount

    ngram = ngram or None
    counts: Iterable[GramCount] = LanguageModel.open(model_path).counts(ngram, order=order, top=top)
    if ngram is not None and order is None:
        counts = list(counts) or [GramCount(ngram, 0)]
    _write(results, "ngram", "count", counts)


def _write(results: Results, text_name: str, figure_name: str, rows: Iterable[tuple[str, float]]) -> None:
    """Write a table of texts and figures. On a terminal, spaces that would be invisible are shown."""
    if results.for_reading:
        shown = [(text if text == text.strip() else text.replace(" ", "␣"), figure) for text, figure in rows]
        print_table((text_name, figure_name), shown)
        return
    rows = iter(rows)
    while True:
        some = list(islice(rows, _ROWS_AT_ONCE))
        results.write({text_name: [text for text, _ in some], figure_name: [figure for _, figure in some]})
        if len(some) < _ROWS_AT_ONCE:
            return

"""`ngram sample`, `next` and `counts`."""

import sys
from pathlib import Path
from typing import Any

import click

from ngramlab.cli import options
from ngramlab.cli.output import print_json, print_table, printable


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
@click.option("--max-copy", type=int, metavar="K", help="Never copy more than K tokens in a row from the corpus.")
@options.seed(None)
@options.as_json
def sample_command(
    prompt: str, model_path: Path, count: int, smoothing: str | None, as_json: bool, **settings: Any
) -> None:
    """Generate text, a sentence a line, going on from PROMPT if there is one.

    \b
    Examples:
      ngram sample --count 5
      ngram sample "The sea" --max-copy 6
    """
    from ngramlab.lm.model import LanguageModel

    settings["smoothed"] |= smoothing is not None
    for text in LanguageModel.open(model_path, smoothing=smoothing).samples(count, prompt, **settings):
        if as_json:
            print_json({"text": text})
        else:
            sys.stdout.write(printable(text, keep="\n\t") + "\n")


@click.command("next")
@click.argument("context", default="")
@options.model()
@click.option("--top", type=click.IntRange(min=0), default=10, metavar="N", help="How many; 0 for all.  [default: 10]")
@click.option("--complete", is_flag=True, help="The last word is partly typed: list the ways to finish it.")
@click.option("--adapt", is_flag=True, help="Learn from all of CONTEXT, not only its last few tokens.")
@click.option("--file", type=options.FILE, help="Text that comes before CONTEXT, or - for standard input.")
@options.encoding
@options.query_order
@options.smoothing
@options.as_json
def next_command(
    context: str,
    model_path: Path,
    file: Path | None,
    encoding: str | None,
    order: int | None,
    smoothing: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Predict the token after CONTEXT, which begins a sentence.

    \b
    Examples:
      ngram next "I do not" --top 5
      ngram next "I do not kn" --complete
      ngram next --file draft.txt "She said to" --adapt
    """
    from ngramlab.lm.model import LanguageModel
    from ngramlab.text.decoding import read_text

    before = read_text(file, encoding) if file else ""
    context = before + " " * bool(context and before[-1:].strip()) + context
    predictions = LanguageModel.open(model_path, order=order, smoothing=smoothing).next(context, **settings)
    _print_records(("token", "probability"), predictions, as_json)


@click.command("counts")
@click.argument("ngram", required=False)
@options.model()
@click.option("--order", type=click.IntRange(min=1), metavar="N", help="List n-grams of this length.  [default: 1]")
@click.option("--top", type=click.IntRange(min=0), default=20, metavar="N", help="How many; 0 for all.  [default: 20]")
@options.as_json
def counts_command(ngram: str | None, model_path: Path, order: int | None, top: int, as_json: bool) -> None:
    """List the commonest n-grams, or give the count of NGRAM.

    With NGRAM and a higher --order, list the n-grams that begin with it. <s> and </s> are a sentence's edges.

    \b
    Examples:
      ngram counts --order 3 --top 10
      ngram counts "of the"
      ngram counts "<s> I" --order 3
    """
    from ngramlab.lm.model import LanguageModel
    from ngramlab.lm.query.inspection import GramCount

    ngram = ngram or None
    counts: Any = LanguageModel.open(model_path).counts(ngram, order=order, top=top)
    if ngram is not None and order is None:
        counts = list(counts) or [GramCount(ngram, 0)]
    _print_records(("ngram", "count"), counts, as_json)


def _print_records(headers: tuple[str, str], records: Any, as_json: bool) -> None:
    if as_json:
        for record in records:
            print_json(record)
    else:
        print_table(headers, ((text.replace(" ", "␣") if text != text.strip() else text, n) for text, n in records))

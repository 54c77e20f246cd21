"""The commands of `ngram authors` that take questioned texts: compare, attribute, verify and segment."""

from itertools import chain, islice
from pathlib import Path
from typing import Any

import click

from ngramlab.cli import document_options, inputs, options

stored_model = options.model("authors.db")
unlisted = click.option(
    "--unlisted",
    type=click.FloatRange(0, 0.999),
    default=0.1,
    metavar="P",
    help="The prior probability that no candidate wrote a text; 0 rules it out.  [default: 0.1]",
)
_details = click.option("--details", is_flag=True, help="Show the tables even for more than three texts.")


@click.command()
@click.argument("arguments", nargs=-1, metavar="QUESTIONED...")
@click.option("--with", "candidates", multiple=True, required=True, type=options.INPUT, help="A candidate.")
@inputs.text
@options.unit()
@click.option("--order", type=int, metavar="N", help="The longest n-gram.  [default: 2 words, 4 characters]")
@options.alphabet
@options.lowercase
@options.seed()
@options.encoding
@options.strip_gutenberg
@_details
@options.html
@options.as_json
def compare(
    arguments: tuple[str, ...],
    candidates: tuple[Path, ...],
    texts: tuple[str, ...],
    details: bool,
    html: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Compare texts with candidates by likelihood, with no stored model.

    Give --with once for each candidate: a file or a folder of their writing.

    \b
    Examples:
      ngram authors compare disputed/ --with hamilton/ --with madison/
      ngram authors compare romeo.txt --with macbeth.txt --with kafka.txt --alphabet a-z --order 2
    """
    from ngramlab.authorship.questions import compare as comparison
    from ngramlab.cli.authors.printing import show

    show(comparison.compare(_questioned(arguments, texts), candidates, **settings), None, html, as_json, details)


@click.command()
@document_options.arguments
@stored_model
@inputs.text
@click.option(
    "--top", type=click.IntRange(min=0), default=5, metavar="N", help="Authors to list; 0 is all.  [default: 5]"
)
@unlisted
@document_options.reading
@options.strip_gutenberg
@_details
@options.html
@options.as_json
def attribute(
    arguments: tuple[str, ...],
    model_path: Path,
    texts: tuple[str, ...],
    reading: dict[str, Any],
    details: bool,
    html: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Say who wrote each text, how probably, and why.

    INPUT is a file, a folder of files, a table with a text a row, a text in quotes, or - for standard input.

    \b
    Examples:
      ngram authors attribute letter.txt
      ngram authors attribute disputed/ --html verdict.html
    """
    from ngramlab.authorship.model import AuthorModel
    from ngramlab.authorship.works import stream_questioned
    from ngramlab.cli.authors.printing import DETAILED, show

    model = AuthorModel.open(model_path)
    documents = stream_questioned(_questioned(arguments, texts), **reading)
    first = list(islice(documents, DETAILED + 1))
    explain = bool(details or html or as_json or len(first) <= DETAILED)  # A line a text has no room for evidence.
    show(model.attribute_many(chain(first, documents), explain=explain, **settings), model, html, as_json, details)


@click.command()
@document_options.arguments
@stored_model
@inputs.text
@click.option("--author", "authors", multiple=True, metavar="NAME", help="The claimed author.  [default: each in turn]")
@document_options.reading
@options.strip_gutenberg
@options.html
@options.as_json
def verify(
    arguments: tuple[str, ...],
    model_path: Path,
    texts: tuple[str, ...],
    authors: tuple[str, ...],
    reading: dict[str, Any],
    html: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Weigh whether one author wrote a text.

    The model's other authors stand for everyone else, so train with many, of the same period and genre.

    \b
    Example:
      ngram authors verify letter.txt --author Austen
    """
    from ngramlab.authorship.model import AuthorModel
    from ngramlab.cli.authors.printing import show

    model = AuthorModel.open(model_path)
    show(model.verify_many(_questioned(arguments, texts), authors or None, **settings, **reading), model, html, as_json)


@click.command()
@click.argument("arguments", nargs=-1, metavar="[INPUT]")
@stored_model
@inputs.text
@click.option("--author", "authors", multiple=True, metavar="NAME", help="One of the possible authors.  [default: all]")
@click.option(
    "--run-words", type=float, default=400, metavar="N", help="The expected length of a part.  [default: 400]"
)
@options.encoding
@options.strip_gutenberg
@options.plot
@options.html
@options.as_json
def segment(
    arguments: tuple[str, ...],
    model_path: Path,
    texts: tuple[str, ...],
    authors: tuple[str, ...],
    plot: Path | None,
    html: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Say who wrote which part of a text.

    \b
    Example:
      ngram authors segment play.txt --author Fletcher --author Shakespeare --plot parts.png
    """
    from ngramlab.authorship.model import AuthorModel
    from ngramlab.cli.authors.printing import show

    model = AuthorModel.open(model_path)
    result = model.segment(_questioned(arguments, texts), authors or None, **settings)
    if plot:
        from ngramlab.report.segment_plot import plot_segments

        plot_segments(result, plot)
    show([result], model, html, as_json)


def _questioned(arguments: tuple[str, ...], texts: tuple[str, ...]) -> list[Any]:
    """Return a path or a document for each argument."""
    from ngramlab.text.documents import Document

    found = enumerate(inputs.resolve(arguments, texts, passages=True), 1)
    return [item if isinstance(item, Path) else Document(f"text {k}", None, item) for k, item in found]

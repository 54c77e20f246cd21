"""`ngram authors`: compare, train, attribute, verify, segment and evaluate."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from ngramlab.cli import document_options, options
from ngramlab.cli.info import print_authors
from ngramlab.cli.output import print_json
from ngramlab.errors import UsageError

_model = options.model("authors.db")
_inputs = click.argument("inputs", nargs=-1, metavar="[INPUT]...")
_text = click.option("--text", "texts", multiple=True, help="A text, in place of a file.")
_details = click.option("--details", is_flag=True, help="Show the tables even for more than three texts.")
_method = click.option(
    "--method",
    type=click.Choice(["combined", "svm", "likelihood", "cosine-delta", "delta"]),
    help="How to decide.  [default: combined]",
)
_mask = click.option("--mask", is_flag=True, help="Hide content words, to tell style from topic.")
_work_column = click.option("--work-column", metavar="NAME", help="Rows with one value here are parts of one work.")
_unlisted = click.option(
    "--unlisted",
    type=click.FloatRange(0, 0.999),
    default=0.1,
    metavar="P",
    help="The prior probability that no candidate wrote a text; 0 rules it out.  [default: 0.1]",
)


@click.group("authors")
def authors_command() -> None:
    """Find out who wrote a text.

    \b
    Examples:
      ngram authors compare letter.txt --with austen.txt --with bronte.txt
      ngram authors train known/
      ngram authors attribute letter.txt --html verdict.html
    """


@authors_command.command()
@click.argument("inputs", nargs=-1, metavar="QUESTIONED...")
@click.option("--with", "candidates", multiple=True, required=True, type=document_options.PATH, help="A candidate.")
@_text
@click.option("--unit", type=click.Choice(["word", "char"]), help="What a token is.  [default: word]")
@click.option("--order", type=int, metavar="N", help="The longest n-gram.  [default: 2 words, 4 characters]")
@click.option("--alphabet", metavar="SET", help="Keep only these characters, such as a-z, and spaces.")
@click.option("--lowercase/--keep-case", default=True, help="Whether to ignore case.  [default: lowercase]")
@options.seed()
@options.encoding
@options.strip_gutenberg
@_details
@options.html
@options.as_json
def compare(
    inputs: tuple[str, ...],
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
    from ngramlab.authorship import comparison
    from ngramlab.cli.authors_output import show

    show(comparison.compare(_questioned(inputs, texts), candidates, **settings), None, html, as_json, details)


@authors_command.command()
@document_options.docs
@_model
@_method
@_mask
@_work_column
@document_options.reading
@options.strip_gutenberg
@options.replace
@options.as_json
def train(
    docs: tuple[Path, ...],
    model_path: Path,
    method: str | None,
    reading: dict[str, Any],
    as_json: bool,
    **settings: Any,
) -> None:
    """Learn from works of known authorship.

    DOCS is a folder with a subfolder an author, files named Author_Title.txt, or a table. Give each author two works
    or more. Files in a folder below an author's, such as chapters, are one work.

    \b
    Examples:
      ngram authors train known/
      ngram authors train letters.csv --label-column writer --mask
    """
    from ngramlab.authorship.model import AuthorModel

    info = AuthorModel.train(list(docs), model_path, method=method or "combined", **settings, **reading).info()
    print_authors(model_path, info, as_json)


@authors_command.command()
@_inputs
@_model
@_text
@click.option(
    "--top", type=click.IntRange(min=0), default=5, metavar="N", help="Authors to list; 0 is all.  [default: 5]"
)
@_unlisted
@document_options.reading
@options.strip_gutenberg
@_details
@options.html
@options.as_json
def attribute(
    inputs: tuple[str, ...],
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
    from ngramlab.cli.authors_output import show

    model = AuthorModel.open(model_path)
    show(model.attribute_many(_questioned(inputs, texts), **settings, **reading), model, html, as_json, details)


@authors_command.command()
@_inputs
@_model
@_text
@click.option("--author", "authors", multiple=True, metavar="NAME", help="The claimed author.  [default: each in turn]")
@document_options.reading
@options.strip_gutenberg
@options.html
@options.as_json
def verify(
    inputs: tuple[str, ...],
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
    from ngramlab.cli.authors_output import show

    model = AuthorModel.open(model_path)
    show(
        model.verify_many(_questioned(inputs, texts), authors or None, **settings, **reading),
        model,
        html,
        as_json,
        False,
    )


@authors_command.command()
@click.argument("inputs", nargs=-1, metavar="[INPUT]")
@_model
@_text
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
    inputs: tuple[str, ...],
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
    from ngramlab.cli.authors_output import show
    from ngramlab.report import author_page

    model = AuthorModel.open(model_path)
    result = model.segment(_questioned(inputs, texts), authors or None, **settings)
    if plot:
        author_page.plot_segments(result, plot)
    if html:
        author_page.write_findings(html, [result], model)
    records = [{"source": result.source} | vars(part) for part in result.segments]
    show(records if as_json else [result], model, None, as_json, True)


@authors_command.command()
@document_options.docs
@_model
@click.option("--folds", type=int, metavar="K", help="Cross-validate instead of using a model; 0 is a fold a work.")
@_method
@_mask
@_work_column
@_unlisted
@options.seed()
@document_options.reading
@options.strip_gutenberg
@options.plot
@options.as_json
def evaluate(
    docs: tuple[Path, ...],
    model_path: Path,
    folds: int | None,
    unlisted: float,
    seed: int,
    reading: dict[str, Any],
    plot: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Test a model on other known works, or a method by holding out whole works.

    \b
    Examples:
      ngram authors evaluate test/ --plot confusion.png
      ngram authors evaluate known/ --folds 5 --method delta
    """
    from ngramlab.authorship.model import AuthorModel
    from ngramlab.cli.authors_output import print_evaluation

    reading["strip_gutenberg"] = settings.pop("strip_gutenberg")
    given = {name: value for name, value in settings.items() if value}
    if folds is not None:
        result = AuthorModel.cross_validate(list(docs), folds, unlisted=unlisted, seed=seed, **given, **reading)
    elif given:
        raise UsageError(f"--{next(iter(given)).replace('_', '-')} is for training. Give --folds too, or leave it out.")
    else:
        result = AuthorModel.open(model_path).evaluate(list(docs), unlisted=unlisted, **reading)
    if plot:
        from ngramlab.report.documents import draw_confusion

        draw_confusion(result, plot)
    (print_json if as_json else print_evaluation)(result)


def _questioned(inputs: tuple[str, ...], texts: tuple[str, ...]) -> list[Any]:
    """Return a path or a document for each argument. A mistyped path must never be judged as a text."""
    from ngramlab.text.corpus import looks_like_path
    from ngramlab.text.documents import Document

    def is_path(argument: str) -> bool:
        words = argument.split()
        return os.path.lexists(argument) or len(words) == 1 or (len(words) < 12 and looks_like_path("".join(words)))

    if not inputs and not texts and sys.stdin.isatty():
        raise click.UsageError("Name the questioned files, or pipe a text in.")
    items = [Path(argument) if is_path(argument) else argument for argument in inputs or ["-"] * (not texts)]
    return [Document(f"text {k}", None, x) if isinstance(x, str) else x for k, x in enumerate([*items, *texts], 1)]

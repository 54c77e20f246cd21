"""The commands of `ngram authors` that take questioned texts: compare, attribute, verify and segment."""

from collections.abc import Iterable
from itertools import chain, islice, tee
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ngramlab.authorship.settings import COMPARE_ORDERS, RUN_WORDS
from ngramlab.cli import inputs, options, token_options
from ngramlab.cli.authors import shared
from ngramlab.cli.path_lists import WithPathLists
from ngramlab.cli.results import Results, table_options
from ngramlab.errors import UsageError
from ngramlab.text.reading import Reading

if TYPE_CHECKING:
    from ngramlab.authorship.model import AuthorModel
    from ngramlab.text.records import Record

_arguments = click.argument("arguments", nargs=-1, metavar="[INPUT]...")
_details = click.option("--details", is_flag=True, help="Show the tables even for more than three texts.")


@click.command(cls=WithPathLists)
@click.argument("arguments", nargs=-1, metavar="QUESTIONED...")
@click.option("--with", "candidates", multiple=True, required=True, type=options.INPUT, help="A candidate.")
@inputs.text
@token_options.unit()
@click.option(
    "--order",
    type=int,
    metavar="N",
    help=f"The longest n-gram.  [default: {COMPARE_ORDERS['word']} words, {COMPARE_ORDERS['char']} characters]",
)
@token_options.alphabet
@token_options.lowercase
@options.seed()
@shared.reading()
@_details
@options.html
@table_options("comparisons")
def compare(
    arguments: tuple[str, ...],
    candidates: tuple[Path, ...],
    texts: tuple[str, ...],
    reading: Reading,
    details: bool,
    html: Path | None,
    results: Results,
    **settings: Any,
) -> None:
    """Rank candidates by how well their wording predicts a text, with no stored model.

    Give --with once for each candidate: a file or a folder of their writing. One is always closest; to test whether
    any of them wrote the text, use train and attribute.

    \b
    Examples:
      ngram authors compare disputed/ --with hamilton/ --with madison/
      ngram authors compare romeo.txt --with macbeth.txt --with kafka.txt --alphabet a-z --order 2
    """
    from ngramlab.authorship.questions import compare as comparison
    from ngramlab.cli.authors.printing import show

    _refuse_unseen_details(results)
    questioned = _questioned(arguments, texts)
    _refuse_unused_reading([*questioned, *candidates], reading)
    found = comparison.compare(questioned, candidates, **settings, **reading)
    _write_page(html, found, None, {"candidates": [path.name for path in candidates]} | settings | dict(reading))
    show(found, results, details)


@click.command()
@_arguments
@shared.stored_model
@inputs.text
@click.option(
    "--top", type=click.IntRange(min=0), default=5, metavar="N", help="Authors to list; 0 is all.  [default: 5]"
)
@shared.unlisted
@shared.reading(lines=True)
@_details
@options.plot
@options.html
@table_options("attributions")
def attribute(
    arguments: tuple[str, ...],
    model_path: Path,
    texts: tuple[str, ...],
    top: int,
    unlisted: float | None,
    reading: Reading,
    details: bool,
    plot: Path | None,
    html: Path | None,
    results: Results,
) -> None:
    """Say which candidate is closest to each text, whether that is close enough, and why.

    INPUT is a file, a folder of files, a table with a text a row, a text in quotes, or - for standard input.

    \b
    Examples:
      ngram authors attribute letter.txt
      ngram authors attribute disputed/ --html verdict.html --plot among.pdf
    """
    from ngramlab.authorship.model import AuthorModel
    from ngramlab.authorship.reading import questioned_records
    from ngramlab.cli.authors.printing import DETAILED, show

    _refuse_unseen_details(results)
    model = AuthorModel.open(model_path)
    records = questioned_records(_questioned(arguments, texts), reading, fields=not results.as_json)
    first = list(islice(records, DETAILED + 1))
    to_judge, to_show = tee(chain(first, records))
    # Many texts get one line each, which has no room for evidence, so none is computed.
    explain = bool(details or html or results.as_json or len(first) <= DETAILED)
    answers: Iterable[Any] = model.attribute_records(to_judge, top=top, unlisted=unlisted, explain=explain)
    if plot or html:
        answers = list(answers)
        if plot:
            from ngramlab.report.authors.attribution_plot import plot_attributions

            plot_attributions(answers, model, plot)
        _write_page(html, answers, model, dict(reading))
    show(answers, results, details, to_show)


@click.command(cls=WithPathLists)
@_arguments
@shared.stored_model
@inputs.text
@click.option("--author", "authors", multiple=True, metavar="NAME", help="The claimed author.  [default: each in turn]")
@click.option(
    "--known",
    multiple=True,
    type=options.INPUT,
    metavar="PATH",
    help="The claimed author's writing, in place of a model.",
)
@shared.background
@shared.reading(lines=True)
@options.html
@table_options("verifications")
def verify(
    arguments: tuple[str, ...],
    model_path: Path,
    texts: tuple[str, ...],
    authors: tuple[str, ...],
    known: tuple[Path, ...],
    background: tuple[Path, ...],
    reading: Reading,
    html: Path | None,
    results: Results,
) -> None:
    """Weigh whether one author wrote a text.

    Give --known, which may be one document, and a --background of other writers. Or use a stored model, whose other
    writers then stand for everyone else.

    \b
    Examples:
      ngram authors verify letter.txt --known austen/ --background others/
      ngram authors verify letter.txt --author Austen
    """
    from ngramlab.authorship.model import AuthorModel, default_name
    from ngramlab.authorship.reading import questioned_records
    from ngramlab.cli.authors.printing import show

    if not known:
        shared.refuse_given(["background"], "goes with --known. A stored model gets its background from train.")
    else:
        shared.refuse_given(["model_path"], "is not used with --known. Leave one of them out.")
        if len(authors) > 1:
            raise UsageError("The --known texts are by one author. Give --author once, or leave it out.")
    questioned = _questioned(arguments, texts)
    if known:
        _refuse_unused_reading([*questioned, *known, *background], reading)
    name = authors[0] if authors else default_name(known)

    to_judge, to_show = tee(questioned_records(questioned, reading, fields=not results.as_json, shared=bool(known)))
    answers: Iterable[Any]
    if known and not background:
        model, answers = None, AuthorModel.verify_against(list(to_judge), list(known), author=name, **reading)
    else:
        if known:
            model = AuthorModel.train({name: list(known)}, background=list(background), **reading)
        else:
            model = AuthorModel.open(model_path)
        answers = model.verify_records(to_judge, authors or None)
    if html:
        answers = list(answers)
        _write_page(html, answers, model, dict(reading))
    show(answers, results, records=to_show)


@click.command()
@click.argument("arguments", nargs=-1, metavar="[INPUT]")
@shared.stored_model
@inputs.text
@click.option("--author", "authors", multiple=True, metavar="NAME", help="One of the possible authors.  [default: all]")
@click.option(
    "--run-words", type=float, default=RUN_WORDS, show_default=True, metavar="N", help="The expected length of a part."
)
@shared.reading()
@options.plot
@options.html
@table_options("segments")
def segment(
    arguments: tuple[str, ...],
    model_path: Path,
    texts: tuple[str, ...],
    authors: tuple[str, ...],
    run_words: float,
    reading: Reading,
    plot: Path | None,
    html: Path | None,
    results: Results,
) -> None:
    """Say who wrote which part of a text.

    \b
    Example:
      ngram authors segment play.txt --author Fletcher --author Shakespeare --plot parts.png
    """
    from ngramlab.authorship.model import AuthorModel
    from ngramlab.cli.authors.printing import show_segmentation

    model = AuthorModel.open(model_path)
    result = model.segment(_questioned(arguments, texts), authors or None, run_words=run_words, **reading)
    if plot:
        from ngramlab.report.authors.segment_plot import plot_segments

        plot_segments(result, plot)
    _write_page(html, [result], model, dict(reading))
    show_segmentation(result, results)


def _questioned(arguments: tuple[str, ...], texts: tuple[str, ...]) -> "list[Path | Record]":
    """Return a path or a record for each argument."""
    from ngramlab.text.records import Record

    found = enumerate(inputs.resolve(arguments, texts, passages=True), 1)
    return [item if isinstance(item, Path) else Record(f"text {number}", item) for number, item in found]


def _refuse_unused_reading(sources: "list[Path | Record]", reading: Reading) -> None:
    from ngramlab.authorship.reading import refuse_unused_settings

    refuse_unused_settings([source for source in sources if isinstance(source, Path)], reading)


def _refuse_unseen_details(results: Results) -> None:
    """Refuse --details together with --json, where it would change nothing."""
    if results.as_json:
        shared.refuse_given(["details"], "is for reading, and --json has every detail already. Leave it out.")


def _write_page(path: Path | None, answers: list[Any], model: "AuthorModel | None", settings: dict[str, Any]) -> None:
    """Write the HTML page, if a path was given for one."""
    if path:
        from ngramlab.report.author_page import write_findings

        write_findings(path, answers, model, settings)

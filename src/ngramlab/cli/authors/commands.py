"""`ngram authors`, and its commands that take known works: train and evaluate."""

from pathlib import Path

import click

from ngramlab.authorship.settings import DEFAULT_METHOD, METHODS
from ngramlab.cli import evaluating, options
from ngramlab.cli.authors import questions, shared
from ngramlab.cli.authors.tree import tree
from ngramlab.cli.path_lists import WithPathLists
from ngramlab.cli.results import Results, table_options
from ngramlab.errors import UsageError
from ngramlab.text.reading import Reading

_method = click.option(
    "--method", type=click.Choice(list(METHODS)), default=DEFAULT_METHOD, show_default=True, help="How to decide."
)
_mask = click.option("--mask", is_flag=True, help="Hide content words, to tell style from topic.")
_work_column = click.option("--work-column", metavar="NAME", help="Rows with one value here are parts of one work.")


@click.group("authors")
def authors_command() -> None:
    """Find out who wrote a text.

    \b
    Examples:
      ngram authors tree known/ --plot tree.pdf
      ngram authors train known/ --background others/
      ngram authors attribute letter.txt --html verdict.html
    """


@authors_command.command(cls=WithPathLists)
@shared.docs
@shared.stored_model
@shared.background
@_method
@_mask
@_work_column
@shared.reading(labels=True, lines=True)
@options.replace
@options.as_json
def train(
    docs: tuple[Path, ...],
    model_path: Path,
    background: tuple[Path, ...],
    method: str,
    mask: bool,
    work_column: str | None,
    reading: Reading,
    replace: bool,
    as_json: bool,
) -> None:
    """Learn from works of known authorship.

    DOCS is a folder with a subfolder an author, files named Author_Title.txt, or a table. Give each author two works
    or more. Files in a folder below an author's, such as chapters, are one work.

    \b
    Examples:
      ngram authors train known/ --background others/
      ngram authors train letters.csv --label-column writer --mask
    """
    from ngramlab.authorship.model import AuthorModel
    from ngramlab.cli.authors.printing import print_authors

    model = AuthorModel.train(
        list(docs),
        model_path,
        work_column=work_column,
        background=list(background) or None,
        method=method,
        mask=mask,
        replace=replace,
        **reading,
    )
    print_authors(model_path, model.info(), as_json)


@authors_command.command(cls=WithPathLists)
@shared.docs
@shared.stored_model
@evaluating.folds
@click.option("--leave-one-out", is_flag=True, help="Cross-validate with a fold for each work.")
@shared.background
@_method
@_mask
@_work_column
@shared.unlisted
@options.seed()
@shared.reading(labels=True, lines=True)
@options.plot
@table_options("authors")
def evaluate(
    docs: tuple[Path, ...],
    model_path: Path,
    folds: int | None,
    leave_one_out: bool,
    background: tuple[Path, ...],
    method: str,
    mask: bool,
    work_column: str | None,
    unlisted: float | None,
    seed: int,
    reading: Reading,
    plot: Path | None,
    results: Results,
) -> None:
    """Test a model on other known works, or a method by holding out whole works.

    \b
    Examples:
      ngram authors evaluate test/ --plot confusion.png
      ngram authors evaluate known/ --folds 5 --method delta
      ngram authors evaluate known/ --leave-one-out
    """
    from ngramlab.authorship.model import AuthorModel
    from ngramlab.cli.authors.printing import show_evaluation

    if folds and leave_one_out:
        raise UsageError("--leave-one-out sets the folds itself. Leave out --folds.")
    if folds or leave_one_out:
        shared.refuse_given(["model_path"], "is not used with folds, which train their own models. Leave it out.")
        if leave_one_out:
            shared.refuse_given(["seed"], "deals works into folds, which --leave-one-out does not. Leave it out.")
        result = AuthorModel.cross_validate(
            list(docs),
            folds or 0,
            leave_one_out=leave_one_out,
            work_column=work_column,
            background=list(background) or None,
            method=method,
            mask=mask,
            unlisted=unlisted,
            seed=seed,
            **reading,
        )
    else:
        training = ["background", "method", "mask", "work_column", "seed"]
        shared.refuse_given(training, "is a setting for training. Give --folds too, or leave it out.")
        result = AuthorModel.open(model_path).evaluate(list(docs), unlisted=unlisted, **reading)
    show_evaluation(result, plot, results)


for command in (questions.compare, questions.attribute, questions.verify, questions.segment, tree):
    authors_command.add_command(command)

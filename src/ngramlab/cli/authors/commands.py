"""`ngram authors`, and its commands that take known works: train and evaluate."""

from pathlib import Path
from typing import Any

import click

from ngramlab.cli import document_options, evaluating, options
from ngramlab.cli.authors import questions
from ngramlab.cli.info import print_authors
from ngramlab.errors import UsageError

_method = click.option(
    "--method",
    type=click.Choice(["combined", "svm", "likelihood", "cosine-delta", "delta"]),
    help="How to decide.  [default: combined]",
)
_mask = click.option("--mask", is_flag=True, help="Hide content words, to tell style from topic.")
_work_column = click.option("--work-column", metavar="NAME", help="Rows with one value here are parts of one work.")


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
@document_options.docs
@questions.stored_model
@_method
@_mask
@_work_column
@document_options.reading
@options.strip_gutenberg
@options.replace
@options.as_json
def train(docs: tuple[Path, ...], model_path: Path, reading: dict[str, Any], as_json: bool, **settings: Any) -> None:
    """Learn from works of known authorship.

    DOCS is a folder with a subfolder an author, files named Author_Title.txt, or a table. Give each author two works
    or more. Files in a folder below an author's, such as chapters, are one work.

    \b
    Examples:
      ngram authors train known/
      ngram authors train letters.csv --label-column writer --mask
    """
    from ngramlab.authorship.model import AuthorModel

    info = AuthorModel.train(list(docs), model_path, **document_options.given(settings), **reading).info()
    print_authors(model_path, info, as_json)


@authors_command.command()
@document_options.docs
@questions.stored_model
@evaluating.folds
@click.option("--leave-one-out", is_flag=True, help="Cross-validate with a fold for each work.")
@_method
@_mask
@_work_column
@questions.unlisted
@options.seed()
@document_options.reading
@options.strip_gutenberg
@options.plot
@options.as_json
def evaluate(
    docs: tuple[Path, ...],
    model_path: Path,
    folds: int | None,
    leave_one_out: bool,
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
      ngram authors evaluate known/ --leave-one-out
    """
    from ngramlab.authorship.model import AuthorModel
    from ngramlab.cli.authors.printing import show_evaluation

    reading["strip_gutenberg"] = settings.pop("strip_gutenberg")
    training = document_options.given(settings)
    if folds and leave_one_out:
        raise UsageError("--leave-one-out sets the folds itself. Leave out --folds.")
    if folds or leave_one_out:
        training |= {"folds": folds} if folds else {"leave_one_out": True}
        result = AuthorModel.cross_validate(list(docs), unlisted=unlisted, seed=seed, **training, **reading)
    else:
        evaluating.refuse_training(training)
        result = AuthorModel.open(model_path).evaluate(list(docs), unlisted=unlisted, **reading)
    show_evaluation(result, plot, as_json)


for command in (questions.compare, questions.attribute, questions.verify, questions.segment):
    authors_command.add_command(command)

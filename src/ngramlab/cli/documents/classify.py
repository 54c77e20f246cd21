"""`ngram classify`: train, predict, evaluate and explain."""

import sys
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ngramlab.cli import evaluating, inputs, options
from ngramlab.cli.documents import settings
from ngramlab.cli.documents.summary import print_classifier
from ngramlab.cli.output import print_json, print_line, print_table
from ngramlab.cli.reading import reading_options
from ngramlab.cli.results import Results, table_options
from ngramlab.display import chance
from ngramlab.errors import InputError, UsageError
from ngramlab.text.batches import Record
from ngramlab.text.reading import Reading, refuse_unused
from ngramlab.text.tables.writing import beside_own

if TYPE_CHECKING:
    from ngramlab.documents.classifier.batching import Rows
    from ngramlab.documents.classifier.explaining import Explanation
    from ngramlab.documents.classifier.model import DocumentClassifier
    from ngramlab.documents.classifier.verdicts import Answers

#: A text given as an argument is named by its start, in at most this many characters.
_LONGEST_NAME = 60

_model = options.model("classifier.db")
_arguments = click.argument("arguments", nargs=-1, metavar="[INPUT]...")
_threshold = click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="Give no label below this probability.  [default: none; with several labels, each label's own]",
)


@click.group("classify")
def classify_command() -> None:
    """Train, apply and explain a document classifier.

    \b
    Example:
      ngram classify train messages.csv
      ngram classify predict "My parcel never came"
    """


@classify_command.command()
@settings.docs
@_model
@settings.recipe
@reading_options(several_labels=True, lines=True)
@options.replace
@options.as_json
def train(
    docs: tuple[Path, ...], model_path: Path, reading: Reading, replace: bool, as_json: bool, **recipe: Any
) -> None:
    """Learn from labelled documents.

    DOCS is a folder with a subfolder a label, a table, or a file of fastText's lines. If any document has several
    labels, the model gives several too.

    \b
    Examples:
      ngram classify train posts/
      ngram classify train reviews.csv --text-column review --label-column stars
      ngram classify train tickets.csv --label-column tags --label-separator ";"
    """
    from ngramlab.documents.classifier.model import DocumentClassifier

    model = DocumentClassifier.train(list(docs), model_path, replace=replace, **recipe, **reading)
    print_classifier(model_path, model.summary, as_json)


@classify_command.command()
@_arguments
@_model
@inputs.text
@click.option("--top", type=click.IntRange(min=0), metavar="N", help="Labels to show; 0 is all.  [default: 1; JSON: 0]")
@_threshold
@reading_options(lines=True)
@table_options("predictions")
def predict(
    arguments: tuple[str, ...],
    model_path: Path,
    texts: tuple[str, ...],
    top: int | None,
    threshold: float | None,
    reading: Reading,
    results: Results,
) -> None:
    """Give each input a label and a probability, in order.

    INPUT is a text, a file, a folder of files, a table with a document a row, or - for a document a line. With -o, a
    table keeps its own columns, row for row.

    \b
    Examples:
      ngram classify predict "My parcel never came" --top 3
      ngram classify predict inbox.csv -o sorted.xlsx
    """
    from ngramlab.documents.classifier.model import DocumentClassifier

    model = DocumentClassifier.open(model_path)
    stream = model.stream(_items(arguments, texts), live=True, all_columns=bool(results.path), **reading)
    batches = model.answer_batches(stream, threshold)
    if results.as_json:
        for _, answers in batches:
            for verdict in answers.verdicts(top or 0):
                print_json(vars(verdict))
            sys.stdout.flush()
    elif results.for_reading:
        _print_verdicts(batches, 1 if top is None else top or len(model.labels))
    else:
        _write_verdicts(batches, model.answers([]), 1 if top is None else top, results)


def _print_verdicts(batches: Iterator[tuple["Rows", "Answers"]], top: int) -> None:
    """Print each text's `top` labels with their probabilities. Only the first batch has headers.

    If the model gives several labels and `top` is 1, one cell lists all the labels that the text is given.
    """
    for number, (_, answers) in enumerate(batches):
        columns = {"source": answers.sources, **answers.as_columns(top)}
        if top == 1 and answers.is_given is not None:
            given = zip(answers.given_labels(), answers.verdicts(), strict=True)
            cells = [", ".join(f"{label} {chance(v.scores[label])}" for label in labels) for labels, v in given]
            columns = {"source": answers.sources, "labels": cells}
        for name in columns:
            if name.startswith("probability"):
                columns[name] = list(map(chance, columns[name]))
        headers = [] if number else [name.partition("_")[0] for name in columns]
        print_table(headers, zip(*columns.values(), strict=True))


def _write_verdicts(
    batches: Iterator[tuple["Rows", "Answers"]], no_answers: "Answers", top: int, results: Results
) -> None:
    """Write the verdicts after each row's own columns in a file, or after its source down a pipe.

    `no_answers` are the answers to no texts, which supply the headers when the input is empty.
    """
    names = None
    for rows, answers in batches:
        own = rows.own_columns() if results.path else {"source": answers.sources}
        names = names or list(own)
        if list(own) != names:
            raise InputError(
                f"{rows.batch.source} has other columns than the input before it, and -o writes one table. "
                "Give it a command of its own."
            )
        results.write(beside_own(own, answers.as_columns(top)))
    if names is None:
        results.write({"source": [], **no_answers.as_columns(top)})


@classify_command.command()
@settings.docs
@_model
@evaluating.folds
@_threshold
@settings.recipe
@reading_options(several_labels=True, lines=True)
@options.plot
@table_options("evaluation")
def evaluate(
    docs: tuple[Path, ...],
    model_path: Path,
    folds: int | None,
    threshold: float | None,
    reading: Reading,
    plot: Path | None,
    results: Results,
    **recipe: Any,
) -> None:
    """Measure a model on labelled documents, or cross-validate a method on them.

    \b
    Examples:
      ngram classify evaluate test/ --plot confusion.png
      ngram classify evaluate messages.csv --folds 5 --method likelihood
    """
    from ngramlab.documents.classifier.evaluation import ThresholdEvaluation
    from ngramlab.documents.classifier.model import DocumentClassifier

    if folds and settings.was_given("model_path"):
        raise UsageError("--folds trains models of its own, so it does not use -m. Leave out one of the two.")
    if folds:
        result = DocumentClassifier.cross_validate(list(docs), folds, threshold=threshold, **recipe, **reading)
    else:
        evaluating.refuse_training(filter(settings.was_given, recipe))
        result = DocumentClassifier.open(model_path).evaluate(list(docs), threshold=threshold, **reading)
    more = {}
    if isinstance(result, ThresholdEvaluation):
        right = "" if result.answered_accuracy is None else f", of which {result.answered_accuracy:.1%} are right"
        more[f"Probability from {result.threshold:g}"] = f"{result.answered:.1%} of documents{right}"
    if folds and result.duplicates:
        more["Near-copies"] = f"{result.duplicates:,}, kept beside their originals"
    evaluating.report(result, "label", result.classes, more, plot, results)


@classify_command.command()
@_arguments
@_model
@inputs.text
@click.option("--label", metavar="NAME", help="The label to explain.  [default: all, or those that an input is given]")
@settings.top_words(10)
@reading_options(lines=True)
@table_options("explanations")
def explain(
    arguments: tuple[str, ...],
    model_path: Path,
    texts: tuple[str, ...],
    label: str | None,
    top: int,
    reading: Reading,
    results: Results,
) -> None:
    """Show the words behind each label or, given inputs, behind each verdict.

    \b
    Examples:
      ngram classify explain
      ngram classify explain "I was charged twice for the parcel"
    """
    from ngramlab.documents.classifier.explaining import EXPLANATION_COLUMNS
    from ngramlab.documents.classifier.model import DocumentClassifier

    model = DocumentClassifier.open(model_path)
    if not arguments and not texts:
        refuse_unused(set(reading), "the model's own words")
        _show_class_words(model, [label] if label else model.labels, top, results)
        return
    records = model.stream(_items(arguments, texts), **reading).records()
    explanations = (why for record in records for why in _explanations(model, record, label, top))
    if not (results.as_json or results.for_reading):
        results.write({name: [] for name in EXPLANATION_COLUMNS})
    for number, why in enumerate(explanations):
        if results.as_json:
            print_json(why)
        elif results.for_reading:
            _print_explanation(why, is_first=number == 0)
        else:
            results.write(why.as_columns())


def _show_class_words(model: "DocumentClassifier", labels: list[str], top: int, results: Results) -> None:
    words_of = {label: model.class_words(label, top) for label in labels}
    if results.as_json:
        for label, words in words_of.items():
            print_json({"label": label, "words": words})
    elif results.for_reading:
        print_table(("label", "words"), ((label, ", ".join(w for w, _ in words)) for label, words in words_of.items()))
    else:
        rows = [(label, *weighted) for label, words in words_of.items() for weighted in words]
        results.write({name: [row[k] for row in rows] for k, name in enumerate(("label", "word", "weight"))})


def _explanations(model: "DocumentClassifier", record: Record, label: str | None, top: int) -> Iterator["Explanation"]:
    """Explain the label that was asked for, or each that the text is given, or else its likeliest."""
    given = [] if label else model.answers([record.text]).given_labels()[0]
    names: list[str | None] = [*given] or [label]
    for name in names:
        yield model.explain(record.text, name, top, record.name)


def _print_explanation(why: "Explanation", is_first: bool) -> None:
    if not is_first:
        print_line()
    against = f"against {why.rival} {chance(why.rival_probability)}"
    print_line(f"{why.source}: {why.label} {chance(why.probability)}, {against}")
    sides = ([(word, f"{weight:+.2f}") for word, weight in side] for side in (why.supporting, why.opposing))
    rows = [(*left, *right) for left, right in zip_longest(*sides, fillvalue=("", ""))]
    if rows:
        print_table((f"for {why.label}", "log odds", f"for {why.rival}", "log odds"), rows)


def _items(arguments: tuple[str, ...], texts: tuple[str, ...]) -> list[Path | Record]:
    """Return the paths that the arguments name, and the texts that they hold, each named by its own start."""

    def named(text: str) -> Record:
        return Record(text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 3] + "...", text)

    return [item if isinstance(item, Path) else named(item) for item in inputs.resolve(arguments, texts)]

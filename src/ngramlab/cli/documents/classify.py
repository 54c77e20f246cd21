"""`ngram classify`: train, predict, evaluate and explain."""

import sys
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import click

from ngramlab.cli import document_options, evaluating, inputs, options
from ngramlab.cli.info import print_classifier
from ngramlab.cli.output import print_json, print_line, print_table, printable
from ngramlab.display import chance

_METHODS = click.Choice(["svm", "logistic", "kernel-svm", "kernel-pca", "neighbours", "likelihood"])
_RECIPE = (
    click.option("--method", type=_METHODS, help="How to classify.  [default: svm]"),
    document_options.orders("--words", "Use word n-grams of these orders, in place of the method's features."),
    document_options.orders("--chars", "Use character n-grams of these orders, within words."),
    document_options.weighting,
    click.option(
        "--kernel", type=document_options.KERNELS, help="For kernel-svm (intersection) and kernel-pca (cosine)."
    ),
    click.option("--components", type=int, metavar="N", help="For kernel-pca.  [default: 300]"),
    click.option("--neighbours", type=int, metavar="N", help="How many vote.  [default: up to 15]"),
    click.option("--cost", type=float, metavar="C", help="The price of an error. Lower is smoother."),
    options.seed(),
)
#: Up to this many verdicts are aligned in a table. More are streamed, with tabs between the columns.
_ALIGNED = 1000

_model = options.model("classifier.db")


def _recipe(command: Any) -> Any:
    for option in reversed(_RECIPE):
        command = option(command)
    return command


@click.group("classify")
def classify_command() -> None:
    """Train, apply and explain a document classifier.

    \b
    Example:
      ngram classify train messages.csv
      ngram classify predict "My parcel never came"
    """


@classify_command.command()
@document_options.docs
@_model
@_recipe
@document_options.reading
@options.replace
@options.as_json
def train(docs: tuple[Path, ...], model_path: Path, reading: dict[str, Any], as_json: bool, **settings: Any) -> None:
    """Learn from labelled documents.

    DOCS is a folder with a subfolder a label, or a CSV, TSV, Excel, JSON Lines or fastText file.

    \b
    Examples:
      ngram classify train posts/
      ngram classify train reviews.csv --text-column review --label-column stars
    """
    from ngramlab.documents.classifier.model import DocumentClassifier

    model = DocumentClassifier.train(list(docs), model_path, **document_options.given(settings), **reading)
    print_classifier(model_path, model.summary, as_json)


@classify_command.command()
@document_options.arguments
@_model
@inputs.text
@click.option("--top", type=click.IntRange(min=0), metavar="N", help="Labels to show; 0 is all.  [default: 1; JSON: 0]")
@document_options.reading
@options.as_json
def predict(
    arguments: tuple[str, ...],
    model_path: Path,
    texts: tuple[str, ...],
    top: int | None,
    reading: dict[str, Any],
    as_json: bool,
) -> None:
    """Give each input a label and a probability, in order.

    INPUT is a text, a file, a folder of files, a table with a document a row, or - for a document a line.

    \b
    Examples:
      ngram classify predict "My parcel never came" --top 3
      ngram classify predict inbox/ --json
    """
    from ngramlab.documents.classifier.model import DocumentClassifier

    model = DocumentClassifier.open(model_path)
    top = int(not as_json) if top is None else top
    verdicts = model.predict_many(_documents(arguments, texts, reading), top=top)
    if as_json:
        for verdict in verdicts:
            print_json(vars(verdict))
        return
    rows = ([v.source, *chain.from_iterable((label, chance(p)) for label, p in v.scores.items())] for v in verdicts)
    start = list(islice(rows, _ALIGNED + 1))
    headers = ["source"] + ["label", "probability"] * min(top or len(model.labels), len(model.labels))
    if len(start) <= _ALIGNED:
        print_table(headers, start)
        return
    sys.stdout.writelines("\t".join(map(printable, row)) + "\n" for row in chain([headers], start, rows))


@classify_command.command()
@document_options.docs
@_model
@evaluating.folds
@_recipe
@document_options.reading
@options.plot
@options.as_json
def evaluate(
    docs: tuple[Path, ...],
    model_path: Path,
    folds: int | None,
    reading: dict[str, Any],
    plot: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Measure a model on labelled documents, or cross-validate a method on them.

    \b
    Examples:
      ngram classify evaluate test/ --plot confusion.png
      ngram classify evaluate messages.csv --folds 5 --method likelihood
    """
    from ngramlab.documents.classifier.model import DocumentClassifier

    training = document_options.given(settings)
    if folds:
        result = DocumentClassifier.cross_validate(list(docs), folds, **training, **reading)
    else:
        evaluating.refuse_training(name for name in training if name != "seed")
        result = DocumentClassifier.open(model_path).evaluate(list(docs), **reading)
    copies = f"{result.duplicates:,}, kept beside their originals" if folds and result.duplicates else ""
    evaluating.show(result, "label", result.classes, {"Copies": copies}, plot, as_json)


@classify_command.command()
@document_options.arguments
@_model
@inputs.text
@click.option("--label", metavar="NAME", help="The class to explain.  [default: all, or an input's likeliest]")
@click.option("--top", type=click.IntRange(min=0), default=10, metavar="N", help="Words to show.  [default: 10]")
@document_options.reading
@options.as_json
def explain(
    arguments: tuple[str, ...],
    model_path: Path,
    texts: tuple[str, ...],
    label: str | None,
    top: int,
    reading: dict[str, Any],
    as_json: bool,
) -> None:
    """Show the words behind each class or, given inputs, behind each verdict.

    \b
    Examples:
      ngram classify explain
      ngram classify explain "I was charged twice for the parcel"
    """
    from ngramlab.documents.classifier.model import DocumentClassifier

    model = DocumentClassifier.open(model_path)
    if not arguments and not texts:
        classes = {name: model.class_words(name, top) for name in ([label] if label else model.labels)}
        if as_json:
            for name, own in classes.items():
                print_json({"label": name, "words": own})
        else:
            print_table(("label", "words"), ((name, ", ".join(w for w, _ in own)) for name, own in classes.items()))
        return
    for number, document in enumerate(_documents(arguments, texts, reading)):
        why = model.explain(document.text, label, top, document.source)
        if as_json:
            print_json(why)
            continue
        if number:
            print_line()
        against = f"against {why.rival} {chance(why.rival_probability)}"
        print_line(f"{why.source}: {why.label} {chance(why.probability)}, {against}")
        sides = ([(word, f"{weight:+.2f}") for word, weight in side] for side in (why.supporting, why.opposing))
        rows = [(*left, *right) for left, right in zip_longest(*sides, fillvalue=("", ""))]
        if rows:
            print_table((f"for {why.label}", "log odds", f"for {why.rival}", "log odds"), rows)


def _documents(arguments: tuple[str, ...], texts: tuple[str, ...], reading: dict[str, Any]) -> Iterator[Any]:
    """Yield the documents that the arguments hold or name."""
    from ngramlab.text.documents import Document, stream_documents

    for item in inputs.resolve(arguments, texts):
        if isinstance(item, Path):
            yield from stream_documents(item, **reading)
        else:
            yield Document(item if len(item) <= 60 else item[:57] + "...", None, item)

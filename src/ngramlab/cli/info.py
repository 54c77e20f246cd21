"""`ngram info`, and the description of a model that the commands which write one print too."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ngramlab.cli import options
from ngramlab.cli.corpus.printing import print_index
from ngramlab.cli.documents.summary import print_classifier
from ngramlab.cli.output import print_json, print_table
from ngramlab.runtime.progress import log, some_of

if TYPE_CHECKING:
    from ngramlab.lm.kinds import Info


@click.command("info")
@options.model()
@click.option("--check", is_flag=True, help="Verify the whole file.")
@options.as_json
def info_command(model_path: Path, check: bool, as_json: bool) -> None:
    """Describe a model of any kind: its settings, sizes and sources.

    \b
    Example:
      ngram info -m names.db --check
    """
    describe(model_path, as_json, check)


def describe(model_path: Path, as_json: bool, check: bool = False) -> None:
    """Print what a model of any kind is, after verifying its whole file if `check`."""
    import ngramlab
    from ngramlab.store.reader import Store, format_version

    store = Store.open(model_path) if format_version(model_path) is not None else None
    if store and store.kind in ("classifier", "authorship model"):
        if check:
            store.check()
        if store.kind == "classifier":
            print_classifier(model_path, ngramlab.DocumentClassifier.open(model_path).summary, as_json)
        else:
            from ngramlab.cli.authors.printing import print_authors

            print_authors(model_path, ngramlab.AuthorModel.open(model_path).info(), as_json)
    elif store and store.kind == "corpus index":
        index = ngramlab.CorpusIndex(store)
        if check:
            index.check()
        print_index(index.info(), as_json)
    else:
        model = ngramlab.LanguageModel.open(model_path)
        if check:
            model.check()
        print_info(model.info(), as_json)
    if check:
        log.info("%s is whole.", model_path)


def print_info(info: "Info", as_json: bool) -> None:
    """Describe a language model."""
    if as_json:
        print_json(_without_subwords(info))
        return
    names = [Path(source.name).name for source in info.sources]
    size = f"{info.bytes / 1e6:,.1f} MB" if info.bytes >= 1e6 else f"{info.bytes / 1e3:.0f} kB"
    rows = [
        ("model", f"{info.path or 'in memory'} ({size})"),
        ("sources", some_of(names)),
        ("reads", str(info.tokenizer)),
        ("text", f"{info.tokens:,} tokens in {info.sentences:,} sentences" if info.tokens else ""),
        ("order", str(info.order)),
        ("n-grams", " / ".join(f"{count:,}" for count in info.ngrams)),
        ("smoothing", info.smoothing),
        ("cuts", "; ".join(info.cuts)),
    ]
    print_table((), [row for row in rows if row[1]])


def _without_subwords(info: "Info") -> dict[str, Any]:
    """Return a model's description as a dict, with its subword tokeniser, which is long, reduced to true or false."""
    return vars(info) | {"tokenizer": asdict(info.tokenizer) | {"subwords": bool(info.tokenizer.subwords)}}

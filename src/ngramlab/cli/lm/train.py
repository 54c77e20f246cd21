"""`ngram train`."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ngramlab.cli import inputs, options, token_options
from ngramlab.cli.info import print_info
from ngramlab.errors import UsageError


@click.command("train")
@click.argument("paths", nargs=-1, type=options.INPUT, metavar="PATH...")
@options.model()
@click.option("--order", type=int, metavar="N", help="The longest n-gram, up to 20.  [default: 5 words, 7 characters]")
@token_options.every
@options.smoothing
@click.option("--prune", metavar="0,0,1", help="Drop n-grams counted this often or less, by order. The last repeats.")
@click.option("--vocabulary-size", type=int, metavar="N", help="Keep the N commonest tokens; the rest become <unk>.")
@click.option("--min-count", type=int, default=1, metavar="N", help="Keep the tokens that occur N times or more.")
@click.option("--vocabulary", type=options.FILE, help="Keep the tokens that this file lists.")
@click.option("--add", is_flag=True, help="Add the text to the model, with the model's own settings.")
@options.replace
@options.encoding
@options.text_column
@options.strip_gutenberg
@options.memory
@options.temp_dir
@options.scheduler
@options.as_json
def train_command(
    paths: tuple[Path, ...],
    model_path: Path,
    add: bool,
    replace: bool,
    memory: str | None,
    temp_dir: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Count a corpus into a model.

    PATH is a text file, a table, a folder of them, or - for standard input. Files may be compressed.

    \b
    Examples:
      ngram train books/
      ngram train names.txt --unit char -m names.db
      ngram train more.txt --add
    """
    from ngramlab.lm.model import LanguageModel
    from ngramlab.text.decoding import read_text

    if add and replace:
        raise UsageError("--add keeps the model's counts, and --replace discards them. Give one of the two.")
    source = click.get_current_context().get_parameter_source
    reading = {name: settings.pop(name) for name in ("encoding", "text_column", "strip_gutenberg", "scheduler")}
    given = {name: value for name, value in settings.items() if source(name) != ParameterSource.DEFAULT}
    if "vocabulary" in given:
        given["vocabulary"] = read_text(given["vocabulary"], reading["encoding"]).split()
    corpus = inputs.or_standard_input(paths)
    limits: dict[str, Any] = {"memory": memory, "temp_dir": temp_dir}
    if add:
        model = LanguageModel.open(model_path, **limits)
        _require_own_settings(model, given)
        model.add(corpus, **reading)
    else:
        model = LanguageModel.train(corpus, model_path, replace=replace, **limits, **reading, **given)
    print_info(model.info(), as_json)


def _require_own_settings(model: Any, given: dict[str, Any]) -> None:
    own = vars(model.stored.header.tokenizer) | {"order": model.order, "smoothing": str(model.smoother)}
    for name, value in given.items():
        if own.get(name) != value:
            has = f"has {name} {own[name]}" if name in own else "keeps all its counts"
            raise UsageError(
                f"{model.stored.store.name} {has}, and --add cannot change that. Leave out --{name.replace('_', '-')}."
            )

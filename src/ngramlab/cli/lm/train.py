"""`ngram train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from ngramlab.cli import inputs, options, token_options
from ngramlab.cli.info import print_info
from ngramlab.cli.reading import reading_options
from ngramlab.errors import UsageError
from ngramlab.text.reading import Reading

if TYPE_CHECKING:
    from ngramlab.lm.model import LanguageModel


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
@click.option("--add", is_flag=True, help="Add new text to the model, with the model's own settings.")
@options.replace
@reading_options()
@options.memory
@options.temp_dir
@options.scheduler
@options.as_json
def train_command(
    paths: tuple[Path, ...],
    model_path: Path,
    add: bool,
    replace: bool,
    reading: Reading,
    memory: str | None,
    temp_dir: Path | None,
    scheduler: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Count a corpus into a model.

    PATH is a text, a document, a table, a folder of them, or - for standard input. Files may be compressed.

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
    given = {name: value for name, value in settings.items() if source(name) != ParameterSource.DEFAULT}
    if "vocabulary" in given:
        given["vocabulary"] = read_text(given["vocabulary"], reading.get("encoding")).split()
    corpus = inputs.or_standard_input(paths)
    limits: dict[str, Any] = {"memory": memory, "temp_dir": temp_dir}
    if add:
        model = LanguageModel.open(model_path, **limits)
        _require_own_settings(model, given)
        model.add(corpus, scheduler=scheduler, **reading)
    else:
        model = LanguageModel.train(
            corpus, model_path, replace=replace, scheduler=scheduler, **limits, **given, **reading
        )
    print_info(model.info(), as_json)


def _require_own_settings(model: "LanguageModel", given: dict[str, Any]) -> None:
    """Refuse an option that differs from what the model was trained with, since `--add` could not obey it."""
    from ngramlab.lm.trie.smoothing import Smoother
    from ngramlab.text.tokens.tokenizer import Tokenizer

    tokenizer = model.stored.header.tokenizer
    own = vars(tokenizer) | {"order": model.order}
    for name, value in given.items():
        if name == "tokenizer":
            is_same, fact = Tokenizer.of(tokenizer=value).subwords == tokenizer.subwords, "has other tokens"
        elif name == "smoothing":
            is_same, fact = Smoother.parse(value) == model.smoother, f"has smoothing {model.smoother}"
        elif name in own:
            is_same, fact = own[name] == value, f"has {name} {own[name]}"
        else:
            is_same, fact = False, "keeps all its counts"
        if not is_same:
            option = "--" + name.replace("_", "-")
            raise UsageError(f"{model.path} {fact}, and --add cannot change that. Leave out {option}.")

"""`ngram import` and `export`."""

from dataclasses import replace as changed
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ngramlab.cli import options, token_options
from ngramlab.cli.info import print_info
from ngramlab.errors import UsageError
from ngramlab.lm.exchange import FORMATS
from ngramlab.text.tokens import UNITS

if TYPE_CHECKING:
    from ngramlab.lm.kinds import Info
    from ngramlab.lm.model import LanguageModel

_FILE_OR_PIPE = click.Path(dir_okay=False, path_type=Path, allow_dash=True, readable=False)
_format = click.option("--format", type=click.Choice(FORMATS), help="[default: from the file's suffix]")


@click.command("import")
@click.argument("file", type=_FILE_OR_PIPE)
@options.model()
@_format
@click.option("--unit", type=click.Choice(UNITS), help="What a token is.  [default: as the file suggests]")
@click.option(
    "--pretokenized/--no-pretokenized",
    default=None,
    help="Whether text to score is already a sentence a line, split at white space.  [default: it is, for words]",
)
@click.option("--lowercase", is_flag=True, help="Lower-case the file's tokens, and the text to score.")
@token_options.tokenizer
@options.replace
@options.encoding
@options.memory
@options.temp_dir
@options.as_json
def import_command(file: Path, model_path: Path, as_json: bool, **settings: Any) -> None:
    """Read an ARPA file, or a file of n-grams and their counts, such as those of Google Books, into a model.

    FILE may be compressed, or - for standard input.

    \b
    Examples:
      ngram import speech.arpa.gz -m speech.db
      zcat 1gms/vocab.gz [23]gms/*gm-*.gz | ngram import - -m web.db
    """
    from ngramlab.lm.model import LanguageModel

    print_info(LanguageModel.import_file(file, model_path, **settings).info(), as_json)


@click.command("export")
@click.argument("file", type=_FILE_OR_PIPE)
@options.model()
@_format
@options.query_order
@options.smoothing
@options.replace
@options.memory
@options.temp_dir
@options.as_json
def export_command(
    file: Path, model_path: Path, format: str | None, replace: bool, as_json: bool, **settings: Any
) -> None:
    """Write a model as an ARPA file, or as a file of n-grams and their counts.

    FILE is compressed if it ends in .gz, .bz2, .xz or .zst. With - it goes to standard output.

    \b
    Examples:
      ngram export model.arpa
      ngram export trigrams.arpa.gz --order 3 --smoothing katz
      ngram export - --format counts | head
    """
    from ngramlab.lm.model import LanguageModel

    piped = str(file) in ("-", "/dev/stdout")
    if piped and as_json:
        raise UsageError("The model goes to standard output, so --json cannot. Leave it out.")
    model = LanguageModel.open(model_path, **settings)
    if piped:
        model.export(Path("-"), format=format)
    else:
        print_info(exported(model, file, format, replace), as_json)


def exported(model: "LanguageModel", file: Path, format: str | None, replace: bool) -> "Info":
    """Export a model, and return its info with the path, size and numbers of n-grams of the exported file."""
    from ngramlab.lm.exchange.exporting import export

    ngrams = export(model.kind, file, format, replace)
    return changed(model.info(), ngrams=ngrams, path=str(file), bytes=file.stat().st_size)

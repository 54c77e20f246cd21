"""`ngram mix` and `tune`."""

from pathlib import Path
from typing import Any

import click

from ngramlab.cli import options
from ngramlab.cli.info import print_info
from ngramlab.cli.lm.exchange import exported
from ngramlab.cli.output import print_json, print_line, print_table
from ngramlab.errors import UsageError


@click.command("mix")
@click.argument("models", nargs=-1, required=True, type=options.FILE, metavar="MODEL...")
@click.option(
    "-o",
    "--output",
    type=options.OUTPUT,
    default="mixed.db",
    show_default=True,
    help="A model, or a file ending in .arpa.",
)
@click.option("--weights", metavar="0.7,0.3", help="One weight a model.  [default: equal]")
@click.option("--dev", multiple=True, type=options.INPUT, metavar="FILE", help="Fit the weights to this held-out text.")
@options.replace
@options.encoding
@options.memory
@options.temp_dir
@options.as_json
def mix_command(models: tuple[Path, ...], output: Path, dev: tuple[Path, ...], as_json: bool, **settings: Any) -> None:
    """Interpolate models or ARPA files, for instance to adapt a general model to a domain.

    Their orders and vocabularies may differ. The result is one file that needs none of them.

    \b
    Examples:
      ngram mix general.arpa medical.db --dev notes.txt -o mixed.db
      ngram mix a.db b.db --weights 0.7,0.3 -o mixed.arpa
    """
    from ngramlab.lm.exchange.formats import named_format
    from ngramlab.lm.model import LanguageModel
    from ngramlab.store.writer import Destination

    if settings["encoding"] and not dev:
        raise UsageError("--encoding concerns the text that --dev names. Give --dev, or leave it out.")
    format = named_format(output)
    if format == "counts":
        raise UsageError(f"A mixture has no counts to write to {output}. End the name in .db or .arpa, or use merge.")
    if format and not settings["replace"]:
        Destination(output).refuse_to_overwrite()
    mixture = LanguageModel.mix(models, None if format else output, dev=list(dev) or None, **settings)
    info: Any = exported(mixture, output, format, settings["replace"]) if format else mixture.info()
    print_info(info, as_json)
    if dev and not as_json:
        print_line()
        print_table(("model", "weight", "dev perplexity"), [*info.components, ("mixture", 1.0, info.perplexity)])


@click.command("tune")
@options.model()
@click.option(
    "--dev", multiple=True, required=True, type=options.INPUT, metavar="FILE", help="Held-out text to fit to."
)
@click.option("-o", "--output", type=options.OUTPUT, help="The tuned model.  [default: MODEL.tuned.db]")
@options.replace
@options.encoding
@options.memory
@options.temp_dir
@options.as_json
def tune_command(
    model_path: Path,
    dev: tuple[Path, ...],
    output: Path | None,
    replace: bool,
    encoding: str | None,
    memory: str | None,
    temp_dir: Path | None,
    as_json: bool,
) -> None:
    """Improve a model with word classes, skip n-grams and weights that depend on the context.

    All comes from the model's counts. The --dev text only weighs the parts: it must not be in the training text, and
    should be like what the model will read. In the report, w is a token, c50 one of 50 classes and _ a skipped place.

    \b
    Example:
      ngram tune -m news.db --dev valid.txt -o tuned.db
      ngram score -m tuned.db test.txt --adapt
    """
    from ngramlab.lm.model import LanguageModel

    model = LanguageModel.open(model_path, memory=memory, temp_dir=temp_dir)
    output = output or model_path.with_suffix(".tuned.db")
    info: Any = model.tune(list(dev), output, replace=replace, encoding=encoding).info()
    report = info.tuning
    if as_json:
        print_json({"path": info.path, "bytes": info.bytes, **vars(report)})
        return
    rows = [
        (s.part, f"{s.perplexity:#.5g}".rjust(10), f"{s.gain:.1%}".rjust(5), "" if s.kept else "left out")
        for s in report.steps
    ]
    print_table(("part", "perplexity", " gain", ""), rows)
    before, after = report.perplexity_before, report.perplexity_after
    print_line()
    print_line(
        f"That is on the {report.fitted_tokens:,} tokens that the weights were fitted to. On all the held-out text:"
    )
    print_line(
        f"{before:#.5g} before, {after:#.5g} after, and {report.perplexity_adapted:#.5g} with --adapt. Wrote {output}."
    )

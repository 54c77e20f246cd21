"""`ngram mix` and `tune`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ngramlab.cli import options, results
from ngramlab.cli.info import print_info
from ngramlab.cli.lm.exchange import exported
from ngramlab.cli.output import print_json, print_line, print_table
from ngramlab.cli.reading import reading_options
from ngramlab.errors import UsageError

if TYPE_CHECKING:
    from ngramlab.lm.tune.report import Step
    from ngramlab.text.reading import Reading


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
@reading_options()
@options.memory
@options.temp_dir
@options.as_json
def mix_command(
    models: tuple[Path, ...], output: Path, dev: tuple[Path, ...], reading: "Reading", as_json: bool, **settings: Any
) -> None:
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

    if reading and not dev:
        option = next(iter(reading)).replace("_", "-")
        raise UsageError(f"--{option} concerns the text that --dev names. Give --dev, or leave it out.")
    format = named_format(output)
    if format == "counts":
        raise UsageError(f"A mixture has no counts to write to {output}. End the name in .db or .arpa, or use merge.")
    if format and not settings["replace"]:
        Destination(output).refuse_to_overwrite()
    mixture = LanguageModel.mix(models, None if format else output, dev=list(dev) or None, **settings, **reading)
    info: Any = exported(mixture, output, format, settings["replace"]) if format else mixture.info()
    if as_json or not dev:
        print_info(info, as_json)
        return
    with results.opened("weights", as_json) as table:
        with table.commentary():
            print_info(info, as_json)
            print_line()
        names, weights, perplexities = zip(*info.components, ("mixture", 1.0, info.perplexity), strict=True)
        table.write({"model": names, "weight": weights, "dev perplexity": perplexities})


@click.command("tune")
@options.model()
@click.option(
    "--dev", multiple=True, required=True, type=options.INPUT, metavar="FILE", help="Held-out text to fit to."
)
@click.option("-o", "--output", type=options.OUTPUT, help="The tuned model.  [default: MODEL.tuned.db]")
@options.replace
@reading_options()
@options.memory
@options.temp_dir
@options.as_json
def tune_command(
    model_path: Path,
    dev: tuple[Path, ...],
    output: Path | None,
    replace: bool,
    reading: "Reading",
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
    from ngramlab.text.tables.results import as_columns

    model = LanguageModel.open(model_path, memory=memory, temp_dir=temp_dir)
    output = output or model_path.with_suffix(".tuned.db")
    info: Any = model.tune(list(dev), output, replace=replace, **reading).info()
    report = info.tuning
    if as_json:
        print_json({"path": info.path, "bytes": info.bytes, **vars(report)})
        return
    with results.opened("steps", as_json) as table:
        if table.for_reading:
            _print_steps(report.steps)
        else:
            table.write(as_columns(report.steps))
        fitted, adapted = report.fitted_tokens, report.perplexity_adapted
        before, after = report.perplexity_before, report.perplexity_after
        with table.commentary():
            print_line()
            print_line(f"That is on the {fitted:,} tokens that the weights were fitted to. On all the held-out text:")
            print_line(f"{before:#.5g} before, {after:#.5g} after, and {adapted:#.5g} with --adapt. Wrote {output}.")


def _print_steps(steps: "list[Step]") -> None:
    rows = [
        (step.part, f"{step.perplexity:#10.5g}", f"{step.gain:5.1%}", "" if step.kept else "left out") for step in steps
    ]
    print_table(("part", "perplexity", " gain", ""), rows)

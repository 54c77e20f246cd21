"""`ngram prune` and `merge`."""

from pathlib import Path
from typing import Any

import click

from ngramlab.cli import options
from ngramlab.cli.info import print_info
from ngramlab.cli.lm.exchange import exported
from ngramlab.errors import UsageError


@click.command("prune")
@options.model()
@click.option("--size", metavar="N|BYTES", help="Keep N n-grams, or what fits a file of a size such as 50MB.")
@click.option("--counts", metavar="0,0,1", help="Drop n-grams counted this often or less, by order. The last repeats.")
@click.option("--entropy", type=float, metavar="X", help="Drop n-grams worth less than X, such as 1e-8, as SRILM does.")
@click.option(
    "-o", "--output", type=options.OUTPUT, help="A model, or a file ending in .arpa.  [default: MODEL.pruned.db]"
)
@options.query_order
@options.smoothing
@options.replace
@options.memory
@options.temp_dir
@options.as_json
def prune_command(
    model_path: Path,
    size: str | None,
    counts: str | None,
    entropy: float | None,
    output: Path | None,
    replace: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Write a smaller model. --size gives the lowest perplexity for a size; --counts keeps counts.

    \b
    Examples:
      ngram prune --size 1000000 -o small.db
      ngram prune --size 50MB -o speech.arpa
      ngram prune --counts 0,0,1
    """
    from ngramlab.lm.exchange.formats import named_format
    from ngramlab.lm.model import LanguageModel
    from ngramlab.store.writer import Destination

    output = output or model_path.with_suffix(".pruned.db")
    format = named_format(output)
    if format == "counts" and counts is None:
        raise UsageError(f"Only --counts leaves counts to write to {output}. End the name in .db or .arpa.")
    model = LanguageModel.open(model_path, **settings)
    if format is None:
        print_info(model.prune(output, counts=counts, entropy=entropy, size=size, replace=replace).info(), as_json)
        return
    if not replace:
        Destination(output).refuse_to_overwrite()
    # A size in bytes refers to the ARPA file, not to the model that it is exported from.
    size = f"{size} arpa" if size and size.upper().endswith("B") else size
    print_info(exported(model.prune(counts=counts, entropy=entropy, size=size), output, None, replace), as_json)


@click.command("merge")
@click.argument("models", nargs=-1, required=True, type=options.FILE, metavar="MODEL...")
@click.option("-o", "--output", type=options.OUTPUT, default="merged.db", show_default=True, help="The new model.")
@click.option("--order", type=int, metavar="N", help="Merge up to this order.  [default: the models' own]")
@options.replace
@options.memory
@options.temp_dir
@options.as_json
def merge_command(models: tuple[Path, ...], output: Path, as_json: bool, **settings: Any) -> None:
    """Add models' counts together, exactly as if their texts had been trained on at once.

    \b
    Example:
      ngram merge january.db february.db -o winter.db
    """
    from ngramlab.lm.model import LanguageModel

    print_info(LanguageModel.merge(models, output, **settings).info(), as_json)

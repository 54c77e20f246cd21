"""`ngram upgrade`."""

from pathlib import Path

import click

from ngramlab.cli import options
from ngramlab.cli.info import describe
from ngramlab.runtime.progress import log


@click.command("upgrade")
@click.argument("models", nargs=-1, required=True, type=options.OUTPUT, metavar="MODEL...")
@options.as_json
def upgrade_command(models: tuple[Path, ...], as_json: bool) -> None:
    """Rewrite models of an earlier format in today's, so that they open at once.

    Each is replaced whole or not at all, and answers as it did. Earlier releases cannot read the result.

    \b
    Example:
      ngram upgrade ngram.db
    """
    from ngramlab.lm.migration import upgrade

    for path in models:
        log.info("Upgraded %s." if upgrade(path) else "%s is up to date.", path)
    for path in models:
        describe(path, as_json)

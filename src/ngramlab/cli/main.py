"""The entry point: finds the command, loads only its module, and turns the library's errors into one line."""

import gc
import logging
import os
import sys
from importlib import import_module

import click

from ngramlab.cli import output, streams
from ngramlab.errors import NgramError, UsageError
from ngramlab.runtime import progress

#: Heading -> command -> (module in this package, summary). The summaries stand here so that `--help` loads nothing.
COMMANDS = {
    "Language models": {
        "train": ("lm.train", "Count a corpus into a model."),
        "sample": ("lm.query", "Generate text."),
        "score": ("lm.score", "Give the probability and perplexity of text."),
        "next": ("lm.query", "Predict the next token."),
        "filter": ("lm.filter", "Keep the records that a model finds likely."),
        "counts": ("lm.query", "Look up n-gram counts."),
        "info": ("info", "Describe a model."),
    },
    "Changing and exchanging models": {
        "prune": ("lm.change", "Make a model smaller."),
        "merge": ("lm.change", "Add models' counts together."),
        "mix": ("lm.mixing", "Interpolate models."),
        "tune": ("lm.mixing", "Improve a model with word classes and mixtures."),
        "upgrade": ("lm.upgrade", "Rewrite a model of an earlier format."),
        "import": ("lm.exchange", "Read an ARPA or count file."),
        "export": ("lm.exchange", "Write an ARPA or count file."),
    },
    "Documents and authors": {
        "classify": ("documents.classify", "Train, apply and explain a document classifier."),
        "map": ("documents.explore", "Place documents on a map."),
        "cluster": ("documents.explore", "Group similar documents."),
        "authors": ("authors.commands", "Find out who wrote a text."),
    },
    "Search and measurement": {
        "corpus": ("corpus.commands", "Search a corpus for phrases, overlap and keywords."),
        "entropy": ("stats.entropy", "Measure the entropy and mutual information of text."),
        "stats": ("stats.commands", "Describe, regress, classify or cluster a table; experiment."),
    },
}


class Commands(click.Group):
    """The commands of `COMMANDS`, each imported when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for family in COMMANDS.values() for name in family]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for family in COMMANDS.values():
            if cmd_name in family:
                module = import_module(f"ngramlab.cli.{family[cmd_name][0]}")
                return getattr(module, f"{cmd_name}_command")
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, family in COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(8), summary) for name, (_, summary) in family.items()])

    def invoke(self, ctx: click.Context) -> None:
        """Run the command with its notes and progress shown. An error becomes one line, and exit code 1 or 2."""
        notes = output.NoteHandler()
        progress.log.addHandler(notes)
        progress.log.setLevel(logging.INFO)
        try:
            with progress.shown_by(output.progress_bar):
                super().invoke(ctx)
            sys.stdout.flush()  # A full disk or a closed pipe must show here, and not as the interpreter ends.
        except BrokenPipeError:  # The reader has all that it wants. A command with a file to write never gets here.
            ctx.exit(0)
        except MemoryError:
            raise click.ClickException("Out of memory. Give less input, or a lower --memory or --order.") from None
        except (NgramError, OSError) as error:
            failure = click.ClickException(output.printable(str(error)))
            failure.exit_code = 2 if isinstance(error, UsageError) else 1  # type: ignore[misc]
            raise failure from None
        finally:
            progress.log.removeHandler(notes)
            progress.log.setLevel(logging.NOTSET)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="ngramlab")
def ngram() -> None:
    """Count-based text modelling.

    \b
    Example:
      ngram train corpus.txt
      ngram sample
      ngram score "Is this a likely sentence?"
    """


def run() -> None:
    """Run `ngram` as a process."""
    streams.prepare()
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # Idle BLAS threads would spin while ours have work.
    gc.set_threshold(200_000)  # Imports and bulk work make many objects and next to no cycles.
    try:
        ngram(prog_name="ngram", windows_expand_args=False)  # On Windows, click would expand * and $ in a text.
    finally:
        try:
            sys.stdout.flush()
        except OSError:  # The command has dealt with this, and the interpreter would report it again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        gc.freeze()  # Spares the interpreter's last collection.

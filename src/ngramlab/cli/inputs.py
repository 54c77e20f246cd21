"""Arguments that are either texts or paths, told apart the same way in every command."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from ngramlab.errors import InputError

text = click.option("--text", "texts", multiple=True, help="A text, even if it looks like a path.")


def resolve(arguments: Sequence[str], texts: Sequence[str], passages: bool = False) -> list[Path | str]:
    """Return a path or a text for each argument, and then the `texts`. With neither, the input is standard input.

    An argument that looks like a path but does not exist is refused, so that a typing error is never judged as text.
    Where texts are `passages`, so is a lone word, or under 12 words that look like a path with spaces.
    """
    from ngramlab.text.folders import wildcard_matches
    from ngramlab.text.inputs import looks_like_path

    found: list[Path | str] = []
    for argument in arguments:
        words = argument.split()
        exists = os.path.lexists(argument)  # Path's own test raises on a long sentence.
        if argument == "-" or exists or (looks_like_path(argument) and wildcard_matches(argument)):
            found.append(Path(argument))
        elif (looks_like_path(argument) and "://" not in argument) or (
            passages and (len(words) == 1 or (len(words) < 12 and looks_like_path("".join(words))))
        ):
            raise InputError(f"{argument} does not exist. Check the path, or use --text to take it as text.")
        else:
            found.append(argument)
    return [*found, *texts] or [*or_standard_input(())]


def or_standard_input(paths: Sequence[Path]) -> list[Path]:
    """Return the paths or, if there are none, standard input, unless that would wait at a terminal."""
    if not paths and sys.stdin.isatty():
        raise click.UsageError("There is no input. Name some, or pipe text in.")
    return list(paths) or [Path("-")]

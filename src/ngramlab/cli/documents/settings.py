"""The options that choose a method and its features, shared by the commands on documents."""

import re
from collections.abc import Callable
from typing import Any

import click
from click.core import ParameterSource

from ngramlab.cli import options
from ngramlab.documents import choices

docs = click.argument("docs", nargs=-1, required=True, type=options.INPUT, metavar="DOCS...")
weighting = click.option("--weighting", type=click.Choice(choices.WEIGHTINGS), help="What a count becomes.")


def orders(name: str, help: str) -> options.Decorator:
    """Return an option that takes n-gram orders, such as 2 or 1-3, and gives the lowest and the highest."""

    def parse(context: click.Context, parameter: click.Parameter, value: str | None) -> tuple[int, int] | None:
        if value is None:
            return None
        if not (found := re.fullmatch(r"(\d{1,3})(?:[-,](\d{1,3}))?", value)):
            raise click.BadParameter(f"{value!r} is no range of orders. Give one such as 1-2, or 1.")
        return int(found[1]), int(found[2] or found[1])

    return click.option(name, metavar="N-M", callback=parse, help=help)


chars = orders("--chars", "Use character n-grams of these orders, within words.")


def top_words(default: int) -> options.Decorator:
    help = f"Words to show; 0 is all that are kept.  [default: {default}]"
    return click.option("--top", type=click.IntRange(min=0), default=default, metavar="N", help=help)


def together(*decorators: options.Decorator) -> options.Decorator:
    """Return one decorator that adds all these options, in this order."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


recipe = together(
    click.option(
        "--method", type=click.Choice(choices.METHODS), default="svm", help="How to classify.  [default: svm]"
    ),
    orders("--words", "Use word n-grams of these orders, in place of the method's features."),
    chars,
    weighting,
    click.option(
        "--kernel", type=click.Choice(choices.KERNELS), help="For kernel-svm (intersection) and kernel-pca (cosine)."
    ),
    click.option("--components", type=int, metavar="N", help="For kernel-pca.  [default: 300]"),
    click.option("--neighbours", type=int, metavar="N", help="How many vote.  [default: up to 15]"),
    click.option("--cost", type=float, metavar="C", help="The price of an error. Lower is smoother."),
    options.seed(),
)


def was_given(name: str) -> bool:
    """Tell whether the user gave the running command's parameter of this name."""
    return click.get_current_context().get_parameter_source(name) != ParameterSource.DEFAULT

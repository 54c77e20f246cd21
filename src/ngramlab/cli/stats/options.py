"""What the commands of `ngram stats` share: their options, and what becomes of a result."""

from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ngramlab.cli import options
from ngramlab.cli.output import print_json
from ngramlab.cli.results import Results, table_options
from ngramlab.cli.stats.layout import Layout, show
from ngramlab.errors import UsageError


def count(name: str, default: int | None, meaning: str, low: int = 1) -> options.Decorator:
    return click.option(
        name, type=click.IntRange(min=low), default=default, show_default=True, metavar="N", help=meaning
    )


def counts(name: str, default: Sequence[int], meaning: str) -> options.Decorator:
    """Return an option that takes whole numbers with commas between them."""

    def parse(context: click.Context, parameter: click.Parameter, text: str) -> list[int]:
        return [click.INT(part, parameter, context) for part in text.split(",")]

    written = ",".join(map(str, default))
    return click.option(name, default=written, show_default=True, callback=parse, metavar="N,N,...", help=meaning)


def number(name: str, default: float | None, meaning: str, allowed: click.FloatRange) -> options.Decorator:
    return click.option(name, type=allowed, default=default, show_default=True, metavar="X", help=meaning)


def refuse_if_given(name: str, reason: str) -> None:
    """Refuse an option that would have no effect, if the user gave it."""
    if click.get_current_context().get_parameter_source(name) is not ParameterSource.DEFAULT:
        raise UsageError(f"{reason} Leave out --{name}.")


def answers(table_name: str, lay_out: Callable[[Layout, Any], None]) -> options.Decorator:
    """Add `--plot`, `--json` and `-o` to a command that returns its result, and draw, print or write that result."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def answering(plot: Path | None, results: Results, **arguments: Any) -> None:
            result = command(**arguments)
            draw(result, plot)
            report(result, results, lay_out)

        return options.plot(table_options(table_name)(answering))

    return decorate


def draw(result: object, plot: Path | None) -> None:
    if plot:
        from ngramlab.report.stats_plots import plot_result

        plot_result(result, plot)


def report(result: Any, results: Results, lay_out: Callable[[Layout, Any], None]) -> None:
    """Print a result as JSON, a line for each record, or else write and lay it out with `show`."""
    if not results.as_json:
        show(result, results, lay_out)
        return
    for record in result if isinstance(result, list) else [result]:
        print_json(_figures(record))


def _figures(value: Any) -> Any:
    """Return a result without the long arrays that only pictures need."""
    if is_dataclass(value):
        return {field.name: _figures(getattr(value, field.name)) for field in fields(value) if field.repr}
    return list(map(_figures, value)) if isinstance(value, list) else value

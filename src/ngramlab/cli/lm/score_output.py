"""What `ngram score` prints: a row for each input, line or token."""

import json
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import click
import numpy as np

from ngramlab.cli.lm import listing
from ngramlab.cli.output import print_json, print_table, printable
from ngramlab.lm.query.scores import FIGURES, Score, Scores, TokenScores
from ngramlab.runtime.progress import log
from ngramlab.runtime.threads import thread_map

_COLUMNS = tuple(name for name in FIGURES if name != "perplexity_without_oov")
_LEAST_WIDTH = 7
_ROWS = 1 << 15
#: From the least surprise in bits, the style of a token.
_HEAT: tuple[tuple[int, dict[str, Any]], ...] = (
    (16, {"fg": 166, "reverse": True}),
    (12, {"fg": 166, "bold": True}),
    (8, {"fg": 178}),
    (4, {}),
    (0, {"fg": 32}),
)


def print_scores(scores: list[Score], as_json: bool) -> None:
    for score in scores:
        if score.impossible:
            log.warning("%s is impossible: the n-gram '%s' has the count 0.", score.source, score.impossible)
        if as_json:
            print_json(score.as_dict())
    if not as_json:
        headers = ("source", *_COLUMNS)
        print_table(headers, [[getattr(score, name) for name in headers] for score in scores])


def print_lines(inputs: Iterable[tuple[str, Iterable[Scores]]], as_json: bool) -> None:
    """Print the scores of each source's lines as they come, so the columns have fixed widths."""
    if not as_json:
        click.secho("  ".join([*(name.rjust(_LEAST_WIDTH) for name in _COLUMNS), "source"]), bold=True)
    for source, batches in inputs:
        done = 0
        for scores in batches:
            line = listing.numbers(np.arange(1, len(scores) + 1) + done)
            done += len(scores)
            if as_json:
                fields = {name: listing.numbers(scores.figure(name)) for name in FIGURES}
                text = listing.json_lines(len(scores), {"source": source, **fields, "impossible": None, "line": line})
            else:
                columns: list[Any] = []
                for name in _COLUMNS:
                    columns += [listing.figures(scores.figure(name))._replace(width=max(len(name), _LEAST_WIDTH)), "  "]
                text = listing.lines(len(scores), [*columns, f"{printable(source)}:", line, "\n"])
            sys.stdout.write(text)


def print_tokens(source: str, blocks: Iterable[TokenScores], separator: str, as_json: bool) -> None:
    """Print a row for each token or, on a terminal, the text coloured by surprise."""
    if sys.stdout.isatty() and not as_json:
        _print_heat(source, blocks, separator)
        return

    def spelt() -> Iterator[tuple[TokenScores, listing.Cells]]:
        names = listing.strings([])
        for block in blocks:
            new = map(bytes.decode, block.spellings.encoded(len(names.starts)))
            names = names.extended(listing.strings(map(json.dumps if as_json else printable, new)))
            yield from ((block[at : at + _ROWS], names) for at in range(0, len(block), _ROWS))

    def rows(item: tuple[TokenScores, listing.Cells]) -> str:
        block, names = item
        token, values = names.take(block.ids), {name: getattr(block, name) for name in ("log10_prob", "bits", "oov")}
        if as_json:
            fields = {name: listing.numbers(column) for name, column in values.items()}
            return listing.json_lines(len(block), {"source": source, "token": token, **fields})
        log10_prob, bits, oov = map(listing.figures, values.values())
        return listing.lines(len(block), [token, "\t", log10_prob, "\t", bits, "\t", oov, "\n"])

    if not as_json:
        print("token\tlog10_prob\tbits\toov")
    sys.stdout.writelines(thread_map(rows, spelt()))


def _print_heat(source: str, blocks: Iterable[TokenScores], separator: str) -> None:
    for token in chain.from_iterable(blocks):
        style = next((style for least, style in _HEAT if token.bits >= least), {})
        text = click.style(printable(token.token, keep="\n\t"), underline=token.oov, **style)
        click.echo(text + ("\n" if token.token == "</s>" else separator), nl=False)
    key = " ".join(click.style(f"{least}+", **style) for least, style in reversed(_HEAT))
    click.echo(f"{printable(source)}: surprise in bits {key}, {click.style('unknown', underline=True)}", err=True)

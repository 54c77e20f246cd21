"""What `ngram score` gives: a row for each input, line or token."""

import json
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import click
import numpy as np

from ngramlab.cli.lm import listing
from ngramlab.cli.output import print_table, printable
from ngramlab.cli.results import Results
from ngramlab.errors import InputError
from ngramlab.lm.query.scores import FIGURES, Score, Scores, TokenScores
from ngramlab.runtime.progress import log
from ngramlab.runtime.threads import thread_map
from ngramlab.text.batches import Batch
from ngramlab.text.tables.writing import beside_own

_COLUMNS = tuple(name for name in FIGURES if name != "perplexity_without_oov")
_LEAST_WIDTH = 7
_ROWS = 1 << 15
#: Pairs of a surprise in bits and a style. A token gets the style of the first surprise that it reaches.
_HEAT: tuple[tuple[int, dict[str, Any]], ...] = (
    (16, {"fg": 166, "reverse": True}),
    (12, {"fg": 166, "bold": True}),
    (8, {"fg": 178}),
    (4, {}),
    (0, {"fg": 32}),
)


def write_scores(scores: list[Score], results: Results) -> None:
    """Give a row for each input, after a warning for each one that has probability zero."""
    for score in scores:
        if score.impossible:
            log.warning("%s is impossible: the n-gram '%s' has the count 0.", score.source, score.impossible)
    if results.for_reading:
        headers = ("source", *_COLUMNS)
        print_table(headers, [[getattr(score, name) for name in headers] for score in scores])
    else:
        results.write({name: [getattr(score, name) for score in scores] for name in ("source", *FIGURES, "impossible")})


def write_lines(scored: Iterable[tuple[Batch, Scores]], results: Results) -> None:
    """Give each batch's scores as soon as it comes. In a table, the input's own columns come first."""
    if results.for_reading:
        click.secho("  ".join([*(name.rjust(_LEAST_WIDTH) for name in _COLUMNS), "source"]), bold=True)
    own_names: list[str] | None = None
    for batch, scores in scored:
        if results.as_json or results.for_reading:
            sys.stdout.write(_json_rows(batch, scores) if results.as_json else _aligned_rows(batch, scores))
            sys.stdout.flush()
            continue
        own = batch.own_columns()
        own_names = own_names or list(own)
        if list(own) != own_names:
            raise InputError(
                f"{batch.source} has other columns than the input before it. Score them apart, or use --json."
            )
        results.write(beside_own(own, scores.as_columns()))
    if own_names is None and not (results.as_json or results.for_reading):
        results.write({name: [] for name in ("source", "text", *FIGURES)})


def _json_rows(batch: Batch, scores: Scores) -> str:
    fields = {name: listing.numbers(column) for name, column in scores.as_columns().items()}
    line = listing.numbers(np.asarray(batch.rows, np.int64))
    return listing.json_lines(len(scores), {"source": batch.source, **fields, "impossible": None, "line": line})


def _aligned_rows(batch: Batch, scores: Scores) -> str:
    """Return a batch's scores as lines to read. The columns have fixed widths, since later rows are not known yet."""
    columns: list[Any] = []
    for name in _COLUMNS:
        columns += [listing.figures(scores.figure(name))._replace(width=max(len(name), _LEAST_WIDTH)), "  "]
    line = listing.numbers(np.asarray(batch.rows, np.int64))
    return listing.lines(len(scores), [*columns, f"{printable(batch.source)}:", line, "\n"])


def write_tokens(
    scored: Iterable[tuple[str, Iterable[TokenScores]]], separator: str, results: Results, name_sources: bool
) -> None:
    """Give a row for each token or, on a terminal, the text coloured by surprise."""
    if not (results.as_json or results.for_reading or results.path):
        print("token\tlog10_prob\tbits\toov" + "\tsource" * name_sources)
    for source, blocks in scored:
        if results.for_reading:
            _print_heat(source, blocks, separator)
        elif results.path:
            for block in blocks:
                results.write(block.as_columns() | ({"source": [source] * len(block)} if name_sources else {}))
        else:
            _print_token_rows(source, blocks, results.as_json, name_sources)


def _print_token_rows(source: str, blocks: Iterable[TokenScores], as_json: bool, name_sources: bool) -> None:
    """Print a JSON or tab-separated row for each token. Each distinct token is escaped once; threads build the rows."""

    def spelt() -> Iterator[tuple[TokenScores, listing.Cells]]:
        names = listing.strings([])
        for block in blocks:
            new = map(bytes.decode, block.spellings.encoded(len(names.starts)))
            names = names.extended(listing.strings(map(json.dumps if as_json else _tsv_cell, new)))
            yield from ((block[at : at + _ROWS], names) for at in range(0, len(block), _ROWS))

    def rows(item: tuple[TokenScores, listing.Cells]) -> str:
        block, names = item
        token, values = names.take(block.ids), {name: getattr(block, name) for name in ("log10_prob", "bits", "oov")}
        if as_json:
            fields = {name: listing.numbers(column) for name, column in values.items()}
            return listing.json_lines(len(block), {"source": source, "token": token, **fields})
        log10_prob, bits, oov = map(listing.figures, values.values())
        end = f"\t{_tsv_cell(source)}\n" if name_sources else "\n"
        return listing.lines(len(block), [token, "\t", log10_prob, "\t", bits, "\t", oov, end])

    sys.stdout.writelines(thread_map(rows, spelt()))


def _tsv_cell(text: str) -> str:
    """Escape a cell. One with a quotation mark is quoted, or R and pandas would misread it."""
    text = printable(text)
    return '"' + text.replace('"', '""') + '"' if '"' in text else text


def _print_heat(source: str, blocks: Iterable[TokenScores], separator: str) -> None:
    """Print the text with each token coloured by its surprise, and then a key on standard error."""
    for token in chain.from_iterable(blocks):
        style = next((style for least, style in _HEAT if token.bits >= least), {})
        text = click.style(printable(token.token, keep="\n\t"), underline=token.oov, **style)
        click.echo(text + ("\n" if token.token == "</s>" else separator), nl=False)
    key = " ".join(click.style(f"{least}+", **style) for least, style in reversed(_HEAT))
    click.echo(f"{printable(source)}: surprise in bits {key}, {click.style('unknown', underline=True)}", err=True)

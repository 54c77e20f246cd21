"""An index and its results, laid out for a person at a terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from ngramlab.cli.output import print_json, print_table, printable
from ngramlab.runtime.progress import some_of

if TYPE_CHECKING:
    from ngramlab.search.concordance import Concordance
    from ngramlab.search.index import IndexInfo
    from ngramlab.search.overlap import Overlap


def print_index(info: "IndexInfo", as_json: bool) -> None:
    if as_json:
        print_json(info)
        return
    size = f"{info.bytes / 1e6:,.1f} MB" if info.bytes >= 1e6 else f"{info.bytes / 1e3:.0f} kB"
    rows = [
        ("index", f"{info.path} ({size}), which holds the whole text"),
        ("sources", some_of(info.sources)),
        ("reads", info.reads),
        ("documents", f"{info.documents:,}"),
        ("tokens", f"{info.tokens:,} ({info.distinct_tokens:,} distinct)"),
    ]
    if info.shards > 1:
        rows.append(("sorted in", f"{info.shards:,} shards"))
    print_table((), rows)


def print_concordance(found: "Concordance") -> None:
    """Print a line for each hit, with the matches one above another."""
    from rich.cells import cell_len

    places = [printable(f"{hit.source}:{hit.line}") for hit in found]
    lefts = [printable(hit.left) for hit in found]
    place_width, left_width = (max(map(cell_len, texts), default=0) for texts in (places, lefts))
    for hit, place, left in zip(found, places, lefts, strict=True):
        gap = " " * (place_width - cell_len(place) + 2 + left_width - cell_len(left))
        match = click.style(printable(hit.match), bold=True)
        click.echo(click.style(place, dim=True) + gap + left + match + printable(hit.right))


def print_overlaps(overlaps: "Sequence[Overlap]", with_header: bool) -> None:
    rows = [
        (found.source, found.tokens, found.longest_match, f"{found.covered_share:7.1%}", some_of(found.found_in))
        for found in overlaps
    ]
    print_table(("source", "tokens", "longest match", "covered", "found in") if with_header else (), rows)

"""`ngram map` and `ngram cluster`."""

from itertools import accumulate, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ngramlab.cli import options
from ngramlab.cli.documents import settings
from ngramlab.cli.output import print_json, print_line, print_table
from ngramlab.cli.reading import reading_options
from ngramlab.cli.results import Results, table_options
from ngramlab.documents import choices
from ngramlab.errors import UsageError
from ngramlab.runtime.progress import log
from ngramlab.text.reading import Reading
from ngramlab.text.tables.writing import Columns, beside_own

if TYPE_CHECKING:
    from ngramlab.documents.clustering import Clustering
    from ngramlab.documents.mapping import DocumentMap
    from ngramlab.text.documents import Documents

#: At a terminal a map lists this many documents, unless all are asked for.
_LISTED = 10

_shared = settings.together(
    click.option(
        "--by",
        type=click.Choice(choices.ASPECTS),
        default="subject",
        show_default=True,
        help="Go by the telling words, or by the rates of the commonest ones.",
    ),
    settings.orders("--words", "Use word n-grams of these orders.  [default: 1]"),
    settings.chars,
    settings.weighting,
    click.option(
        "--commonest",
        type=click.IntRange(2, 20_000),
        metavar="N",
        help="Words that show style.  [default: up to 2,000 that a fifth of the documents have]",
    ),
    settings.top_words(8),
    click.option("--all", "everything", is_flag=True, help="List every document at a terminal too."),
    click.option("--summary", is_flag=True, help="Leave out the documents, in JSON and tables too."),
    reading_options(labels=True, lines=True),
    options.plot,
    options.html,
    options.seed(),
)


@click.command("map")
@settings.docs
@click.option(
    "--kernel", type=click.Choice(choices.KERNELS), default="cosine", show_default=True, help="How to compare."
)
@click.option("--components", type=click.IntRange(1, 1000), default=2, metavar="N", help="Axes.  [default: 2]")
@click.option(
    "--landmarks",
    type=click.IntRange(2, 12_000),
    metavar="N",
    help="Approximate the kernel from N documents.  [default: 2,000, beyond 12,000 documents]",
)
@_shared
@table_options("map")
def map_command(
    docs: tuple[Path, ...],
    reading: Reading,
    everything: bool,
    summary: bool,
    plot: Path | None,
    html: Path | None,
    results: Results,
    **method: Any,
) -> None:
    """Place documents on a map, by kernel PCA of their words.

    DOCS is a folder, a table, or a file with a document a line. Labels are optional, and only colour the points.
    With -o, a table keeps its own columns, row for row.

    \b
    Examples:
      ngram map posts/ --html map.html
      ngram map novels/ --by style --plot map.pdf
    """
    from ngramlab.documents.mapping import map_documents

    _refuse_contradictions(everything, summary, bool(html), results)
    found = _read(docs, reading, results)
    result = map_documents(found, **method)
    _draw(result, None, plot, html)
    if results.as_json and summary:
        print_json({name: getattr(result, name) for name in ("kernel", "method", "approximation_error", "axes")})
    elif results.as_json:
        results.write({"source": found.sources, "label": found.labels, "coordinates": result.coordinates.tolist()})
    else:
        with results.commentary():
            _print_axes(result)
        if summary and not results.for_reading:
            results.write(_as_table(result.axes))
        elif not results.for_reading:
            _write_rows(found, result.as_columns(), results)
        elif everything or not (summary or plot or html):
            rows = [[f"{x:+.4f}" for x in row] for row in result.coordinates[: None if everything else _LISTED]]
            _print_documents(found, [f"axis {axis.axis}" for axis in result.axes], rows)


@click.command("cluster")
@settings.docs
@click.option("--clusters", type=int, metavar="N", help="How many.  [default: as many as labels, or up to 10]")
@click.option(
    "--method", type=click.Choice(choices.CLUSTER_METHODS), default="kmeans", show_default=True, help="How to group."
)
@click.option("--components", type=click.IntRange(1, 1000), metavar="N", help="Axes to use.  [default: 4 a cluster]")
@_shared
@table_options("clusters")
def cluster_command(
    docs: tuple[Path, ...],
    reading: Reading,
    everything: bool,
    summary: bool,
    plot: Path | None,
    html: Path | None,
    results: Results,
    **method: Any,
) -> None:
    """Group similar documents, and show each group's typical words and documents.

    DOCS is a folder, a table, or a file with a document a line. Labels are optional, and only judge the result.
    With -o, a table keeps its own columns, row for row.

    \b
    Examples:
      ngram cluster posts/ --clusters 12
      ngram cluster letters/ --by style -o groups.csv
    """
    from ngramlab.documents.clustering import cluster_documents

    _refuse_contradictions(everything, summary, bool(html), results)
    found = _read(docs, reading, results)
    result = cluster_documents(found, **method)
    _draw(result.map, result, plot, html)
    if results.as_json and summary:
        print_json({"clusters": result.clusters, "agreement": result.agreement})
    elif results.as_json:
        results.write(result.as_columns())
    else:
        with results.commentary():
            _print_clusters(result, with_documents=not summary)
        if summary and not results.for_reading:
            results.write(_as_table(result.clusters))
        elif not results.for_reading:
            _write_rows(found, result.as_columns(), results)
        elif everything:
            _print_documents(found, ["cluster"], [[cluster] for cluster in result.assignments.tolist()])


def _refuse_contradictions(everything: bool, summary: bool, has_page: bool, results: Results) -> None:
    if everything and summary:
        raise UsageError("--all lists every document, and --summary none. Leave out one of the two.")
    if settings.was_given("top") and results.as_json and not (summary or has_page):
        raise UsageError("--top counts words, which --json gives only with --summary. Add that, or leave out --top.")


def _read(docs: tuple[Path, ...], reading: Reading, results: Results) -> "Documents":
    from ngramlab.text.documents import read_documents

    return read_documents(list(docs), labelled=False, all_columns=bool(results.path), **reading)


def _write_rows(found: "Documents", columns: Columns, results: Results) -> None:
    """Write a row for each document.

    If all the documents came from tables with the same columns, those columns replace `source` and `label`.
    """
    batches = found.own_columns
    sizes = [len(next(iter(own.values()))) for own in batches]
    if sum(sizes) < len(found) or any(list(own) != list(batches[0]) for own in batches):
        if batches:
            log.warning("The inputs do not all have the same columns, so %s has none of theirs.", results.path)
        results.write(columns)
        return
    added = {name: values for name, values in columns.items() if name not in ("source", "label")}
    for own, (start, stop) in zip(batches, pairwise(accumulate(sizes, initial=0)), strict=True):
        results.write(beside_own(own, {name: values[start:stop] for name, values in added.items()}))


def _draw(chart: "DocumentMap", clustering: "Clustering | None", plot: Path | None, html: Path | None) -> None:
    if plot:
        from ngramlab.report.documents.pictures import draw_map

        draw_map(chart, plot, clustering)
    if html:
        from ngramlab.report.documents.map_page import write_map

        write_map(chart, html, clustering)


def _print_axes(result: "DocumentMap") -> None:
    how = "exact" if result.method == "exact" else "by Nyström's approximation"
    aspect = " by style" if result.by == "style" else ""
    print_line(f"{len(result.documents):,} documents{aspect}, {result.kernel} kernel, {how}")
    print_line()
    rows = []
    for axis in result.axes:
        rows.append((str(axis.axis), f"{axis.variance:.1%}", "-", ", ".join(axis.negative_words)))
        rows.append(("", "", "+", ", ".join(axis.positive_words)))
    print_table(("axis", "variance", "end", "words"), rows)


def _print_clusters(result: "Clustering", with_documents: bool) -> None:
    found, headline = result.map.documents, f"in {len(result.clusters):,} clusters"
    if result.probabilities is not None:
        headline += " of a Gaussian mixture"
    if result.agreement is not None:
        headline += f"; agreement with the labels {result.agreement:.2f} (adjusted Rand index, 0 by chance)"
    print_line(f"{len(found):,} documents {headline}")
    texts = dict(zip(found.sources, found.texts, strict=True))
    for cluster in result.clusters:
        label = f", {cluster.label_share:.0%} {cluster.label}" if cluster.label else ""
        print_line()
        print_line(f"Cluster {cluster.cluster} (size {cluster.size:,}{label}): {', '.join(cluster.words)}")
        if with_documents:
            print_table((), (("", source, " ".join(texts[source][:300].split())[:70]) for source in cluster.typical))


def _as_table(records: list[Any]) -> dict[str, list[Any]]:
    """Return axes or clusters as columns, with each list of words in one cell."""
    rows = [vars(record) for record in records]
    return {name: [", ".join(row[name]) if type(row[name]) is list else row[name] for row in rows] for name in rows[0]}


def _print_documents(found: "Documents", headers: list[str], values: list[list[Any]]) -> None:
    """Print the first documents, one for each row of values."""
    columns = {"source": found.sources, "label": found.labels} if any(found.labels) else {"source": found.sources}
    print_line()
    print_table([*columns, *headers], ([*own, *row] for *own, row in zip(*columns.values(), values, strict=False)))
    if len(values) < len(found):
        print_line(f"... and {len(found) - len(values):,} more: see --all, -o or --json.")

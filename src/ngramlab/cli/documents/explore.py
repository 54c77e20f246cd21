"""`ngram map` and `ngram cluster`."""

from pathlib import Path
from typing import Any

import click

from ngramlab.cli import document_options, options
from ngramlab.cli.output import print_json, print_line, print_table

#: The table of a map lists this many documents, unless all are asked for.
_LISTED = 10


def _shared(command: Any) -> Any:
    for option in (
        options.as_json,
        options.seed(),
        options.html,
        options.plot,
        document_options.reading,
        click.option("--summary", is_flag=True, help="Leave out the documents, in JSON too."),
        click.option("--all", "everything", is_flag=True, help="List every document, as --json does."),
        click.option("--top", type=click.IntRange(min=1), default=8, metavar="N", help="Words to show.  [default: 8]"),
        document_options.weighting,
        document_options.orders("--chars", "Use character n-grams of these orders, within words."),
        document_options.orders("--words", "Use word n-grams of these orders.  [default: 1]"),
    ):
        command = option(command)
    return command


@click.command("map")
@document_options.docs
@click.option("--kernel", type=document_options.KERNELS, default="cosine", show_default=True, help="How to compare.")
@click.option("--components", type=click.IntRange(1, 1000), default=2, metavar="N", help="Axes.  [default: 2]")
@click.option(
    "--landmarks",
    type=click.IntRange(2, 12_000),
    metavar="N",
    help="Approximate the kernel from N documents.  [default: 2,000, beyond 12,000 documents]",
)
@_shared
def map_command(
    docs: tuple[Path, ...],
    reading: dict[str, Any],
    everything: bool,
    summary: bool,
    plot: Path | None,
    html: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Place documents on a map, by kernel PCA of their words.

    DOCS is a folder, a table, or a file with a document a line. Labels are optional, and only colour the points.

    \b
    Examples:
      ngram map posts/ --html map.html
      ngram map messages.csv --kernel jaccard --plot map.png
    """
    from ngramlab.documents.mapping import map_documents

    result = map_documents(list(docs), **settings, **reading)
    _draw(result, None, plot, html)
    found = result.documents
    rows = zip(found.sources, found.labels, result.coordinates.tolist(), strict=True)
    if as_json and summary:
        print_json({name: getattr(result, name) for name in ("kernel", "method", "approximation_error", "axes")})
    elif as_json:
        for source, label, coordinates in rows:
            print_json({"source": source, "label": label, "coordinates": coordinates})
    else:
        how = "exact" if result.method == "exact" else "by Nyström's approximation"
        print_line(f"{len(found):,} documents, {result.kernel} kernel, {how}")
        print_line()
        ends = (
            row
            for axis in result.axes
            for row in (
                (str(axis.axis), f"{axis.variance:.1%}", "-", ", ".join(axis.negative_words)),
                ("", "", "+", ", ".join(axis.positive_words)),
            )
        )
        print_table(("axis", "variance", "end", "words"), ends)
        if not (summary or plot or html):
            headers = [f"axis {axis.axis}" for axis in result.axes]
            _list(
                found,
                headers,
                [[f"{x:+.4f}" for x in row] for row in result.coordinates[: None if everything else _LISTED]],
            )


@click.command("cluster")
@document_options.docs
@click.option("--clusters", type=int, metavar="N", help="How many.  [default: as many as labels, or up to 10]")
@click.option(
    "--method", type=click.Choice(["kmeans", "mixture"]), default="kmeans", show_default=True, help="How to group."
)
@click.option("--components", type=click.IntRange(1, 1000), metavar="N", help="Axes to use.  [default: 4 a cluster]")
@_shared
def cluster_command(
    docs: tuple[Path, ...],
    reading: dict[str, Any],
    everything: bool,
    summary: bool,
    plot: Path | None,
    html: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Group similar documents, and show each group's typical words and documents.

    DOCS is a folder, a table, or a file with a document a line. Labels are optional, and only judge the result.

    \b
    Examples:
      ngram cluster posts/ --clusters 12
      ngram cluster messages.csv --method mixture --json
    """
    from ngramlab.documents.clustering import cluster_documents

    result = cluster_documents(list(docs), **settings, **reading)
    _draw(result.map, result, plot, html)
    found, assignments = result.map.documents, result.assignments.tolist()
    if as_json and summary:
        print_json({"clusters": result.clusters, "agreement": result.agreement})
    elif as_json:
        for i, (source, label, cluster) in enumerate(zip(found.sources, found.labels, assignments, strict=True)):
            doubt = {} if result.probabilities is None else {"probability": result.probabilities[i]}
            print_json({"source": source, "label": label, "cluster": cluster} | doubt)
    else:
        agreement = "" if result.agreement is None else f"; agreement with the labels {result.agreement:.2f} (NMI)"
        print_line(f"{len(found):,} documents in {len(result.clusters):,} clusters{agreement}")
        texts = dict(zip(found.sources, found.texts, strict=True))
        for cluster in result.clusters:
            label = f", {cluster.label_share:.0%} {cluster.label}" if cluster.label else ""
            print_line()
            print_line(f"Cluster {cluster.cluster} (size {cluster.size:,}{label}): {', '.join(cluster.words)}")
            print_table((), (("", source, " ".join(texts[source][:300].split())[:70]) for source in cluster.typical))
        if everything and not summary:
            _list(found, ["cluster"], [[cluster] for cluster in assignments])


def _draw(chart: Any, clustering: Any, plot: Path | None, html: Path | None) -> None:
    if plot:
        from ngramlab.report.documents import draw_map

        draw_map(chart, plot, clustering)
    if html:
        from ngramlab.report.map_page import write_map

        write_map(chart, html, clustering)


def _list(found: Any, headers: list[str], values: list[list[Any]]) -> None:
    """Print the first documents, one for each row of values."""
    labelled = any(found.labels)
    rows = zip(found.sources, found.labels, values, strict=False)
    print_line()
    print_table(["source", *["label"] * labelled, *headers], ([s, *[label] * labelled, *v] for s, label, v in rows))
    if len(values) < len(found):
        print_line(f"... and {len(found) - len(values):,} more: see --all or --json.")

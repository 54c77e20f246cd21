"""The map as a page, with hover, search, zoom and a legend. `map_page.js` draws it on a canvas."""

from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from ngramlab.report.colours import COLOURS
from ngramlab.report.documents.groups import axis_titles, groups_of, plane, point_names, title
from ngramlab.report.page import table, tag, write_page

if TYPE_CHECKING:
    from ngramlab.documents.clustering import Clustering
    from ngramlab.documents.mapping import DocumentMap

#: The page holds about this many characters of text, shared equally if the documents have more.
_TEXT_BUDGET = 24_000_000

_STYLE = """
#tools { display: flex; gap: .75rem; align-items: center; flex-wrap: wrap; margin: .75rem 0; }
#search { font: inherit; padding: .3rem .5rem; width: 18rem; max-width: 100%; }
#chart { display: flex; gap: 1rem; flex-wrap: wrap; } #frame { position: relative; flex: 1 1 32rem; min-width: 0; }
#map { width: 100%; height: min(72vh, 42rem); display: block; cursor: crosshair; touch-action: none; }
#legend { flex: 0 1 17rem; max-height: min(72vh, 42rem); overflow-y: auto; }
#legend button, #hits button { display: block; font: inherit; font-size: .875rem; border: 0; background: none;
    cursor: pointer; text-align: left; padding: .1rem 0; overflow-wrap: anywhere; color: inherit; }
#legend canvas { width: 14px; height: 14px; margin-right: .4rem; } #legend [aria-pressed=false] { opacity: .35; }
#hits button { color: #0072B2; }
#tip { position: absolute; width: 20rem; background: #fff; border: 1px solid #888; padding: .4rem .6rem;
    font-size: .8rem; pointer-events: none; overflow-wrap: anywhere; white-space: pre-line; }
#tip::first-line, #reader::first-line { font-weight: 600; }
#reader { white-space: pre-wrap; overflow-wrap: anywhere; max-height: 24rem; overflow-y: auto; background: #f6f6f6;
    padding: .75rem; font-size: .875rem; margin-top: .75rem; }
"""


def write_map(chart: "DocumentMap", path: Path | str, clustering: "Clustering | None" = None) -> None:
    """Write the page. It holds the documents' text, or as much of each as keeps it quick to open."""
    found, (names, codes) = chart.documents, groups_of(chart, clustering)
    most = _longest_kept(sorted(map(len, found.texts)))
    data = {
        "points": plane(chart).round(6).tolist(),
        "groups": codes.tolist(),
        "names": names,
        "colours": COLOURS[:7],
        "axes": axis_titles(chart),
        "sources": found.sources,
        "pointNames": point_names(chart),
        "texts": [text if most is None or len(text) <= most else text[:most] + "…" for text in found.texts],
    }
    how = "exact" if chart.method == "exact" else "by Nyström's approximation"
    cut = "" if most is None else f" Search covers each document's first {most:,} characters."
    ends = [(a.axis, f"{a.variance:.1%}", ", ".join(a.negative_words), ", ".join(a.positive_words)) for a in chart.axes]
    body = [
        tag("p", f"Kernel PCA with the {chart.kernel} kernel, {how}.{cut}", class_="note"),
        tag(
            "p", "Point at a document to see it, and click to read it. Scroll to zoom, and drag to move.", class_="note"
        ),
        tag(
            "div",
            tag("input", id="search", type="search", placeholder="Search", aria_label="Search the documents"),
            tag("button", "Reset view", id="reset"),
            tag("span", id="count", role="status"),
            id="tools",
        ),
        tag(
            "div",
            tag("div", tag("canvas", id="map", aria_label="The map"), tag("div", id="tip", hidden=""), id="frame"),
            tag("div", id="legend"),
            id="chart",
        ),
        tag("div", id="hits"),
        tag("div", id="reader", hidden=""),
    ]
    if clustering:
        rows = [(c.cluster, c.size, ", ".join(c.words), ", ".join(c.typical)) for c in clustering.clusters]
        body += [tag("h2", "Clusters"), table(("Cluster", "Size", "Typical words", "Typical documents"), rows)]
    body += [tag("h2", "Axes"), table(("Axis", "Variance", "Words at the low end", "Words at the high end"), ends, [1])]
    script = (files(__package__) / "map_page.js").read_text(encoding="utf-8")
    write_page(path, f"A map of {title(chart)}", *body, style=_STYLE, script=script, data=data)


def _longest_kept(lengths: list[int]) -> int | None:
    """Return the length in characters, 80 at least, at which to cut texts to fit `_TEXT_BUDGET`, or None if all fit.

    `lengths` are those of the texts, shortest first.
    """
    room = _TEXT_BUDGET
    for done, length in enumerate(lengths):
        if length * (len(lengths) - done) > room:
            return max(room // (len(lengths) - done), 80)
        room -= length
    return None

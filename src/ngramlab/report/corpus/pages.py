"""A concordance, and the overlap of texts with a corpus, each as one page."""

import unicodedata
from collections.abc import Iterator
from pathlib import Path

from ngramlab.errors import UsageError
from ngramlab.report.page import Html, table, tag, write_page
from ngramlab.runtime.progress import some_of
from ngramlab.search.concordance import Concordance
from ngramlab.search.overlap import Overlap, Overlaps

#: How many characters of a long stretch without matches are shown at each of its ends.
_CONTEXT_CHARS = 400

_CONCORDANCE_STYLE = """
body { max-width: none; } .lines { overflow-x: auto; }
td { white-space: pre; padding: .15rem 0; font-family: Georgia, serif; unicode-bidi: isolate; }
th { padding-right: 0; } .left { text-align: right; } .match { font-weight: 600; color: #0072B2; text-align: center; }
.source { padding-inline-end: 1.5rem; font: .85rem/1.8 system-ui, sans-serif; color: #555; }
[dir=rtl] .left { text-align: left; } [dir=rtl] .right, [dir=rtl] .source { text-align: right; }
input, select { font: inherit; margin-right: 1rem; }
"""
_CONCORDANCE_SCRIPT = r"""
const body = document.querySelector("tbody"), rows = [...body.rows];
const filter = document.getElementById("filter"), order = document.getElementById("order");
const words = text => text.toLowerCase().match(/[\p{L}\p{M}\p{N}'’]+|\S/gu) || [];
const keys = {
  left: row => words(row.cells[1].textContent).reverse().join(" "),
  match: row => words(row.cells[2].textContent).join(" "),
  right: row => words(row.cells[3].textContent).join(" "),
};
function show() {
  const wanted = filter.value.toLowerCase(), key = keys[order.value], compare = new Intl.Collator().compare;
  let shown = rows.filter(row => row.textContent.toLowerCase().includes(wanted));
  if (key) shown = shown.map(row => [key(row), row]).sort((a, b) => compare(a[0], b[0])).map(pair => pair[1]);
  body.replaceChildren();
  for (const row of shown) body.append(row);
  document.getElementById("shown").textContent = `${shown.length.toLocaleString("en")} shown`;
}
filter.oninput = order.onchange = show;
"""
_OVERLAP_STYLE = """
h2, td { overflow-wrap: anywhere; } mark { background: #E69F0050; }
.text { white-space: pre-wrap; font-family: Georgia, serif; max-width: 48rem; overflow-wrap: anywhere; }
.holder { font: .75rem system-ui, sans-serif; background: #1a1a1a; color: #fff; padding: .1rem .3rem; margin: 0 .3rem; }
.gap { display: block; margin: .5rem 0; font: .85rem system-ui, sans-serif; color: #555; }
"""


def write_concordance(found: Concordance, path: Path | str) -> None:
    """Write the hits one above another. The reader can filter them, and sort them by either side."""
    rows = (
        tag(
            "tr",
            tag("td", tag("bdi", f"{hit.source}:{hit.line}"), class_="source"),
            tag("td", hit.left, class_="left"),
            tag("td", hit.match, class_="match"),
            tag("td", hit.right, class_="right"),
        )
        for hit in found
    )
    orders = {"": "as found", "left": "the words on the left", "match": "the match", "right": "the words on the right"}
    choices = (tag("option", text, value=value) for value, text in orders.items())
    controls = tag(
        "p",
        tag("label", "Keep lines with ", tag("input", type="search", id="filter")),
        tag("label", "Sort by ", tag("select", *choices, id="order")),
        tag("span", f"{len(found):,} shown", id="shown", class_="note", aria_live="polite"),
    )
    direction = "rtl" if found and _is_right_to_left(found[0].match + found[0].right) else "ltr"
    write_page(
        path,
        f"Concordance of {found.phrase}",
        tag("p", f"Hits: {found.occurrences:,}. Documents: {found.documents:,}.", class_="note"),
        controls,
        tag("div", tag("table", tag("tbody", *rows)), class_="lines", dir=direction),
        style=_CONCORDANCE_STYLE,
        script=_CONCORDANCE_SCRIPT,
    )


def write_overlaps(overlaps: Overlaps, path: Path | str) -> None:
    """Write the summary, and each text that has matches with those marked. The most covered comes first."""
    if any(found.covered_tokens and not found.matches for found in overlaps):
        raise UsageError("These overlaps lack their texts. Measure them with matches=True.")
    matched = sorted((found for found in overlaps if found.matches), key=lambda found: -found.covered_share)
    rows = [
        [
            tag("a", found.source, href=f"#text{number}"),
            found.tokens,
            found.longest_match,
            f"{found.covered_share:.1%}",
            some_of(found.found_in),
        ]
        for number, found in enumerate(matched)
    ]
    contents = [table(["text", "tokens", "longest match", "covered", "found in"], rows, numeric=[3])] if rows else []
    sections = (
        tag(
            "section",
            tag("h2", found.source),
            tag("div", *_marked(found), class_="text", dir="auto"),
            id=f"text{number}",
        )
        for number, found in enumerate(matched)
    )
    write_page(path, "Overlap with the corpus", tag("p", overlaps.summary), *contents, *sections, style=_OVERLAP_STYLE)


def _marked(found: Overlap) -> Iterator[str]:
    """Yield a text with each match marked, and followed by the documents that hold it."""
    stop = 0
    for match in found.matches:
        yield from _shortened(found.text[stop : match.start])
        start, stop = max(match.start, stop), match.stop  # Two subwords may share a character.
        yield tag("mark", found.text[start:stop], title=f"{match.tokens:,} tokens")
        yield tag("bdi", some_of(match.found_in, 2), class_="holder", title="\n".join(match.found_in[:20]))
    yield from _shortened(found.text[stop:])


def _shortened(text: str) -> list[str | Html]:
    """Return a text whole or, if it is long, its two ends with a note of how much lies between them."""
    if len(text) <= 3 * _CONTEXT_CHARS:
        return [text]
    gap = tag("span", f"[{len(text) - 2 * _CONTEXT_CHARS:,} characters with no match]", class_="gap")
    return [text[:_CONTEXT_CHARS], gap, text[-_CONTEXT_CHARS:]]


def _is_right_to_left(text: str) -> bool:
    """Tell whether the first character that has a direction of its own is written from right to left."""
    directions = (direction for direction in map(unicodedata.bidirectional, text) if direction in ("L", "R", "AL"))
    return next(directions, "L") != "L"

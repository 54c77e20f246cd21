"""Authorship results as one page for a reader who is no statistician."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ngramlab.authorship.model import AuthorModel
from ngramlab.authorship.questions.segment import Segmentation
from ngramlab.report.author_findings import Number, author_colours, finding
from ngramlab.report.colours import COLOURS
from ngramlab.report.page import Html, image, table, tag, write_page

_STYLE = """
.verdict { font-size: 1.25rem; font-weight: 600; border-left: 4px solid #0072B2; padding: .4rem .8rem;
           background: #f2f7fb; }
h3 { font-size: 1rem; margin-bottom: 0; } .note { max-width: 48rem; } h2 { overflow-wrap: anywhere; }
.text { white-space: pre-wrap; font-family: Georgia, serif; max-width: 48rem; overflow-wrap: anywhere; }
.text b { font: 600 .75rem system-ui, sans-serif; background: #1a1a1a; color: #fff; padding: .1rem .3rem;
          margin-right: .3rem; }
""" + "".join(f".author{k} {{ background: {colour}30; }}" for k, colour in enumerate(COLOURS))
_CAUTION = (
    "These figures compare habits of wording. Genre, subject, date, an editor or an imitator can shift them, so "
    "the known works should resemble the questioned text in all but authorship. Weigh the result with other evidence."
)


def write_findings(path: Path | str, results: Sequence[Any], model: AuthorModel | None = None) -> None:
    """Write results of `attribute`, `verify`, `segment` or `compare`, with what the model that gave them knew."""
    findings = list(map(finding, results))
    body = [tag("p", _CAUTION, class_="note")]
    if len(findings) > 1:
        links = [[tag("a", found.source, href=f"#text{k}"), found.verdict] for k, found in enumerate(findings)]
        body.append(table(["text", "finding"], links))
    for k, result in enumerate(results):
        text = [_divided_text(result)] if isinstance(result, Segmentation) else []
        body.append(tag("section", *section(result), *text, id=f"text{k}"))
    write_page(path, "Who wrote it?", *body, *(_known_works(model) if model else []), style=_STYLE)


def section(result: Any) -> list[Html]:
    """Return one result's verdict, tables and picture, for a page or a notebook."""
    found = finding(result)
    parts = [tag("h2", found.source), tag("p", found.verdict, class_="verdict"), *(tag("p", r) for r in found.remarks)]
    for title, guide, headers, rows in found.tables:
        if rows:
            numeric = [i for i, cell in enumerate(rows[0]) if isinstance(cell, Number)]
            parts += [tag("h3", title), tag("p", guide, class_="note"), table(headers, rows, numeric)]
    if isinstance(result, Segmentation):
        from ngramlab.report.segment_plot import plot_segments  # Only this page waits for matplotlib.

        parts.append(image(plot_segments(result), "Each author's probability along the text"))
    return parts


def _divided_text(result: Segmentation) -> Html:
    colours = author_colours(result)
    parts = (
        tag("span", tag("b", part.label), result.text[part.start : part.end], class_=f"author{colours[part.label]}")
        for part in result.segments
    )
    return tag("div", *parts, class_="text")


def _known_works(model: AuthorModel) -> list[Html]:
    info = model.info()
    notes = [
        f"Method: {info.method}{', with content words masked' * info.masked}. Probabilities were calibrated on "
        f"{info.calibration_passages:,} held-out passages."
    ]
    if any(author.works == 1 for author in info.authors):
        notes.append("Where an author has one work, it was tested against itself, which overstates the probabilities.")
    rows = [[author.name, author.works, author.tokens] for author in info.authors]
    return [
        tag("h2", "The known works"),
        tag("p", " ".join(notes), class_="note"),
        table(["author", "works", "tokens"], rows),
    ]

"""Authorship results as one page for a reader who is no statistician, with what is needed to repeat them."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

from ngramlab.authorship.model import AuthorModel
from ngramlab.authorship.questions.attribute import Attribution
from ngramlab.authorship.questions.compare import Comparison
from ngramlab.authorship.questions.segment import Segmentation
from ngramlab.authorship.questions.verify import Verification
from ngramlab.report.authors.contexts import contexts
from ngramlab.report.authors.findings import Number, Result, author_colours, finding
from ngramlab.report.colours import COLOURS
from ngramlab.report.page import Html, image, table, tag, write_page

_STYLE = """
.verdict { font-size: 1.25rem; font-weight: 600; border-left: 4px solid #0072B2; padding: .4rem .8rem;
           background: #f2f7fb; }
h3 { font-size: 1rem; margin-bottom: 0; } .note { max-width: 48rem; } h2 { overflow-wrap: anywhere; }
.text { white-space: pre-wrap; font-family: Georgia, serif; max-width: 48rem; overflow-wrap: anywhere; }
.text b { font: 600 .75rem system-ui, sans-serif; background: #1a1a1a; color: #fff; padding: .1rem .3rem;
          margin-right: .3rem; }
.bar { height: .8rem; margin-top: .35rem; } .use { font-family: Georgia, serif; }
mark { background: #fbe7b5; font-weight: 600; }
""" + "".join(f".author{k} {{ background: {colour}30; }}" for k, colour in enumerate(COLOURS))
_CAUTION = (
    "These figures compare habits of wording. Genre, subject, date, an editor or an imitator can shift them, so "
    "the known works should resemble the questioned text in all but authorship. Weigh the result with other evidence."
)
#: The width of the heaviest evidence's bar, in CSS's unit rem.
_BAR_REM = 6
#: The page lists no more known works than this.
_MOST_WORKS = 5000


def write_findings(
    path: Path | str,
    results: Sequence[Result],
    model: AuthorModel | None = None,
    settings: Mapping[str, object] | None = None,
) -> None:
    """Write results of `attribute`, `verify`, `segment` or `compare`.

    With the `model` that gave them, the page has its known works, and the evidence in context. `settings` are any
    others to record.
    """
    body = [tag("p", _CAUTION, class_="note")]
    links = [[tag("a", f.source, href=f"#text{k}"), f.verdict] for k, f in enumerate(map(finding, results))]
    body.append(table(["text", "finding"], links))
    body += _overview(results, model)
    for k, result in enumerate(results):
        parts = section(result)
        if isinstance(result, Segmentation):
            parts.append(_divided_text(result))
        if isinstance(result, Attribution) and result.evidence and model:
            parts += _evidence_in_context(result, model)
        body.append(tag("section", *parts, id=f"text{k}"))
    body += _to_repeat(results, model, settings or {})
    write_page(path, "Who wrote it?", *body, style=_STYLE)


def section(result: Result) -> list[Html]:
    """Return one result's verdict, tables and picture, for a page or a notebook."""
    found = finding(result)
    parts = [tag("h2", found.source), tag("p", found.verdict, class_="verdict")]
    parts += [tag("p", sentence) for sentence in (*found.warnings, *found.remarks)]
    for title, guide, headers, rows in found.tables:
        if rows:
            numeric = [i for i, cell in enumerate(rows[0]) if isinstance(cell, Number)]
            parts += [tag("h3", title), tag("p", guide, class_="note"), table(headers, rows, numeric)]
    if isinstance(result, Segmentation):
        from ngramlab.report.authors.segment_plot import plot_segments  # Only a picture waits for matplotlib.

        parts.append(image(plot_segments(result), "Each author's probability along the text"))
    return parts


def _overview(results: Sequence[Result], model: AuthorModel | None) -> list[Html]:
    """Return one chart of all the results of each kind."""
    from ngramlab.report.authors.attribution_plot import plot_attributions
    from ngramlab.report.authors.ratio_plots import plot_comparisons, plot_verifications

    charts = []
    attributions = [result for result in results if isinstance(result, Attribution) and result.tokens]
    if attributions and model and model.works:
        charts.append(image(plot_attributions(attributions, model), "The questioned texts among the known works"))
    if verifications := [result for result in results if isinstance(result, Verification) and result.references]:
        charts.append(image(plot_verifications(verifications), "The strength of the evidence"))
    if comparisons := [result for result in results if isinstance(result, Comparison) and result.label]:
        charts.append(image(plot_comparisons(comparisons), "How much closer each text is to one candidate"))
    return charts


def _evidence_in_context(answer: Attribution, model: AuthorModel) -> list[Html]:
    """Return a heading, and a table of each n-gram of the evidence with its weight and its first uses in the text."""
    rows = []
    for item, uses in zip(answer.evidence, contexts(answer, model.learnt.views([answer.text])), strict=True):
        side = 0 if item.weight > 0 else 1
        bar = tag(
            "div", class_="bar", style=f"width: {_BAR_REM * abs(item.weight):.2f}rem; background: {COLOURS[side]}"
        )
        lines = [
            tag("div", f"… {left} ", tag("mark", match), f" {right} …", class_="use") for left, match, right in uses
        ]
        rows.append([item.ngram, answer.between[side], bar, tag("div", *lines) if lines else "Its absence counts."])
    return [tag("h3", "The evidence in context"), table(["n-gram", "favours", "weight", "first uses"], rows)]


def _divided_text(result: Segmentation) -> Html:
    """Return the whole text, with each part labelled and coloured by its author."""
    colours = author_colours(result)
    parts = (
        tag("span", tag("b", part.label), result.text[part.start : part.end], class_=f"author{colours[part.label]}")
        for part in result.segments
    )
    return tag("div", *parts, class_="text")


def _to_repeat(results: Sequence[Result], model: AuthorModel | None, given: Mapping[str, object]) -> list[Html]:
    """Return the version, the settings and the known works."""
    settings: dict[str, object] = {"ngram version": version("ngramlab")}
    for result in results[:1]:
        if isinstance(result, Attribution):
            settings["unlisted"] = result.unlisted
        if isinstance(result, Segmentation):
            settings |= {"authors": ", ".join(result.authors), "run words": result.run_words}
    if model:
        info = model.info()
        settings |= {
            "method": info.method,
            "content words masked": "yes" if info.masked else "no",
            "tokens a passage": info.passage_tokens,
            "held-out passages": info.calibration_passages,
        }
    settings |= {name.replace("_", " "): value for name, value in given.items() if value is not None}
    rows = [[name, ", ".join(map(str, v)) if isinstance(v, list | tuple) else str(v)] for name, v in settings.items()]
    return [tag("h2", "To repeat this"), table(["setting", "value"], rows), *(_known_works(model) if model else [])]


def _known_works(model: AuthorModel) -> list[Html]:
    """Return a table of the writers, and one of their first `_MOST_WORKS` works."""
    info = model.info()
    writers = [[author.name, "candidate", author.works, author.tokens] for author in info.authors]
    writers += [[writer.name, "background", writer.works, writer.tokens] for writer in info.background]
    parts = [tag("h3", "The known works"), table(["writer", "role", "works", "tokens"], writers)]
    if model.works:
        rows = [[work.author, work.title, work.tokens] for work in model.works[:_MOST_WORKS]]
        summary = tag("summary", f"{len(rows):,} of {len(model.works):,} works, by title")
        parts.append(tag("details", summary, table(["writer", "work", "tokens"], rows), open=""))
    return parts

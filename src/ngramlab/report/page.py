"""The one HTML page: self-contained, offline, and with users' text always escaped.

A `str` is text wherever it is given. Only `Html` is markup, and these functions return it:

    write_page(path, "Title", tag("p", "1 < 2", class_="note"), table(["word"], [["<script>"]]))
"""

import base64
import hashlib
import html
import io
import json
from collections.abc import Iterable, Sequence
from numbers import Number
from pathlib import Path
from typing import Any

from ngramlab.report.overwriting import PAGE_MARK, check_page
from ngramlab.store.files import created

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff; max-width: 70rem; margin: 0 auto;
       padding: 1rem 1.5rem 3rem; }
h1 { font-size: 1.5rem; margin-bottom: .25rem; overflow-wrap: anywhere; } h2 { font-size: 1.15rem; margin-top: 2rem; }
table { border-collapse: collapse; margin: .75rem 0; } img { max-width: 100%; }
th, td { text-align: left; vertical-align: top; padding: .25rem 1rem .25rem 0; border-bottom: 1px solid #ddd; }
.number { text-align: right; font-variant-numeric: tabular-nums; } .note { color: #555; margin: .25rem 0; }
"""
_VOID = ("br", "hr", "img", "input", "meta")


class Html(str):
    """Markup that is safe as it stands."""


def write_page(path: Path | str, title: str, *body: Any, style: str = "", script: str = "", data: Any = None) -> None:
    """Write a page headed by `title`. `style` and `script` are our own code; the script finds `data` in `DATA`.

    The page's policy lets no other script run, and nothing load from anywhere.
    """
    if script:
        script = f"const DATA = JSON.parse(document.getElementById('data').textContent);\n{script}"
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        Html(PAGE_MARK),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", Html(_STYLE + style)),
    )
    values = Html(json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"))
    scripts = [tag("script", values, type="application/json", id="data"), tag("script", Html(script))] if script else []
    page = tag("html", head, tag("body", tag("h1", title), *body, *scripts), lang="en")
    check_page(Path(path))
    with created(Path(path), replace=True) as file:
        file.write(f"<!doctype html>\n{page}\n".encode(errors="replace"))


def tag(element: str, /, *children: Any, **attributes: Any) -> Html:
    """Return an element. Write `class_` for class and `aria_label` for aria-label."""
    settings = "".join(f' {k.rstrip("_").replace("_", "-")}="{html.escape(str(v))}"' for k, v in attributes.items())
    inside = "".join(child if isinstance(child, Html) else html.escape(str(child)) for child in children)
    return Html(f"<{element}{settings}>" + ("" if element in _VOID else f"{inside}</{element}>"))


def table(headers: Sequence[Any], rows: Iterable[Sequence[Any]], numeric: Iterable[int] = ()) -> Html:
    """Return a table. Columns that start with a number, or whose index is in `numeric`, are aligned right."""
    rows = list(rows)
    right = {*numeric, *(i for row in rows[:1] for i, value in enumerate(row) if isinstance(value, Number))}

    def line(element: str, cells: Sequence[Any]) -> Html:
        shown = (f"{cell:,}" if isinstance(cell, int) else cell for cell in cells)
        return tag(
            "tr", *(tag(element, c, class_="number") if i in right else tag(element, c) for i, c in enumerate(shown))
        )

    return tag("table", tag("thead", line("th", headers)), tag("tbody", *(line("td", row) for row in rows)))


def image(figure: Any, description: str) -> Html:
    """Return a matplotlib figure as a picture inside the page."""
    from ngramlab.report.style import SCREEN_DPI  # Only a page with a picture waits for matplotlib.

    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=SCREEN_DPI)
    return tag("img", src=f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}", alt=description)

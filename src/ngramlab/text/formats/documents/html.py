"""Web pages: the text that a reader sees, without menus, scripts, footnotes or page numbers."""

import re
from collections.abc import Iterator

from lxml import etree

from ngramlab.errors import InputError
from ngramlab.text.decoding import decode_whole
from ngramlab.text.formats.documents.markup import Element, Role, outermost, paragraphs_in, tag_of

_ROLES = {
    **dict.fromkeys(
        (
            *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "div", "dl"),
            *("dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header"),
            *("hr", "li", "main", "ol", "p", "section", "summary", "table", "td", "th", "tr", "ul"),
        ),
        Role.PARAGRAPH,
    ),
    **dict.fromkeys(
        (
            *("head", "title", "script", "style", "noscript", "template", "svg", "iframe", "nav", "button", "select"),
            *("rt", "rp", "annotation", "del"),
        ),
        Role.SKIPPED,
    ),
    "pre": Role.PREFORMATTED,
    "br": Role.LINE,
}
#: The attributes that say what an element is, and the words in them that mark it as no part of the text.
_KIND_ATTRIBUTES = ("class", "role", "epub:type", "{http://www.idpf.org/2007/ops}type")
_NOT_TEXT = frozenset(
    (
        *("navigation", "toc", "pagenum", "pagebreak", "noteref", "fnanchor", "footnote", "footnotes", "endnotes"),
        *("rearnotes", "headerlink", "noprint"),
        *("mw-editsection", "mw-portlet", "mw-references-wrap", "reflist", "catlinks"),  # Wikipedia's own parts.
    )
)
_NOT_DISPLAYED = re.compile(r"display\s*:\s*none", re.IGNORECASE)


def paragraphs(content: bytes, name: str) -> Iterator[str]:
    """Yield the paragraphs of a page in UTF-8."""
    # A browser shows what follows these tags too, but the parser would stop at them.
    text = re.sub(r"(?i)</(?:html|body)\s*>", "", decode_whole(content, name))
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(text.encode(), parser) if text.strip() else None
    if faults := parser.error_log.filter_from_fatals():
        raise InputError(f"{name} cannot be read whole as HTML ({faults[0].message.strip()}). Save it as text.")
    return iter(()) if root is None else page_paragraphs(root)


def page_paragraphs(root: Element) -> Iterator[str]:
    """Yield the paragraphs of a parsed page: those of its `main` element, if it has one."""
    for part in outermost(root, "main") or [root]:
        yield from paragraphs_in(part, _role)


def _role(element: Element) -> Role:
    tag = tag_of(element)
    if element.attrib and tag not in ("html", "body") and _is_no_text(element, tag):
        return Role.SKIPPED
    return _ROLES.get(tag, Role.INLINE)


def _is_no_text(element: Element, tag: str) -> bool:
    """Whether an element's attributes hide it, or mark it as a menu, a note or the like."""
    kinds = " ".join(element.get(attribute, "") for attribute in _KIND_ATTRIBUTES).replace("doc-", "").split()
    is_hidden = element.get("hidden") is not None or _NOT_DISPLAYED.search(element.get("style", "")) is not None
    return is_hidden or not _NOT_TEXT.isdisjoint(kinds) or (tag == "sup" and "reference" in kinds)

"""XML, and TEI above all: the body of the text, without its header, notes or rejected readings."""

from collections.abc import Iterator
from functools import cache

from ngramlab.text.formats.html import page_paragraphs
from ngramlab.text.formats.markup import Element, Role, outermost, paragraphs_in, parse_xml, tag_of

_TEI_ROOTS = ("TEI", "TEI.2", "teiCorpus")
_TEI_ROLES = {
    **dict.fromkeys(
        (
            *("ab", "byline", "cell", "closer", "dateline", "div", "div1", "div2", "div3", "epigraph", "head", "item"),
            *("label", "lg", "list", "opener", "p", "salute", "signed", "sp", "speaker", "stage", "trailer", "u"),
        ),
        Role.PARAGRAPH,
    ),
    **dict.fromkeys(("teiHeader", "note", "fw", "del", "rdg", "figDesc", "gap", "desc", "index"), Role.SKIPPED),
    "l": Role.LINE,
    "lb": Role.SPACE,
    "space": Role.SPACE,
}
#: Where an edition offers a `choice`, these are what its editor corrected.
_TEI_CORRECTED = ("sic", "orig", "abbr")
_PARAGRAPH_TAGS = ("p", "para", "div")
_NOTE_TAGS = ("note", "footnote", "fn")


def paragraphs(content: bytes, name: str) -> Iterator[str]:
    """Yield the paragraphs of an XML text in UTF-8: those of its `body` elements, if it has any."""
    root = parse_xml(content, name, "utf-8")
    if tag_of(root) == "html":
        yield from page_paragraphs(root)
        return

    @cache
    def holds_text(parent: Element) -> bool:
        return any(text and text.strip() for text in (parent.text, *(child.tail for child in parent)))

    def plain_role(element: Element) -> Role:
        """In a schema that we do not know, an element is inline if it stands among words."""
        tag, parent = tag_of(element), element.getparent()
        is_inline = parent is not None and holds_text(parent)
        if tag in _NOTE_TAGS and is_inline:
            return Role.SKIPPED
        if tag == "w":  # A word of an annotated corpus.
            return Role.SPACE
        return Role.INLINE if is_inline and tag not in _PARAGRAPH_TAGS else Role.PARAGRAPH

    for body in outermost(root, "body") or [root]:
        yield from paragraphs_in(body, _tei_role if tag_of(root) in _TEI_ROOTS else plain_role)


def _tei_role(element: Element) -> Role:
    tag = tag_of(element)
    if element.get("break") == "no":
        return Role.JOIN
    if tag in _TEI_CORRECTED and tag_of(element.getparent()) == "choice":
        return Role.SKIPPED
    return _TEI_ROLES.get(tag, Role.INLINE)

"""XML, and TEI above all: the body of the text, without its header, notes or rejected readings."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain

from ngramlab.text.formats.documents import html
from ngramlab.text.formats.documents.markup import Element, Role, outermost, paragraphs_in, parse_xml, tag_of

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
_FEED_ROOTS = ("rss", "{http://www.w3.org/2005/Atom}feed")
#: Where a feed's post keeps its body, the fullest form first.
_POST_BODIES = ("encoded", "content", "description", "summary")
_PARAGRAPH_TAGS = ("p", "para", "div")
_NOTE_TAGS = ("note", "footnote", "fn")


def paragraphs(content: bytes, name: str) -> Iterator[str]:
    """Yield the paragraphs of an XML text in UTF-8: those of its `body` elements, if it has any."""
    root = parse_xml(content, name, "utf-8")
    if tag_of(root) == "html":
        return html.page_paragraphs(root)
    if root.tag in _FEED_ROOTS:
        return _feed_paragraphs(root, name)
    role_of = _tei_role if tag_of(root) in _TEI_ROOTS else _plain_roles()
    return chain.from_iterable(paragraphs_in(body, role_of) for body in outermost(root, "body") or [root])


def _plain_roles() -> Callable[[Element], Role]:
    """Return the role function for an unknown schema: an element is inline if its parent has text of its own."""

    @cache
    def holds_text(parent: Element) -> bool:
        return any(text and text.strip() for text in (parent.text, *(child.tail for child in parent)))

    def plain_role(element: Element) -> Role:
        tag, parent = tag_of(element), element.getparent()
        is_inline = parent is not None and holds_text(parent)
        if tag in _NOTE_TAGS and is_inline:
            return Role.SKIPPED
        if tag == "w":  # A word of an annotated corpus.
            return Role.SPACE
        return Role.INLINE if is_inline and tag not in _PARAGRAPH_TAGS else Role.PARAGRAPH

    return plain_role


def _feed_paragraphs(root: Element, name: str) -> Iterator[str]:
    """Yield the title and the body of each post in a feed or a blog's export. A body is usually HTML, escaped."""
    for post in root.iter("{*}item", "{*}entry"):
        yield post.findtext("{*}title", "").strip()
        bodies = (body for tag in _POST_BODIES for body in post.iterfind("{*}" + tag))
        for body in bodies:
            if len(body):
                yield from html.page_paragraphs(body)
                break
            if body.text and body.text.strip():
                yield from html.paragraphs(body.text.replace("\n\n", "<p>").encode(), name)
                break


def _tei_role(element: Element) -> Role:
    tag = tag_of(element)
    if element.get("break") == "no":
        return Role.JOIN
    if tag in _TEI_CORRECTED and tag_of(element.getparent()) == "choice":
        return Role.SKIPPED
    if tag == "stage" and tag_of(element.getparent()) == "stage":
        return Role.INLINE
    return _TEI_ROLES.get(tag, Role.INLINE)

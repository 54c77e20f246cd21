"""OpenDocument's text files: the body with its tracked changes accepted, and without footnotes or comments."""

from collections.abc import Iterator

from ngramlab.text.formats.documents.archive import Archive
from ngramlab.text.formats.documents.markup import Element, Role, outermost, paragraphs_in, tag_of

_ROLES = {
    "p": Role.PARAGRAPH,
    "h": Role.PARAGRAPH,
    "line-break": Role.LINE,
    "s": Role.SPACE,
    "tab": Role.SPACE,
    **dict.fromkeys(
        ("note", "annotation", "tracked-changes", "table-of-content", "ruby-text", "binary-data", "desc"), Role.SKIPPED
    ),
}


def paragraphs(content: bytes, name: str) -> Iterator[str]:
    """Yield the paragraphs of an ODT file."""
    for body in outermost(Archive(content, name).xml("content.xml"), "body"):
        yield from paragraphs_in(body, _role)


def _role(element: Element) -> Role:
    return _ROLES.get(tag_of(element), Role.INLINE)

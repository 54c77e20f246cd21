"""Word's files: the body with its tracked changes accepted, and without headers, footnotes or comments."""

import re
from collections.abc import Iterator

from ngramlab.text.formats.documents.archive import Archive
from ngramlab.text.formats.documents.markup import Element, Role, paragraphs_in, tag_of

_ROLES = {
    "p": Role.PARAGRAPH,
    "br": Role.LINE,
    "cr": Role.LINE,
    "tab": Role.SPACE,
    "noBreakHyphen": Role.HYPHEN,
    # Settings, deletions, field codes, phonetic guides, and the second copy of a text box for older programs.
    **dict.fromkeys(("pPr", "rPr", "del", "moveFrom", "instrText", "rt", "Fallback"), Role.SKIPPED),
}


def paragraphs(content: bytes, name: str) -> Iterator[str]:
    """Yield the paragraphs of a DOCX file."""
    archive = Archive(content, name)
    bodies = [member for member in archive.members if re.fullmatch(r"word/document\d*\.xml", member)]
    root = archive.xml(min(bodies, default="word/document.xml"))
    for element in root.iter():
        element.tail = None
        if tag_of(element) != "t":  # Other elements hold settings, such as a picture's position.
            element.text = None
    return paragraphs_in(root, _role)


def _role(element: Element) -> Role:
    return _ROLES.get(tag_of(element), Role.INLINE)

"""From a tree of elements to paragraphs: the walk that HTML, XML and the word processors' formats share."""

import re
from collections.abc import Callable, Iterator
from enum import Enum, auto
from html.entities import html5
from typing import Any

from lxml import etree

from ngramlab.errors import InputError

#: An lxml element.
Element = Any

_NAMED_ENTITY = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos);)(\w+;)")
#: While a paragraph is gathered, this stands for a line break, since the markup's own line ends mean nothing.
_BREAK = "\u2028"
#: This marks where two halves of a word are to be joined, as when it was divided at a printed line's end.
_JOIN = "\uffff"


class Role(Enum):
    """What an element means for the text."""

    INLINE = auto()
    PARAGRAPH = auto()
    #: A paragraph whose own line ends count.
    PREFORMATTED = auto()
    #: It ends a line, as a line of verse or a line break does.
    LINE = auto()
    SPACE = auto()
    HYPHEN = auto()
    JOIN = auto()
    #: It is left out, with all that it holds.
    SKIPPED = auto()


_CLOSING_MARK = {Role.LINE: _BREAK, Role.SPACE: " ", Role.HYPHEN: "-", Role.JOIN: _JOIN}
_BLOCKS = (Role.PARAGRAPH, Role.PREFORMATTED)


def paragraphs_in(root: Element, role_of: Callable[[Element], Role]) -> Iterator[str]:
    """Yield the paragraphs below an element. A run of white space is one space, and two line breaks end a paragraph."""
    parts: list[str] = []
    roles: list[Role] = []
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        if event == "start":
            role = role_of(element) if isinstance(element.tag, str) else Role.SKIPPED
            roles.append(role)
            text = element.text
            if role is Role.SKIPPED:
                walk.skip_subtree()
                continue
        else:
            role = roles.pop()
            parts.append(_CLOSING_MARK.get(role, ""))
            text = element.tail if roles else None
        if role in _BLOCKS:
            yield from _tidied("".join(parts))
            parts = []
        if text:
            parts.append(text.replace("\n", _BREAK) if Role.PREFORMATTED in roles else text)
    yield from _tidied("".join(parts))


def parse_xml(content: bytes, name: str, encoding: str | None = None) -> Element:
    """Return the root of an XML text. Nothing is loaded from outside it: no DTD, and no external entity."""
    parser = etree.XMLParser(
        encoding=encoding,
        resolve_entities="internal",
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        return etree.fromstring(_NAMED_ENTITY.sub(_by_number, content.lstrip()), parser)
    except etree.XMLSyntaxError as error:
        cause = " ".join(str(error.msg).split())
        raise InputError(f"{name} is not well-formed XML ({cause}). Correct it, or try --format html.") from None


def tag_of(element: Element) -> str:
    """Return an element's name without its namespace."""
    return element.tag.rpartition("}")[2]


def outermost(root: Element, tag: str) -> list[Element]:
    """Return the elements of this name, in any namespace, that lie in no other of that name."""
    anywhere = "{*}" + tag
    return [element for element in root.iter(anywhere) if next(element.iterancestors(anywhere), None) is None]


def _by_number(entity: re.Match[bytes]) -> bytes:
    """Rewrite a named HTML entity, such as `&mdash;`, as numeric references, which need no DTD."""
    characters = html5.get(entity[1].decode())
    return b"".join(b"&#%d;" % ord(character) for character in characters) if characters else entity[0]


def _tidied(text: str) -> Iterator[str]:
    """Return the paragraphs in gathered text, with `_JOIN` and `_BREAK` applied and white space collapsed."""
    if _JOIN in text:
        text = re.sub(rf"[-¬]?\s*{_JOIN}\s*", "", text)
    lines = "\n".join([_single_spaced(line) for line in text.split(_BREAK)])
    return filter(None, (paragraph.strip() for paragraph in lines.split("\n\n")))


def _single_spaced(line: str) -> str:
    # Most lines need nothing, and these two tests take far less time than splitting.
    return line.strip() if line.isprintable() and "  " not in line else " ".join(line.split())

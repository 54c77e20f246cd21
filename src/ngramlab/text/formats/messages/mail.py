"""Mail, as one `.eml` message or an mbox file of many: what each sender wrote, without quotations or signature."""

import codecs
import email
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from email.errors import MessageError
from email.header import decode_header, make_header
from email.message import Message
from email.utils import parseaddr

from ngramlab.text.decoding import as_meant, as_utf8
from ngramlab.text.formats.documents import html
from ngramlab.text.formats.sniffing import MBOX_SEPARATOR
from ngramlab.text.streams import joined, peek, whole_lines, with_line_feeds

_SEPARATOR = re.compile(rb"^" + MBOX_SEPARATOR, re.MULTILINE)
#: What follows one of these lines is a signature, an earlier message, or a mailing list's footer.
_END_OF_OWN_WORDS = re.compile(
    r"^(?:-- *$|[ \t]*-{3,} ?(?:Original Message|Forwarded (?:by|message)|next part)"
    r"|(?:_{20,}\n+)?From: .*\n+(?:Sent|Date): |_{47} *$|#{72} *$)",
    re.MULTILINE | re.IGNORECASE,
)
#: Quoted lines, with the "On Monday, Ann wrote:" above them.
_QUOTATION = re.compile(r"^(?:(?:On .*\n)?.*(?:wrote|writes|schrieb|écrit|escribió).*: *\n+)?(?:>.*\n?)+", re.MULTILINE)
_HTML_QUOTATION = re.compile(r"<div class=.gmail_quote.*|<blockquote.*</blockquote>", re.DOTALL | re.IGNORECASE)


def messages(blocks: Iterable[bytes], name: str) -> Iterator[dict[str, str]]:
    """Yield each message's `text`, `author`, `address`, `subject` and `date`."""
    start, blocks = peek(blocks, b"")
    if start.startswith(codecs.BOM_UTF8) or b"\0" in start[:100]:  # An editor has saved it, perhaps as UTF-16.
        start, blocks = peek(as_utf8(blocks, name, None), b"")
    blocks = map(with_line_feeds, whole_lines(blocks, name))
    for stored in _in_mailbox(blocks, name) if start.startswith(b"From ") else [joined(blocks, name)]:
        message = email.message_from_bytes(stored)
        if "from" not in message and not message.is_multipart() and not _text_of(message).strip():
            continue
        author, address = parseaddr(str(message["from"] or ""))
        yield {
            "text": _own_words(_body(message, name)),
            "author": _decoded_header(author) or address,
            "address": address,
            "subject": _decoded_header(message["subject"]),
            "date": _decoded_header(message["date"]),
        }


def _in_mailbox(blocks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """Yield the messages one at a time. Python's `mailbox` needs a file on disk, and cuts at any line with "From "."""
    parts: list[bytes] = []
    for block in blocks:
        rest, *starts = _SEPARATOR.split(block)
        parts.append(rest)
        for start in starts:
            if any(parts):
                yield joined(parts, name).replace(b"\n>From ", b"\nFrom ")
            parts = [start]
    yield joined(parts, name).replace(b"\n>From ", b"\nFrom ")


def _body(message: Message, name: str) -> str:
    """Return the first part in plain text, or else the first in HTML. Attachments are not the body."""
    parts = list(_own_parts(message))
    for kind in ("text/plain", "text/html"):
        for part in parts:
            if part.get_content_type() == kind and (text := _text_of(part)).strip():
                if kind == "text/html":
                    return "\n\n".join(html.paragraphs(_HTML_QUOTATION.sub("", text).encode(), name))
                return text.replace("\r\n", "\n")
    return ""


def _own_parts(part: Message) -> Iterator[Message]:
    """Yield the parts that hold text or data, without attachments and without anything inside an enclosed mail."""
    if part.get_content_disposition() == "attachment" or part.get_content_maintype() == "message":
        return
    if not part.is_multipart():
        yield part
        return
    for inner in part.get_payload():
        if isinstance(inner, Message):
            yield from _own_parts(inner)


def _text_of(part: Message) -> str:
    """Decode a part's body by its declared charset, or else as UTF-8, or else as Windows-1252.

    The fallbacks are for the many messages that declare ASCII, or nothing, and hold other characters.
    """
    data = part.get_payload(decode=True)
    if not isinstance(data, bytes):
        return ""
    for encoding in (part.get_content_charset("utf-8"), "utf-8"):
        with suppress(ValueError, LookupError):
            return data.decode(as_meant(encoding))
    return data.decode("cp1252", errors="replace")


def _own_words(text: str) -> str:
    """Return a body without its quoted lines, cut off where a signature or a forwarded message starts."""
    if end := _END_OF_OWN_WORDS.search(text):
        text = text[: end.start()]
    return _QUOTATION.sub("\n", text).strip()


def _decoded_header(value: object) -> str:
    text = str(value or "")
    with suppress(ValueError, LookupError, MessageError):
        text = str(make_header(decode_header(text)))
    return " ".join(text.encode(errors="replace").decode().split())

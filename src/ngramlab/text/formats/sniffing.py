"""Telling a file's format from its first bytes or its first lines, and naming what cannot be read."""

import re

from ngramlab.text.decoding import NotTextError, as_meant
from ngramlab.text.formats.fasttext import is_fasttext

_SIGNATURES = re.compile(
    rb"(?P<pdf>%PDF-\d)|(?P<rtf>\{\\rtf)|(?P<zip>PK\x03\x04)|(?P<ole>\xd0\xcf\x11\xe0)"
    rb"|(?P<parquet>PAR1\x15)|(?P<arrow>ARROW1\0|\xff{4})|(?P<sqlite>SQLite format 3\0)"
    rb"|(?P<picture>\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|....ftyp(?:heic|avif))"
    rb"|(?P<recording>ID3[\2-\4]|OggS\0|fLaC|RIFF....WAVE|\0\0\0.ftyp)|(?P<djvu>AT&TFORM)"
    rb"|(?P<kindle>.{60}BOOKMOBI)|(?P<tar>.{257}ustar[ \0]{2})",
    re.DOTALL,
)
#: What each signature that cannot be read stands for, and what to do.
_UNREADABLE = {
    "ole": ("an old Word file, an Outlook message or a locked Office file", "Save it as .docx, .eml or text."),
    "picture": ("a picture", "If it shows text, run OCR on it first."),
    "recording": ("a recording", "Give its transcript or its subtitles."),
    "djvu": ("a DjVu scan", "Extract its text with djvutxt."),
    "kindle": ("a Kindle book", "Convert it to EPUB."),
    "tar": ("a tar archive", "Unpack it, and name the folder."),
    "zip": ("a ZIP archive", "Unpack it, and name the folder."),
}
#: The line before each message of an mbox file.
MBOX_SEPARATOR = rb"From \S.{0,200} (?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) \w{3} +\d+ \d\d:\d\d.{0,30}\n"
_DATE = r"\d{1,4}[./-] ?\d\d?[./-] ?\d{1,4}\.?"
#: A time, perhaps with "PM", "p. m." or a word for the part of the day before it.
_TIME = r"(?:[^\W\d]+\s?)?\d\d?[:.]\d\d(?:[:.]\d\d)?(?:\s?[^\W\d][^\]\n-]{0,5}?)?"
#: What starts each message of WhatsApp's export: on an iPhone, and on Android.
WHATSAPP_STAMP = rf"\u200e?(?:\[({_DATE},?\s+{_TIME})\]|({_DATE},?\s+{_TIME})\s[-–—])[^\S\n]"
#: A quick look for a stamp. Someone may have typed a few lines above an export.
_MAY_BE_STAMP = re.compile(r"(?:.*+\n){0,5}?\u200e?\[?\d+[./-]")
_OPENINGS = re.compile(
    r"\s*(?:(?P<html>(?:<\?xml[^>]*>\s*)?(?i:<!DOCTYPE html|<html[\s>]))|(?P<xml><\?xml |<TEI[\s>])"
    r"|(?P<subtitles>WEBVTT|\d+\s+\d\d:\d\d:\d\d[,.]\d+ --> )"
    r"|(?P<conllu>(?:#.*\n)*1(?:-\d)?(?:\t[^\t\n]+){9}\r?\n)|(?P<chat>window\.YTD\.))"
)
#: Keys that only the exports of Discord and of Telegram have.
_CHAT_KEYS = re.compile(
    r'\A\s*\{\s*"guild"\s*:\s*\{|"(?:from_id|text_entities|date_unixtime|personal_information)"\s*:'
)
_DECLARED_ENCODING = re.compile(rb"""(?:<\?xml[^>]+encoding|<meta[^>]+charset)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)


def signature_of(start: bytes) -> str | None:
    """Return what a file's first bytes show it to be, if that is no text: a format, "zip", "picture" and so on."""
    found = _SIGNATURES.match(start)
    return found.lastgroup if found else None


def unreadable(signature: str, name: str) -> NotTextError:
    """Return the error that names a file for what it is."""
    kind, remedy = _UNREADABLE[signature]
    return NotTextError(f"{name} is {kind}, not text. {remedy}")


def is_mailbox(start: bytes) -> bool:
    """Whether a file starts as an mbox file does."""
    return start.startswith(b"From ") and re.match(MBOX_SEPARATOR + rb"[\w-]+: ", start) is not None


def is_chat_export(start: str) -> bool:
    """Whether JSON starts as an export of Discord or Telegram does."""
    is_object = start.lstrip().startswith("{") and "}\n{" not in start
    return is_object and ('"messages"' in start or "Telegram" in start) and _CHAT_KEYS.search(start) is not None


def sniff(start: str) -> str | None:
    """Return the format of document or messages that a text's first lines show, if any."""
    if found := _OPENINGS.match(start):
        return found.lastgroup
    if is_fasttext(start):
        return "fasttext"
    return "whatsapp" if _is_whatsapp(start) else None


def declared_encoding(start: bytes) -> str | None:
    """Return the encoding that a web page or an XML file names, as a browser would understand it."""
    found = _DECLARED_ENCODING.search(start, 0, 4096)
    try:
        name = as_meant(found[1].decode()) if found else None
    except LookupError:
        return None
    # These bytes have been found not to be UTF-8, and a declaration that can be read as ASCII is not in UTF-16.
    if name is None or name.startswith("utf"):
        return None
    return "cp1252" if name == "ascii" else name


def _is_whatsapp(start: str) -> bool:
    """Whether a text starts as a WhatsApp export: at least half of its time stamps are followed by a sender.

    A program's log, whose "senders" are levels such as INFO, does not count. Nor does prose that quotes a few messages.
    """
    if not _MAY_BE_STAMP.match(start, 0, 1000):
        return False
    stamped = re.findall(rf"^{WHATSAPP_STAMP}([^:\n]{{1,60}}:\s)?", start, re.MULTILINE)
    senders = [sender for _, _, sender in stamped if sender]
    is_log = any(re.match(r"\W*(INFO|DEBUG|WARN|ERROR)", sender) for sender in senders)
    is_quotation = not re.match(WHATSAPP_STAMP, start) and 2 * len(stamped) < start.count("\n")
    return bool(senders) and 2 * len(senders) >= len(stamped) and not (is_log or is_quotation)

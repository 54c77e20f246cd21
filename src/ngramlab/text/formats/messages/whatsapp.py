"""WhatsApp's text export, from Android or an iPhone: each message with its sender, without the app's own notices."""

import re
from collections.abc import Iterable, Iterator

from ngramlab.text.decoding import text_lines
from ngramlab.text.formats.sniffing import WHATSAPP_STAMP

_STAMP = re.compile(WHATSAPP_STAMP)
#: A notice may hold a colon too, but only inside the quotes round a group's name.
_SENDER = re.compile(r'([^:"“]{1,60}):(?:\s|$)')
#: What the app writes in a message's place. An iPhone starts all of these with a left-to-right mark.
_NOTICE = re.compile(
    r"\u200e.*|<[^<>\d]{4,40}>|null|This message was deleted\.?|You deleted this message\.?|Missed (?:voice|video) call"
    r"|\S+\.\w{3,4} \([\w ]+\)|.* \u200e(?:\w+ omitted|<.*>)|Messages and calls are end-to-end encrypted\..*"
)
_EDITED = re.compile(r" \u200e?<This message was edited>$")
_DIRECTION_MARKS = "\u200e\u202a\u202c\u2068\u2069~\u202f "


def messages(blocks: Iterable[bytes], name: str) -> Iterator[dict[str, str]]:
    """Yield each message's `text`, `author` and `date`."""
    for date, first, *rest in _entries(text_lines(blocks, name)):
        sender = _SENDER.match(first)
        if not sender:
            continue
        first = _EDITED.sub("", first[sender.end() :])
        lines = rest if _NOTICE.fullmatch(first) else [first, *rest]  # A picture's caption follows its notice.
        if text := _EDITED.sub("", "\n".join(lines)).strip():
            yield {"text": text, "author": sender[1].strip(_DIRECTION_MARKS), "date": date}


def _entries(lines: Iterable[str]) -> Iterator[list[str]]:
    """Yield each time stamp, followed by the lines that it heads."""
    entry = ["", ""]
    for line in lines:
        if stamp := _STAMP.match(line):
            yield entry
            entry = [stamp[1] or stamp[2], line[stamp.end() :]]
        else:
            entry.append(line)
    yield entry

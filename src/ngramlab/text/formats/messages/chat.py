"""The JSON exports of Discord, Telegram and X: each message as it was written, without the app's own notices."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ngramlab.errors import InputError
from ngramlab.text.decoding import decode_whole
from ngramlab.text.formats.entities import unescaped
from ngramlab.text.streams import joined

#: X's archive is a script that assigns the JSON to a variable.
_ASSIGNMENT = re.compile(r"\A\s*window\.YTD\.[\w.]+\s*=")
#: The types of entry that a person wrote, in Discord and in Telegram.
_WRITTEN = ("Default", "Reply", "message")


def messages(blocks: Iterable[bytes], name: str) -> Iterator[dict[str, Any]]:
    """Yield each message with its own fields, and with `text`. Its sender, if it names one, is `author`."""
    text = _ASSIGNMENT.sub("", decode_whole(joined(blocks, name), name))
    try:
        export = json.loads(text)
        for message in _from_x(export) if isinstance(export, list) else _from_chats(export):
            # A message that was cut short may end in half of a character.
            yield message | {"text": message["text"].encode(errors="replace").decode()}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{name} is no whole export of Discord, Telegram or X ({error}). Export it again, or try --format jsonl."
        ) from None


def _from_chats(export: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield the messages that people wrote in an export of Discord or Telegram."""
    for chat in export["chats"]["list"] if "chats" in export else [export]:
        for message in chat["messages"]:
            if message.get("type", "message") not in _WRITTEN:
                continue
            if "content" in message:  # Discord
                yield message | {"text": message["content"]}
                continue
            # Telegram gives a text that has links or emphasis as a list of its parts.
            parts = [part if isinstance(part, str) else part["text"] for part in message.get("text", "")]
            yield message | {"text": "".join(parts), "author": message.get("from") or message.get("from_id")}


def _from_x(entries: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Yield the direct messages and the tweets in an archive of X."""
    for entry in entries:
        if "dmConversation" in entry:
            for event in entry["dmConversation"]["messages"]:
                if message := event.get("messageCreate"):
                    yield message | {"text": unescaped(message["text"]), "author": message["senderId"]}
        elif "full_text" in (tweet := entry.get("tweet", entry)):
            yield tweet | {"text": unescaped(tweet["full_text"])}

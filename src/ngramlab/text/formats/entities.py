"""Texts that were escaped for a web page on their way into a table, as tweets are: `fish &amp; chips`."""

import re
from collections.abc import Iterable

_CHARACTERS = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#39;": "'", "&#x27;": "'"}
_ESCAPE = re.compile("|".join(_CHARACTERS))
_BARE = re.compile(r"[<>]|&(?!#?\w+;)")


def is_escaped(texts: Iterable[str]) -> bool:
    """Whether escapes such as `&amp;` outnumber bare `&`, `<` and `>` in the texts' first 2,000 characters.

    Texts about HTML hold escapes too, but more bare characters.
    """
    sample = "\n".join(text[:2000] for text in texts)
    return "&" in sample and len(_ESCAPE.findall(sample)) > len(_BARE.findall(sample))


def unescaped(text: str) -> str:
    """Replace the escapes in `_CHARACTERS` by their characters. Other entities stay."""
    return _ESCAPE.sub(lambda found: _CHARACTERS[found[0]], text)

"""Tokens joined by spaces, back to text as it is written."""

import re

import regex

from ngramlab.text.tokens.rules import EMOTICON, LINK, UNSPACED, compiled

_PAIRS = ("“”", "„“", "‘’", '""', "''", "«»", "»«", "__", "()", "[]")
#: Two marks of a pair with spaces inside them, and no third between them.
_PAIRED = [re.compile(r"(?<![^ (\[“‘\"]){0} ([^{0}{1}]+) {1}(?!\w)".format(*map(re.escape, pair))) for pair in _PAIRS]
_MARKS = re.escape("".join(sorted(set("".join(_PAIRS)))))
_ANY_MARK = re.compile(f"[{_MARKS}]")
_LONE_MARK = re.compile(rf"(?<![^ ])[{_MARKS}](?![^ ])")
#: The spaces to remove beside a mark that has no partner.
_OPENS = re.compile(rf"(?:(?<=^[{_MARKS}])|(?<=[(\[“‘„])) ")
_CLOSES = re.compile(r" (?=[)\]”’])| (?=[\"'_»«](?![^ ]))")
#: The spaces before and after punctuation that is written tight, and then those in scripts that have none
#: and in a run of emoji.
_TIGHT = re.compile(r" (?:(?=[.,;:!?%…}—]|--)|(?<=[{¿¡$£#—] )|(?<=-- ))")
_TIGHT_SCRIPTS = regex.compile(
    rf" (?=[\p{{Sentence_Terminal}}،؛\u3001-\u303f\uff01-\uff5e])|(?<=[\u3001-\u303f\uff01-\uff5e]) "
    rf"|(?<=[{UNSPACED}]) (?=[{UNSPACED}])"
    r"|(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}\ufe0f]) (?=\p{Extended_Pictographic})"
)
#: A sign that is repeated, as in << or ==, and words between asterisks, which a chat shows as bold.
_DOUBLED = re.compile(r"(?<![^ ])([<>=+&|*~/])(?: \1)+(?![^ ])")
_STARRED = re.compile(r"(?<![^ ])(\*+) ([^\W\d][^*]*) \1(?![^ ])")
#: Tokens that hold punctuation of their own. A quick look for one comes first.
_WHOLE = rf"(?<![^ ])(?:{EMOTICON}|{LINK}|[@#]\w[^ ]*+|[CF]#|[א-ת]++\"[א-ת]++)(?![^ ])"
_MAY_HOLD_WHOLE = re.compile(r"[:;=@#/<>^_][^ ]|[^ ][#_\"]")
#: No token holds a lone surrogate.
_STAND_IN = "\udc80"


def tidy(text: str) -> tuple[str, bool]:
    """Remove the spaces that writing leaves out. Also tell whether every quotation mark and bracket has its partner."""
    if not _MAY_HOLD_WHOLE.search(text):
        return _tidy_punctuation(text)
    whole = iter(compiled(_WHOLE).findall(text))
    text, balanced = _tidy_punctuation(compiled(_WHOLE).sub(_STAND_IN, text))
    return re.sub(_STAND_IN, lambda _: next(whole, _STAND_IN), text), balanced


def _tidy_punctuation(text: str) -> tuple[str, bool]:
    """Do the work of `tidy`, on text whose links, emoticons and the like are replaced by `_STAND_IN`."""
    balanced = True
    text = _DOUBLED.sub(lambda found: found[0].replace(" ", ""), text)
    if "*" in text:
        text = _STARRED.sub(r"\1\2\1", text)
    if _ANY_MARK.search(text):
        for pair, pattern in zip(_PAIRS, _PAIRED, strict=True):
            if pair[0] in text:
                text = pattern.sub(rf"{pair[0]}\1{pair[1]}", text)
        if _LONE_MARK.search(text):
            balanced = False
            text = _CLOSES.sub("", _OPENS.sub("", text))
    text = _TIGHT.sub("", text)
    return text if text.isascii() else _TIGHT_SCRIPTS.sub("", text), balanced

"""Subtitles in SRT, WebVTT or SubStation: the dialogue, with a rolling caption's words once."""

import html
import re
from collections.abc import Iterator
from itertools import pairwise

import pysubs2

from ngramlab.errors import InputError
from ngramlab.text.decoding import decode_whole

#: WebVTT's blocks of comments and styles, and a cue's own name on the line above its times.
_NO_CUE = re.compile(r"(?<=\n\n)(?:(?:NOTE|STYLE|REGION)\b.*\n(?:.+\n)*|(?!.*-->).+\n(?=.*-->))")
_TAG = re.compile(r"</?[a-z][^>\n]*>|<[\d:.]+>")
_SPEAKER_DASH = re.compile(r"^[-–—](?!-) ?|^>> ?")
#: Captions are rolling (each repeats the last lines of the one before) if at least this share of the cues do so.
_ROLLING_SHARE = 0.3


def paragraphs(content: bytes, name: str) -> Iterator[str]:
    """Yield what is said in each cue. A sentence that runs over several cues is one paragraph."""
    cues = _cues(decode_whole(content, name), name)
    repeated = [_repeated_chars(before, cue) for before, cue in pairwise([[], *cues])]
    is_rolling = sum(map(bool, repeated)) >= _ROLLING_SHARE * len(cues)
    texts = [" ".join(cue)[count if is_rolling else 0 :].strip() for cue, count in zip(cues, repeated, strict=True)]
    texts = list(filter(None, texts))
    # Automatic captions have no capitals or full stops to show where a sentence goes on.
    is_punctuated = 4 * sum(map(_ends_sentence, texts)) >= len(texts)
    paragraph = []
    for text, following in pairwise([*texts, ""]):
        paragraph.append(text)
        goes_on = following[:1].islower() or (following and text.endswith(","))
        if not (is_punctuated and goes_on and not _ends_sentence(text)):
            yield " ".join(paragraph)
            paragraph = []


def _cues(text: str, name: str) -> list[list[str]]:
    """Return the lines of each cue that has any, without their markup."""
    is_vtt = text.lstrip().startswith("WEBVTT")
    try:
        events = pysubs2.SSAFile.from_string(_NO_CUE.sub("", text) if is_vtt else text)
    except (pysubs2.Pysubs2Error, ValueError, LookupError):
        raise InputError(f"{name} holds no subtitles that can be read. Check it, or give --format text.") from None
    cues = []
    for event in events.get_text_events():
        lines = html.unescape(_TAG.sub("", event.plaintext)).splitlines()
        cues.append([_SPEAKER_DASH.sub("", " ".join(line.split())) for line in lines if line.strip()])
    return list(filter(None, cues))


def _repeated_chars(before: list[str], cue: list[str]) -> int:
    """Return how many characters at the start of `cue` repeat the last whole lines of the cue `before`."""
    text = " ".join(cue) + " "
    endings = (" ".join(before[start:]) + " " for start in range(len(before)))
    return next((len(ending) for ending in endings if text.startswith(ending)), 0)


def _ends_sentence(text: str) -> bool:
    return text.rstrip("\"'”’»)]").endswith((".", "!", "?", "。", "！", "？"))

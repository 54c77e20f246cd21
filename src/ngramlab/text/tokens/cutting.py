"""Applying the `rules` to runs: stretches of text with no ASCII white space in them."""

import re
import unicodedata
from typing import TYPE_CHECKING

from ngramlab.errors import UsageError
from ngramlab.text.tokens.rules import (
    END_MARK,
    LIKELY_END_MARK,
    LIKELY_SENTENCE_END,
    LOWER_CASE_MARK,
    MARKS,
    SENTENCE_END,
    compiled,
    token_pattern,
)
from ngramlab.text.tokens.vocabulary import SPECIAL

if TYPE_CHECKING:
    import regex

    from ngramlab.text.tokens.tokenizer import Tokenizer

#: Spaces beyond ASCII, which become plain ones, and the soft hyphen and byte-order mark, which go.
_ODD_SPACE = re.compile("[\x85\xa0\xad\u1680\u2000-\u200b\u2028\u2029\u202f\u205f\u3000\ufeff]")
_CURLY_APOSTROPHE = re.compile("[‘’ʼ]")
#: With an alphabet, a hyphen or slash that is outside it still parts two words, and a quotation mark is no word.
_WORD_BREAK = r"[\p{Pd}/]"
_LONE_APOSTROPHES = r"(?<![^\r])'++(?![^\r])"


def cut(runs: str, tokenizer: "Tokenizer") -> bytes:
    """Tokenise runs, given one a line. Return a line for each: its tokens and marks, separated by carriage returns."""
    if tokenizer.unit == "char" or tokenizer.alphabet:
        return _cut_by_patterns(runs, tokenizer).encode(errors="surrogateescape")
    # Most runs are one plain word, for which the patterns would take ten times as long to say the same.
    lines = runs.split("\n")[:-1]
    others = [row for row, run in enumerate(lines) if not ((run.isalnum() and run.isascii()) or run in SPECIAL)]
    by_patterns = _cut_by_patterns("".join(lines[row] + "\n" for row in others), tokenizer) if others else ""
    if tokenizer.splits_sentences:
        lines = [LOWER_CASE_MARK + run if run[0].islower() else run for run in lines]
    for row, tokens in zip(others, by_patterns.split("\n"), strict=False):
        lines[row] = tokens
    text = "\n".join(lines) + "\n"
    return (text.lower() if tokenizer.lowercase else text).encode(errors="surrogateescape")


def outside(alphabet: str) -> "regex.Pattern":
    """Return the pattern of a character that is neither in the alphabet, nor white space or a mark."""
    import regex

    members = "-".join(regex.escape(part) for part in alphabet.lower().split("-"))
    try:
        regex.compile(f"[{members}]")
    except regex.error:
        raise UsageError(f"{alphabet!r} is no alphabet. Give characters and ranges, such as a-z or a-zäöü.") from None
    return regex.compile(rf"(?![\n\r {MARKS}])[^{members}]")


def _cut_by_patterns(runs: str, tokenizer: "Tokenizer") -> str:
    """Do the work of `cut` with the regular expressions: normalise, mark the ends of sentences, and find the tokens."""
    text = runs if runs.isascii() else _normalised(runs, tokenizer)
    if tokenizer.splits_sentences:
        text = compiled(SENTENCE_END).sub(r"\g<0>" + END_MARK, text)
        text = compiled(LIKELY_SENTENCE_END).sub(r"\g<0>" + LIKELY_END_MARK, text)
        text = compiled(r"[\n ](?=\p{Ll})").sub(r"\g<0>" + LOWER_CASE_MARK, "\n" + text)[1:]
    alphabet = tokenizer.alphabet
    if alphabet and tokenizer.rules > 1:
        alphabet = _CURLY_APOSTROPHE.sub("'", alphabet)
    if alphabet and tokenizer.unit == "word" and tokenizer.rules > 1:
        return _words_in_alphabet(token_pattern(tokenizer.rules).findall(text), alphabet)
    if alphabet:
        text = outside(alphabet).sub("", text.lower())
    if tokenizer.unit == "char":
        return "\r".join(text.lower() if tokenizer.lowercase else text)
    return "\r".join(token_pattern(tokenizer.rules).findall(text))


def _normalised(text: str, tokenizer: "Tokenizer") -> str:
    text = _ODD_SPACE.sub(lambda found: "" if found[0] in "\u00ad\ufeff" else " ", text)
    text = unicodedata.normalize("NFC", text)
    if tokenizer.rules > 1 and (tokenizer.unit == "word" or tokenizer.alphabet):
        text = _CURLY_APOSTROPHE.sub("'", text)
    return text


def _words_in_alphabet(tokens: list[str], alphabet: str) -> str:
    """Join tokens by carriage returns, in lower case. A character outside the alphabet goes, or is a `_WORD_BREAK`."""
    text = compiled(_LONE_APOSTROPHES).sub("", "\r".join(tokens).lower())
    return outside(alphabet).sub(lambda found: "\r" if compiled(_WORD_BREAK).match(found[0]) else "", text)

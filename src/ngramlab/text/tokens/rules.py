"""The patterns that define a token and a sentence's end, for the `regex` module.

A stored model reads text by the rules that it was trained with, so no version of them may ever change. To improve
them, add a version.

1. Words with inner apostrophes and hyphens, numbers, abbreviations, and each other character alone.
2. Also whole: links, addresses, mentions, hashtags, emoticons, words such as and/or, and Hebrew abbreviations.
   Curly single quotes become straight. A space in Thai ends a sentence. Verse is read a line at a time.
"""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex

FIRST_RULES, LATEST_RULES = 1, 2

#: Scripts written without spaces. Each of their characters is a word.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Under "surrogateescape" these three encode to the marks of `spans`.
END_MARK, LIKELY_END_MARK, LOWER_CASE_MARK = "\udcfe", "\udcfd", "\udcfc"
MARKS = END_MARK + LIKELY_END_MARK + LOWER_CASE_MARK

_LETTER = rf"[a-zA-Z[[\p{{L}}\p{{M}}\p{{N}}\u200c\u200d]--[{UNSPACED}]]]"
_ABBREVIATION = (
    r"(?:(?i:mrs?|ms|dr|st|mme|mlle|messrs|prof|rev|capt|col|lt|sgt|jr|sr|mt|vs|cf|viz|vol|nr|hr|bzw)"
    r"|(?:\p{L}\.){1,5}\p{L}|[\p{Lu}--I])\."
)
#: No word of more letters than this is an abbreviation.
LONGEST_ABBREVIATION = 6
_SYMBOL = (
    r"<unk>|</?s>|\.{2,}|-{2,}|\p{Regional_Indicator}{2}"
    r"|\S(?:[\p{M}\p{Emoji_Modifier}]|\u200d\p{Extended_Pictographic})*+"
)

_IN_LINK = rf"[[\w#$%&*+/=@~\-]--[{UNSPACED}\u2000-\u2fff]]"
#: Punctuation and brackets belong to a link only inside it, and not at its end.
_REST_OF_LINK = rf"(?:(?:'|[.,:;!?]*+)(?:{_IN_LINK}++|\([!-'*-~]{{0,200}}+\)))*+"
_LABEL = r"[a-zA-Z0-9]{1,63}+(?:-[a-zA-Z0-9]{1,63}+){0,8}+"
_LINK_START = (
    r"[a-zA-Z]{3,8}+://|[wW]{3}\.(?=[a-zA-Z0-9])"
    rf"|(?:{_LABEL}\.){{1,8}}(?:(?:com|org|net|edu|gov|info|io|uk)(?:/|(?![\w\-]))|[a-z]{{2,3}}/(?=[a-zA-Z0-9]))"
)
_HOST = rf"{_LABEL}(?:\.{_LABEL})++"
_ADDRESS = rf"(?:mailto:)?[a-zA-Z0-9_]{{1,64}}+(?:[.%+\-][a-zA-Z0-9_]{{1,64}}+){{0,8}}+\+?@{_HOST}"
LINK = rf"(?=[a-zA-Z0-9][\w\-]{{0,99}}+[.:%+@][\w/@])(?:{_ADDRESS}|(?:{_LINK_START})(?:(?<=[/.]){_REST_OF_LINK})?)"
#: Straight after a word, `;)` and the like are more often the end of a remark in brackets.
EMOTICON = (
    r"(?::-?\)++|(?<![a-zA-Z0-9])(?:>?[:;=]['\-]?(?:\)++|\(++|[DPpO/|*\]\[])|</?3++|\^[_\-.]?\^|-_+-|>[_.]<)"
    r"|:-?(?:\(++|[DP]))(?![a-zA-Z0-9/])"
)
#: Hebrew marks an abbreviation with gershayim, which is typed as a double quote too. One after a prefix of a letter or
#: two may open a quotation instead, so there it joins only if at most three letters follow.
_HEBREW_JOINER = r"""[־׳״]|(?<=[א-ת]{3})"(?=[א-ת])|(?<=[א-ת])"(?=[א-ת](?![א-ת])|[א-ת]{2,3}+(?![א-ת"]))"""
_WORD_1 = rf"{_LETTER}++(?:['’_\-]{_LETTER}++)*+"
_WORD_2 = rf"(?:{_LETTER}++(?:(?:['_/\-]|(?<=[A-Z])&(?=[A-Z])|{_HEBREW_JOINER})(?={_LETTER})|׳(?!\w))?+)++"

#: For each version, what a token may be. The first that fits is taken.
_TOKENS = {
    1: (
        _ABBREVIATION + r"(?!\.)",
        r"\d++(?:[.,:]\d++)++",
        _WORD_1,
        _SYMBOL,
    ),
    2: (
        LINK,
        EMOTICON,
        rf"(?<![a-zA-Z0-9@#&])(?:@|#(?!\d++\b))(?:_*+{_WORD_2})++_*+(?:@{_HOST})?",
        r"[CF](?:\+\+|#)(?![a-zA-Z+#])",
        _ABBREVIATION + r"(?!\.)",
        r"\d++(?:[.,:]\d++)++",
        _WORD_2,
        _SYMBOL,
    ),
}
#: Tried before `_TOKENS`: line feeds and marks, and then, for speed, common tokens on which all versions agree.
_FIRST = (
    rf"[\n{MARKS}]",
    r"""[a-zA-Z0-9]++(?:['\-][a-zA-Z]++)*+(?=[\n!"();<=>?^]|--|,(?!\d))""",
    rf"""(?:[!"%&'()+,/?_]|-{{2,}}+|\.(?!\.))(?=[\x00-\x7f{MARKS}])""",
)

_CLOSERS = r"""[\p{Pe}\p{Pf}\p{Pi}"'_*]"""
_FULL_STOP = rf"\.(?<!\.\.|(?<![\p{{L}}\p{{N}}'’]){_ABBREVIATION})"
SENTENCE_END = rf"{_FULL_STOP}(?=\s)|[。！？।][。！？]*+[\p{{Pe}}\p{{Pf}}]*+"
#: This ends a sentence unless a lower-case letter comes next, as in: "Why?" she asked.
LIKELY_SENTENCE_END = rf"(?:{_FULL_STOP}|\.\.|[\p{{Sentence_Terminal}}…--.]){_CLOSERS}*+(?=\s)"
#: Thai has spaces round numbers and the repetition mark ๆ too, so neither counts as a letter here.
THAI_LETTER = "[ก-ฮะ-ฺเ-ๅ็-๎]"
THAI_SENTENCE_END = rf"{THAI_LETTER}[ \t\n]++(?={THAI_LETTER})"


def token_pattern(rules: int) -> "regex.Pattern":
    """Return the pattern that finds each token, line feed and mark."""
    return compiled("|".join((*_FIRST, *_TOKENS[rules])))


@cache
def compiled(source: str) -> "regex.Pattern":
    """Compile a pattern when it is first needed. Pretokenized text and plain words need none."""
    import regex

    return regex.compile(source, regex.VERSION1)

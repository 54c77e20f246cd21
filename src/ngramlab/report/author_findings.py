"""Authorship results as sentences and tables, worded once for the terminal and the page."""

from collections.abc import Sequence
from functools import singledispatch
from typing import Any, NamedTuple

from ngramlab import display
from ngramlab.authorship.questions.attribute import Attribution, Verification
from ngramlab.authorship.questions.compare import Comparison
from ngramlab.authorship.questions.segment import Segmentation
from ngramlab.report.colours import COLOURS

_SEEN = "The model was trained on this text, so the answer proves nothing."
_SHORT_TOKENS = 100


class Table(NamedTuple):
    """`guide` tells a newcomer how to read it."""

    title: str
    guide: str
    headers: list[str]
    rows: list[Sequence[Any]]


class Finding(NamedTuple):
    source: str
    verdict: str
    remarks: list[str]
    tables: list[Table]


class Number(str):
    """A number that is already formatted, and belongs on the right of its column."""


@singledispatch
def finding(result: Any) -> Finding:
    """Put one result into words."""
    raise TypeError(f"{type(result).__name__} is no authorship result.")


@finding.register
def _attribution(answer: Attribution) -> Finding:
    if not answer.tokens:
        return Finding(answer.source, "no words to judge", [], [])
    author, rival = answer.between
    dissent = [f"{method} prefers {name}" for method, name in answer.methods.items() if name != author]
    remarks = [f"The methods differ: {', '.join(dissent)}."] if dissent else []
    if not dissent and len(answer.methods) > 1:
        remarks = [f"All methods prefer {author}: {', '.join(answer.methods)}."]
    remarks += [f"With {answer.tokens} tokens there is little to go on."] * (answer.tokens < _SHORT_TOKENS)
    rows: list[Any] = [
        [
            c.author,
            chance(c.probability),
            *_fixed(1, c.log10_likelihood),
            *_fixed(3, c.bits_per_token),
            *_fixed(1, *c.z.values(), sign="+"),
        ]
        for c in answer.candidates
    ]
    rows.append(["none of these", chance(answer.none_probability), *[""] * (2 + len(answer.methods))])
    candidates = Table(
        "Candidates",
        "The probability is set by how often such scores proved right on known works that the model had not seen. "
        "A likelihood nearer zero, or fewer bits, means that the author's habits predict the text better, though it "
        "still favours authors with more known text. Each z is corrected for that. It says "
        "by how many standard deviations a method rates this text above other people's texts for that author.",
        ["author", "probability", "log10 likelihood", "bits a token", *(f"z {method}" for method in answer.methods)],
        rows,
    )
    evidence = Table(
        f"What weighed most between {author} and {rival}",
        "Rates are occurrences in a thousand tokens; the absence of an author's habit counts too. "
        "In patterns, * is any less common word, *ed one with that ending, X* a capitalised one and 0 a number. "
        "Words that name the subject are weaker evidence of authorship than small words and punctuation.",
        ["n-gram", "kind", "favours", "weight", "count", "rate here", f"in {author}", f"in {rival}"],
        [
            [
                e.ngram,
                e.kind,
                author if e.weight > 0 else rival,
                Number(f"{abs(e.weight):.2f}"),
                e.count,
                *_fixed(2, e.rate, e.author_rate, e.rival_rate),
            ]
            for e in answer.evidence
        ],
    )
    verdict = f"{answer.label or 'none of these'}, probability {chance(answer.probability)}"
    return Finding(answer.source, verdict, remarks + [_SEEN] * answer.seen, [candidates, evidence])


@finding.register
def _verification(answer: Verification) -> Finding:
    if not answer.tokens:
        return Finding(answer.source, f"no words to judge for {answer.author}", [], [])
    odds, side = 10 ** abs(answer.log10_ratio), "wrote" if answer.log10_ratio >= 0 else "did not write"
    saved = answer.bits_per_token_saved
    remarks = [
        f"The text is {odds:,.{int(odds < 10)}f} times as likely if {answer.author} {side} it "
        f"(log10 ratio {answer.log10_ratio:+z.2f}).",
        f"With content words masked, that author's model takes {abs(saved):.3f} bits a token "
        f"{'fewer' if saved >= 0 else 'more'} than the mean of "
        f"the other authors' ({answer.references}), each built from {answer.reference_tokens:,} tokens.",
    ]
    if answer.references < 5:
        remarks.append("So few others stand for everyone else that a similar stranger could score as well.")
    verdict = f"{answer.verdict} {answer.author}".replace("either way", "either way on")
    return Finding(answer.source, verdict, remarks + [_SEEN] * answer.seen, [])


@finding.register
def _comparison(result: Comparison) -> Finding:
    if result.label is None:
        return Finding(result.source, "no words to judge", [], [])
    interval = "too short for an interval" if result.low is None else f"95%: {result.low:,.1f} to {result.high:,.1f}"
    remarks = [f"Log10 likelihood ratio to {result.rival}, corrected for size: {result.log10_ratio:,.1f} ({interval})."]
    if result.plain_label != result.label:
        remarks.append(f"Plain likelihood, which favours those with more known text, prefers {result.plain_label}.")
    table = Table(
        "Candidates",
        "A likelihood nearer zero, or fewer bits, is a better fit. The corrected figures come from models that have "
        "the same amount of text. The interval shows how evenly the evidence runs through this text. The ratio is not "
        "the odds of authorship: a shared subject raises it too, and the true author may be none of these.",
        ["candidate", "known tokens", "log10 likelihood", "bits a character", "corrected", "corrected bits"],
        [
            [
                fit.candidate,
                fit.known_tokens,
                *_fixed(1, fit.log10_likelihood),
                *_fixed(3, fit.bits_per_char),
                *_fixed(1, fit.corrected_log10_likelihood),
                *_fixed(3, fit.corrected_bits_per_char),
            ]
            for fit in result.candidates
        ],
    )
    verdict = f"closest to {result.label}" + ", but not decisively" * (not result.decisive)
    return Finding(result.source, verdict, remarks, [table])


@finding.register
def _segmentation(result: Segmentation) -> Finding:
    rows, first = [], 1
    for part in result.segments:
        opening = " ".join(result.text[part.start : part.end][:200].split())
        shown = opening if len(opening) <= 48 else opening[:45] + "..."
        rows.append([first, first + part.words - 1, part.label, chance(part.probability), shown])
        first += part.words
    table = Table(
        "Parts",
        "Each part is given to one of the listed authors, even if none of them wrote it. A boundary may be out by a "
        "few sentences, and a run of under a hundred words is easily missed.",
        ["from word", "to word", "author", "probability", "begins"],
        list(rows),
    )
    ranked = sorted(result.shares.items(), key=lambda item: -item[1])
    return Finding(result.source, ", ".join(f"{name} {share:.0%}" for name, share in ranked if share), [], [table])


def author_colours(result: Segmentation) -> dict[str, int]:
    """Number the colour of each author who has a part, or of all if they are few."""
    labels = {part.label for part in result.segments}
    shown = [name for name in result.authors if name in labels or len(result.authors) <= 4]
    return {name: k % len(COLOURS) for k, name in enumerate(shown)}


def chance(probability: float) -> Number:
    return Number(display.chance(probability))


def _fixed(digits: int, *values: float, sign: str = "") -> list[Any]:
    return [Number(f"{value:{sign}z,.{digits}f}") for value in values]

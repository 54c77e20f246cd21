"""Authorship results as sentences and tables, worded once for the terminal and the page."""

from collections.abc import Sequence
from functools import singledispatch
from typing import Any, NamedTuple

from ngramlab import display
from ngramlab.authorship.judging.error_rates import NAMED_SURELY, REJECTED, ErrorRate
from ngramlab.authorship.questions.attribute import Attribution
from ngramlab.authorship.questions.compare import Comparison
from ngramlab.authorship.questions.segment import Segmentation
from ngramlab.authorship.questions.tree import StyleTree
from ngramlab.authorship.questions.verify import CANNOT_TELL, Verification
from ngramlab.authorship.settings import DISTANCES, SURE
from ngramlab.report.colours import COLOURS

Result = Attribution | Verification | Comparison | Segmentation

_SEEN = "The model was trained on this text, so the answer proves nothing."
_UNTESTED = "This model was made by version 0.1 and cannot test for a stranger. Train it again for that."
_SHORT_TOKENS = 100
_FEW_REFERENCES = 5
#: A name that is not sure comes with a warning if more than this share of strangers' texts were given a name too.
_MANY_STRANGERS = 0.2
_OPENING_CHARS = 48


class Table(NamedTuple):
    """A table of a finding. `guide` tells a newcomer how to read it."""

    title: str
    guide: str
    headers: list[str]
    rows: list[Sequence[Any]]


class Finding(NamedTuple):
    """One result in words. Where a text gets only one line, `verdict` and `warnings` are still shown."""

    source: str
    verdict: str
    warnings: Sequence[str] = ()
    remarks: Sequence[str] = ()
    tables: Sequence[Table] = ()


class Number(str):
    """A number that is already formatted, and belongs on the right of its column."""


@singledispatch
def finding(result: object) -> Finding:
    """Put one result into words."""
    raise TypeError(f"{type(result).__name__} is no authorship result.")


@finding.register
def _attribution(answer: Attribution) -> Finding:
    if not answer.tokens:
        return Finding(answer.source, "no words to judge")
    warnings = [_SEEN] if answer.seen else []
    if answer.fits is None:
        warnings.append(_UNTESTED)
    if answer.tokens < _SHORT_TOKENS:
        warnings.append(f"With {answer.tokens} tokens there is little to go on.")
    if _may_be_a_stranger(answer):
        warnings.append("Strangers' texts often get such an answer too. More writers as --background would help.")
    remarks = [*_naming_errors(answer.error_rate), *_agreement(answer)]
    tables = [_candidate_table(answer), _evidence_table(answer)]
    return Finding(answer.source, _attribution_verdict(answer), warnings, remarks, tables)


def _may_be_a_stranger(answer: Attribution) -> bool:
    """Tell whether a name was given that the trials show to be weak, or could not test on strangers."""
    if answer.label is None or not answer.unlisted or answer.probability > SURE or answer.error_rate is None:
        return False
    return answer.error_rate.strangers is None or answer.error_rate.strangers > _MANY_STRANGERS


def _attribution_verdict(answer: Attribution) -> str:
    probability = f"probability {chance(answer.probability)}"
    if answer.label is None:
        reason = ", but the text does not fit their known works" if answer.fits is False else ""
        return f"none of these, {probability}. {answer.closest} is closest{reason}"
    if answer.fits is None:
        return f"{answer.label}, {probability}, if it is by one of these candidates"
    if not answer.fits:
        return f"{answer.label}, {probability}, but the text does not fit their known works"
    return f"{answer.label}, {probability}"


def _naming_errors(rate: ErrorRate | None) -> list[str]:
    """Return sentences on how often held-out texts wrongly got this kind of attribution."""
    if rate is None:
        return []
    members = _count(rate.members, rate.member_texts, "the candidates")
    if rate.verdict == REJECTED:
        return [f"{_trials(rate)}, {members} were wrongly said not to fit."]
    surely = f" above {SURE}" if rate.verdict == NAMED_SURELY else ""
    sentence = f"{_trials(rate)}, a wrong name{surely} went to {members}"
    if rate.strangers is None:
        return [
            f"{sentence}.",
            "Two authors leave nobody to try as a stranger. Train with --background to measure that.",
        ]
    strangers = _count(rate.strangers, rate.stranger_texts, "strangers")
    return [f"{sentence}, and to {strangers}."]


def _agreement(answer: Attribution) -> list[str]:
    """Return a sentence on whether every method finds the same author closest."""
    dissent = [f"{method} prefers {name}" for method, name in answer.methods.items() if name != answer.closest]
    if dissent:
        return [f"The methods differ: {', '.join(dissent)}."]
    return [f"All methods find {answer.closest} closest: {', '.join(answer.methods)}."]


def _candidate_table(answer: Attribution) -> Table:
    rows: list[Sequence[Any]] = [
        [
            candidate.author,
            chance(candidate.probability),
            _fixed(candidate.log10_likelihood, 1),
            _fixed(candidate.bits_per_token, 3),
            *(Number(f"{z:+z,.1f}") for z in candidate.z.values()),
        ]
        for candidate in answer.candidates
    ]
    rows.append(["none of these", chance(answer.none_probability), *[""] * (2 + len(answer.methods))])
    return Table(
        "Candidates",
        "The probability is set by how often such scores proved right on known works that the model had not seen. "
        "A likelihood nearer zero, or fewer bits, means that the author's habits predict the text better, though it "
        "still favours authors with more known text. Each z is corrected for that. It says "
        "by how many standard deviations a method rates this text above other people's texts for that author.",
        ["author", "probability", "log10 likelihood", "bits a token", *(f"z {method}" for method in answer.methods)],
        rows,
    )


def _evidence_table(answer: Attribution) -> Table:
    author, rival = answer.between
    return Table(
        f"What weighed most between {author} and {rival}",
        "Rates are occurrences in a thousand tokens; the absence of an author's habit counts too. "
        "In patterns, * is any less common word, *ed one with that ending, X* a capitalised one and 0 a number. "
        "Words that name the subject are weaker evidence of authorship than small words and punctuation.",
        ["n-gram", "kind", "favours", "weight", "count", "rate here", f"in {author}", f"in {rival}"],
        [
            [
                item.ngram,
                item.kind,
                author if item.weight > 0 else rival,
                _fixed(abs(item.weight), 2),
                item.count,
                *(_fixed(rate, 2) for rate in (item.rate, item.author_rate, item.rival_rate)),
            ]
            for item in answer.evidence
        ],
    )


@finding.register
def _verification(answer: Verification) -> Finding:
    if not answer.tokens:
        return Finding(answer.source, f"no words to judge for {answer.author}")
    warnings = [_SEEN] if answer.seen else []
    verdict = f"{answer.verdict} {answer.author}"
    if answer.verdict == CANNOT_TELL:
        verdict = f"cannot tell whether {answer.author} wrote it"
    if not answer.references:
        alone = (
            "Texts by one writer differ, and texts by different writers are often alike, so these alone show next to "
            "nothing. Give --background: works by other writers of the same period and genre."
        )
        return Finding(answer.source, verdict, [*warnings, alone])
    if not answer.allows_for_strangers:
        warnings.append(_UNTESTED)

    odds = 10 ** abs(answer.log10_ratio)
    side = "wrote" if answer.log10_ratio >= 0 else "did not write"
    saved = answer.bits_per_token_saved
    remarks = [
        f"The text is {odds:,.{1 if odds < 10 else 0}f} times as likely if {answer.author} {side} it "
        f"(log10 ratio {answer.log10_ratio:+z.2f}).",
        *_verifying_errors(answer.error_rate),
        f"With content words masked, that author's model takes {abs(saved):.3f} bits a token "
        f"{'fewer' if saved >= 0 else 'more'} than the mean of "
        f"the other writers' ({answer.references}), each built from {answer.reference_tokens:,} tokens.",
    ]
    if answer.references < _FEW_REFERENCES:
        remarks.append("So few others limit what this can show. Give a --background of a dozen writers.")
    return Finding(answer.source, verdict, warnings, remarks)


def _verifying_errors(rate: ErrorRate | None) -> list[str]:
    """Return a sentence, or none, on how often held-out texts wrongly got evidence this strong."""
    if rate is None:
        return []
    if rate.verdict.endswith("against"):
        own = _count(rate.members, rate.member_texts, "the candidates")
        return [f"{_trials(rate)}, {own} got as much evidence against their true author."]
    shares = [] if rate.members is None else [_count(rate.members, rate.member_texts, "other candidates")]
    if rate.strangers is not None:
        shares.append(_count(rate.strangers, rate.stranger_texts, "strangers"))
    return [f"{_trials(rate)}, {' and '.join(shares)} got as much evidence for a wrong author."] if shares else []


@finding.register
def _comparison(result: Comparison) -> Finding:
    if result.label is None:
        return Finding(result.source, "no words to judge")
    verdict = f"closest to {result.label} of these {len(result.candidates)}"
    if not result.decisive:
        verdict += ", but not clearly"
    interval = "too short for an interval"
    if bounds := result.bits_interval:
        interval = f"95%: {bounds[0]:.3f} to {bounds[1]:.3f}"
    remarks = [
        f"Corrected for size, it takes {result.bits_per_char_saved:.3f} bits a character fewer than under "
        f"{result.rival} ({interval}).",
        "That ranks the candidates by wording. To test whether any of them wrote it, use train and attribute.",
    ]
    warnings = []
    if result.plain_label != result.label:
        warnings.append(f"Plain likelihood, which favours those with more known text, prefers {result.plain_label}.")
    table = Table(
        "Candidates",
        "A likelihood nearer zero, or fewer bits, is a better fit. The corrected figures come from models that have "
        "the same amount of text. The interval shows how evenly the difference runs through this text. None of this is "
        "the odds of authorship: a shared subject counts too, and the true author may be none of these.",
        ["candidate", "known tokens", "log10 likelihood", "bits a character", "corrected", "corrected bits"],
        [
            [
                fit.candidate,
                fit.known_tokens,
                _fixed(fit.log10_likelihood, 1),
                _fixed(fit.bits_per_char, 3),
                _fixed(fit.corrected_log10_likelihood, 1),
                _fixed(fit.corrected_bits_per_char, 3),
            ]
            for fit in result.candidates
        ],
    )
    return Finding(result.source, verdict, warnings, remarks, [table])


@finding.register
def _segmentation(result: Segmentation) -> Finding:
    rows: list[Sequence[Any]] = []
    first = 1
    for part in result.segments:
        opening = " ".join(result.text[part.start : part.end][:200].split())
        if len(opening) > _OPENING_CHARS:
            opening = opening[: _OPENING_CHARS - 3] + "..."
        fits = {True: "yes", False: "no", None: "-"}[part.fits]
        rows.append([first, first + part.words - 1, part.label, chance(part.probability), fits, opening])
        first += part.words
    table = Table(
        "Parts",
        "Each part is given to the closest of the listed authors. One that does not fit is unlike all the known works, "
        "and may be by someone else. A boundary may be out by a few sentences, and a run of under a hundred words is "
        "easily missed.",
        ["from word", "to word", "author", "probability", "fits", "begins"],
        rows,
    )
    ranked = sorted(result.shares.items(), key=lambda item: -item[1])
    verdict = ", ".join(f"{name} {share:.0%}" for name, share in ranked if share)
    if unfit := sum(part.words for part in result.segments if part.fits is False):
        verdict += f", but {unfit / (first - 1):.0%} of the text does not fit the known works"
    return Finding(result.source, verdict, [_UNTESTED] if result.segments[0].fits is None else [], [], [table])


def tree_settings(tree: StyleTree) -> str:
    """Say how a tree was made."""
    words = f"{tree.word_counts[-1]:,} commonest words"
    if tree.is_consensus:
        words = f"consensus of {len(tree.word_counts)} trees, {tree.word_counts[0]:,} to {words}"
    culling = f", culled at {tree.culling:g}%" if tree.culling else ""
    return f"{DISTANCES[tree.distance]}, {words}{culling}"


def author_colours(result: Segmentation) -> dict[str, int]:
    """Return an index into `COLOURS` for each author who has a part, or for all if there are at most four."""
    labels = {part.label for part in result.segments}
    shown = [name for name in result.authors if name in labels or len(result.authors) <= 4]
    return {name: k % len(COLOURS) for k, name in enumerate(shown)}


def chance(probability: float) -> Number:
    return Number(display.chance(probability))


def _trials(rate: ErrorRate) -> str:
    return f"In trials on held-out texts of about {rate.tokens:,} tokens"


def _count(share: float | None, texts: int, writers: str) -> str:
    """Return a phrase such as "3.3% of 120 by strangers". A share that is not zero is never shown as zero."""
    if not share:
        return f"none of {texts:,} by {writers}"
    percent = "under 0.1%" if share < 0.001 else f"{share:.{1 if share < 0.1 else 0}%}"
    return f"{percent} of {texts:,} by {writers}"


def _fixed(value: float, digits: int) -> Number:
    return Number(f"{value:z,.{digits}f}")

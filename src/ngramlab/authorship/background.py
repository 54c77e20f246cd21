"""Reading a background: other writers, who are never an answer but stand for everyone else."""

from collections import Counter

from ngramlab.authorship.reading import read_collection
from ngramlab.authorship.works import Works
from ngramlab.errors import InputError
from ngramlab.runtime.progress import log
from ngramlab.text.documents import Collection, Documents
from ngramlab.text.reading import Reading
from ngramlab.text.tables.cells import key

#: A background writer needs this many characters to be modelled alone.
_FEWEST_CHARS = 1000
_MOST_UNNAMED_WRITERS = 40


def read_background(inputs: Collection, candidates: Works, reading: Reading) -> Works:
    """Read other writers' works, which need no labels. Whoever is among the candidates is left out."""
    documents = read_collection(inputs, None, reading, labelled=False, shared=True)
    documents = _without_candidates(documents, candidates)
    if sum(map(len, documents.texts)) < _FEWEST_CHARS:
        raise InputError("The background holds next to no text by other writers. Give some pages by several.")
    return Works.of(documents, _writers(documents))


def _without_candidates(background: Documents, candidates: Works) -> Documents:
    """Leave out the candidates' own texts, and all by a writer who has a candidate's name or one of their texts."""
    texts, names = set(candidates.texts), set(map(key, candidates.authors))
    pairs = list(zip(background.labels, background.texts, strict=True))
    names |= {key(label) for label, text in pairs if label and text in texts}
    kept = [row for row, (label, text) in enumerate(pairs) if text not in texts and key(label or "") not in names]
    if left_out := len(background) - len(kept):
        log.warning("Left %s texts out of the background, since they are by a candidate.", f"{left_out:,}")
    return background.take(kept)


def _writers(documents: Documents) -> list[str]:
    """Return each document's writer. Those with no label, or whose label has too little text, are pooled.

    They form "unnamed writer 1" and so on, or join the largest writer if together they are still too little.
    """
    sizes = list(map(len, documents.texts))
    chars: Counter[str] = Counter()
    for label, size in zip(documents.labels, sizes, strict=True):
        if label:
            chars[label] += size
    writers = list(documents.labels)
    unnamed = [row for row, label in enumerate(writers) if chars[label] < _FEWEST_CHARS]

    if sum(sizes[row] for row in unnamed) < _FEWEST_CHARS:
        # All of them together are too little for one writer, so they join the largest.
        for row in unnamed:
            writers[row] = max(chars, key=lambda label: chars[label])
    else:
        for row, number in zip(unnamed, _group_numbers([sizes[row] for row in unnamed]), strict=True):
            writers[row] = f"unnamed writer {number}"
    return writers


def _group_numbers(sizes: list[int]) -> list[int]:
    """Number runs of neighbouring documents from 1, each run large enough for a writer. Any rest joins the last."""
    remaining = sum(sizes)
    enough = max(remaining // _MOST_UNNAMED_WRITERS, _FEWEST_CHARS)
    numbers, number, in_group = [], 1, 0
    for size in sizes:
        if in_group >= enough and remaining >= _FEWEST_CHARS:
            number, in_group = number + 1, 0
        numbers.append(number)
        in_group += size
        remaining -= size
    return numbers

"""CoNLL-U treebanks: each sentence as its word forms, with spaces between them."""

from collections.abc import Iterator

from ngramlab.errors import InputError
from ngramlab.text.decoding import text_lines


def paragraphs(content: bytes, name: str) -> Iterator[str]:
    """Yield the sentences. A written word that the treebank splits, such as French "du", is kept as it was written."""
    forms: list[str] = []
    covered = 0  # The number of the last word that `forms` includes. A line such as "3-4 du" covers two.
    for number, line in enumerate(text_lines([content, b"\n\n"], name), 1):
        if not line.strip():
            yield " ".join(forms)
            forms, covered = [], 0
        elif not line.startswith("#"):
            index, form, *_ = *line.split("\t"), ""
            first, _, last = index.partition("-")
            if "." in index:  # An empty node stands for a word that is not there.
                continue
            if not (form and first.isdecimal() and (last or first).isdecimal()):
                raise InputError(f"Line {number:,} of {name} is not CoNLL-U. Correct it, or give --format text.")
            if int(first) > covered:
                forms.append(form)
                covered = int(last or first)

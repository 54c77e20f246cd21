"""The inputs that the suites share: English at three sizes, and kinds of text that nothing was tuned on."""

import sysconfig
from itertools import islice
from pathlib import Path

from benchmarks.harness import data

#: Lines of lm-novels. The tenfold input is nearly all of it: 15 million words, or 69 million characters.
SIZES = {"tiny": 200, "usual": 77_000, "tenfold": 770_000}


def english(lines, start=0):
    with (data("lm-novels") / "train.txt").open() as source:
        return "".join(islice(source, start, start + lines))


def german():
    return (data("books") / "der_prozess_pg69327.txt").read_text("utf-8-sig")


def source_code():
    return "".join(path.read_text() for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")))


def unspaced(text=None):
    """Respell each word as one or two Han characters: real word statistics, with no spaces."""
    spelling = {}
    lines = (text or (data("lm-novels") / "test.txt").read_text()).splitlines()
    numbered = ([spelling.setdefault(word, len(spelling)) for word in line.split()] for line in lines)
    return "".join(
        "".join(chr(0x4E00 + k // 3000) * (k >= 3000) + chr(0x4E00 + k % 3000) for k in row) + "。\n"
        for row in numbered
    )


UNFAMILIAR = {"German": german, "source code": source_code, "no spaces": unspaced}

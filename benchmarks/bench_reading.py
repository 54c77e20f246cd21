"""Reading: many small files, each format of document, older encodings, and whether markup changes a verdict."""

import gettext
import io
import json
import logging
import random
import re
import shutil
import textwrap
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path

from benchmarks.harness import NGRAM, ROOT, SCRATCH, Run, call, data, process, report
from benchmarks.release import released_ngram
from ngramlab import InputError
from ngramlab.text.decoding import as_utf8
from ngramlab.text.documents import read_documents
from ngramlab.text.notes import Notes
from ngramlab.text.records import RecordStream
from tests import saving

FOLDER = SCRATCH / "reading"
FOLDER.mkdir(parents=True, exist_ok=True)
#: The languages of this system's message catalogues that are tried, and the encodings that each was kept in.
ENCODINGS = {
    **dict.fromkeys(("fr", "de"), ("cp1252", "mac_roman", "cp850")),
    **dict.fromkeys(("es", "pt", "it", "sv", "nl"), ("cp1252",)),
    **dict.fromkeys(("pl", "cs"), ("cp1250", "iso8859-2")),
    "hu": ("cp1250",),
    "tr": ("cp1254",),
    "lt": ("cp1257",),
    "el": ("cp1253",),
    "uk": ("cp1251",),
    "ru": ("cp1251", "koi8-r", "cp866"),
    "he": ("cp1255",),
    "ar": ("cp1256",),
    "th": ("cp874",),
    "ja": ("cp932", "euc_jp"),
    "zh_CN": ("gbk",),
    "zh_TW": ("big5",),
    "ko": ("cp949",),
}


def start_up() -> None:
    """Commands on one short file of plain text, beside release 0.1.0."""
    text = ROOT / "corpora/questioned/log.txt"
    for arguments in (("train", text, "--replace"), ("score", text), ("filter", text, "--keep", "0.5")):
        ours = process(NGRAM, *arguments, "-m", FOLDER / "short.db", repeats=5)
        released = process(*released_ngram(), *arguments, "-m", FOLDER / "released.db", repeats=5)
        report(f"{arguments[0]} on a short text", ours, "0.1.0", released)


def small_files() -> None:
    """Many small files, with their encoding and format found, and with both named. 73 of `20news` are not UTF-8."""
    logging.getLogger("ngramlab").setLevel(logging.ERROR)
    for name, encoding in (("c50", "utf-8"), ("20news", "latin-1")):
        found = call(partial(read_documents, data(name)))
        named = call(partial(read_documents, data(name), encoding=encoding, format="text"))
        report(f"Read the files of {name}", found, "with --encoding and --format", named)
    ours = process(NGRAM, "train", data("c50"), "-m", FOLDER / "c50.db", "--replace", repeats=2)
    released = process(*released_ngram(), "train", data("c50"), "-m", FOLDER / "released.db", "--replace", repeats=2)
    report("Train on the files of c50", ours, "0.1.0", released)


def formats() -> None:
    """One novel, saved in each format."""
    import bs4
    import docx
    import pypdf

    texts = _paragraphs(data("novels") / "train/Blackmore/Blackmore_Lorna_1869.txt")
    printed = [line for text in texts for line in textwrap.wrap(re.sub(r"[^ -~]|[()\\]", "", text), 90)]
    word = docx.Document()
    for text in texts:
        word.add_paragraph(text)
    word.save(word_file := io.BytesIO())
    saved = {
        "html": saving.as_html(texts),
        "docx": word_file.getvalue(),
        "pdf": saving.pdf_of([printed[start : start + 50] for start in range(0, len(printed), 50)]),
        "tei": saving.as_tei(texts),
        "odt": saving.as_odt(texts),
        "epub": saving.as_epub(texts),
        "md": "\n\n".join(texts).encode(),
    }
    peers = {
        "html": ("Beautiful Soup", lambda path: bs4.BeautifulSoup(path.read_bytes(), "lxml").get_text()),
        "docx": ("python-docx", lambda path: [paragraph.text for paragraph in docx.Document(path).paragraphs]),
        "pdf": ("pypdf", lambda path: [page.extract_text() for page in pypdf.PdfReader(path).pages]),
    }
    for suffix, content in saved.items():
        (path := FOLDER / f"novel.{suffix}").write_bytes(content)
        ours = call(partial(_read, path))
        name, peer = peers.get(suffix, ("", None))
        note = f"{len(_read(path)) / 1e6:.1f} million characters"
        report(f"Read a novel as {suffix}", ours, name, call(partial(peer, path), 2) if peer else None, note)


def encodings() -> None:
    """Programs' translated messages, saved in the encodings of their languages. No threshold was chosen on these."""
    generator = random.Random(2)
    for size in (150, 1000, 8000):
        outcomes: Counter[str] = Counter()
        for language, names in ENCODINGS.items():
            messages = _messages(language)
            for name in names:
                usable = [text for text in messages if text.encode(name, "replace").decode(name) == text]
                for _ in range(10 if usable else 0):
                    text = ""
                    while len(text) < size:
                        text += generator.choice(usable) + "\n"
                    outcomes[_outcome(text, name)] += 1
        note = ", ".join(f"{outcomes[outcome]} {outcome}" for outcome in ("right", "refused", "wrong"))
        report(f"Find the encoding of {size:,} characters", Run(0), note=note)


def markup() -> None:
    """Attribute the held-out `novels`, with one author's works, known and questioned, wrapped in tags."""
    plain = _verdicts(data("novels"))
    for suffix in ("tei", "html"):
        folder = FOLDER / suffix
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(data("novels"), folder, copy_function=shutil.copyfile)
        for path in list(folder.glob("*/Conrad/*.txt")):
            path.with_suffix(f".{suffix}").write_bytes(getattr(saving, f"as_{suffix}")(_paragraphs(path)))
            path.unlink()
        wrapped = _verdicts(folder)
        same = sum(one["label"] == other["label"] for one, other in zip(plain, wrapped, strict=True))
        moved = max(abs(one["probability"] - other["probability"]) for one, other in zip(plain, wrapped, strict=True))
        note = f"{same} of {len(plain)} verdicts are those of plain text; no probability moves by over {moved:.1g}"
        report(f"One author in {suffix}", Run(0), note=note)
        shutil.rmtree(folder)


def _read(path: Path) -> str:
    return next(RecordStream(path).records()).text


def _paragraphs(path: Path) -> list[str]:
    printable = re.sub(r"[\x00-\x08\x0e-\x1f]", "", _read(path))
    return [" ".join(text.split()) for text in re.split(r"\n\s*\n", printable) if text.strip()]


def _messages(language: str) -> list[str]:
    """Return the prose of the catalogues, other than GTK's, GLib's and the rest on which the settings were chosen."""
    messages = []
    for path in sorted(Path("/usr/share/locale", language, "LC_MESSAGES").glob("*.mo")):
        if not re.search("iso|gtk|glib|apt|PackageKit|coreutils|software|gsettings|xdg|gst|PAM", path.name):
            with path.open("rb") as file, suppress(OSError, ValueError, LookupError):
                messages += gettext.GNUTranslations(file)._catalog.values()
    return [text for text in messages if len(text) > 25 and not text.isascii() and not re.search("[%_<=]|--", text)]


def _outcome(text: str, encoding: str) -> str:
    try:
        found = b"".join(as_utf8([text.encode(encoding)], "sample", None, Notes()))
    except InputError:
        return "refused"
    return "right" if found == text.encode() else "wrong"


def _verdicts(folder: Path) -> list[dict]:
    model = FOLDER / "authors.db"
    process(NGRAM, "authors", "train", folder / "train", "-m", model, "--replace")
    answers = process(NGRAM, "authors", "attribute", folder / "test", "-m", model, "--json")
    return list(map(json.loads, answers.output.splitlines()))


JOBS = {"start-up": start_up, "small-files": small_files, "formats": formats, "encodings": encodings, "markup": markup}

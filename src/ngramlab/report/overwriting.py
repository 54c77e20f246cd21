"""Which files a picture or a page may replace: only those that carry the mark which we write into our own.

Nothing heavy is imported here, so a command can check its `--plot` and `--html` before it starts work.
"""

from pathlib import Path

from ngramlab.errors import UsageError

#: The program's name, as a picture's metadata and a page's head give it.
MAKER = "ngramlab"
PAGE_MARK = f'<meta name="generator" content="{MAKER}">'

_PICTURE_MARKS = {"png": f"Software\0{MAKER}", "svg": f"<dc:title>{MAKER}</dc:title>", "pdf": f"/Creator ({MAKER})"}
#: How matplotlib starts a PDF. A paper that includes one of our figures holds our mark too, but starts otherwise.
_PDF_START = b"%PDF-1.4\n%\xac\xdc \xab\xba\n"
_HEAD_BYTES = 1000


def check_picture(path: Path) -> None:
    """Raise unless `path` names a PNG, SVG or PDF file that is new, empty or an earlier picture of ours."""
    format = picture_format(path)
    if not _has_content(path):
        return
    content = _head(path)
    if content.startswith(_PDF_START):
        content = path.read_bytes()  # A PDF's metadata lies near its end.
    if _PICTURE_MARKS[format].encode() not in content:
        raise _not_ours(path, "a picture that ngram drew")


def check_page(path: Path) -> None:
    """Raise unless `path` is new, empty or an earlier page of ours."""
    if _has_content(path) and PAGE_MARK.encode() not in _head(path):
        raise _not_ours(path, "a page that ngram wrote")


def picture_format(path: Path) -> str:
    """Return the format that a picture's name asks for."""
    format = path.suffix[1:].lower()
    if format not in _PICTURE_MARKS:
        raise UsageError(f"{path} is no name for a picture. End it in .png, .svg or .pdf.")
    return format


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _not_ours(path: Path, ours: str) -> UsageError:
    return UsageError(f"{path} is not {ours}, so it will not be overwritten. Name another file, or delete that one.")

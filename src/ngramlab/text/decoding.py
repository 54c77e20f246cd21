"""Bytes to text. A file is UTF-8 unless its bytes say otherwise, and then chardet names its encoding, or we refuse."""

import codecs
import io
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, islice
from pathlib import Path

from ngramlab.errors import InputError, UsageError
from ngramlab.runtime.progress import Advance
from ngramlab.text.notes import Notes
from ngramlab.text.streams import BLOCK_BYTES, display_name, peek, read_blocks, read_bytes, whole_lines

#: An encoding is judged from this many blocks, starting at the first that is not plain ASCII.
DETECTION_BLOCKS = 8
_WESTERN = "Windows-1252"
#: For `detect_encoding`: the least confidence of chardet's that is trusted, the share of the best confidence that
#: counts as a tie, and the share of non-ASCII bytes that is too small to judge by.
#: They were chosen on real text in 23 languages. `benchmarks/bench_reading.py` measures them.
_LEAST_CONFIDENCE, _NEAR_TIE, _RARE_SHARE = 0.05, 0.95, 0.02


class NotTextError(InputError):
    """A file that holds something other than text. In a folder it is skipped, for the `reason` given."""

    def __init__(self, message: str, reason: str = "not text") -> None:
        super().__init__(message)
        self.reason = reason


def read_text(path: Path | str, encoding: str | None = None) -> str:
    """Return the whole of a plain file, such as a list of words."""
    name = display_name(path)
    return decode_whole(b"".join(as_utf8([read_bytes(Path(path))], name, encoding)), name)


def line_blocks(path: Path, encoding: str | None, advance: Advance | None = None) -> Iterator[bytes]:
    """Yield a plain file as UTF-8, in `whole_lines`."""
    name = display_name(path)
    return whole_lines(as_utf8(read_blocks(path, advance), name, encoding), name)


def text_lines(blocks: Iterable[bytes], name: str) -> Iterator[str]:
    """Yield the lines of UTF-8 one by one, without their ends."""
    for block in whole_lines(blocks, name):
        yield from decode_whole(block, name).split("\n")[:-1]


def text_chunks(text: str) -> Iterator[str]:
    """Yield a text as `decoded` would yield its file. An empty text is one empty line."""
    text = text.replace("\r\n", "\n").replace("\r", "\n") or "\n"
    return (text[start : start + BLOCK_BYTES] for start in range(0, len(text), BLOCK_BYTES))


def as_utf8(
    blocks: Iterable[bytes], name: str, encoding: str | None, notes: Notes | None = None, declared: str | None = None
) -> Iterator[bytes]:
    """Yield blocks as UTF-8, with no byte-order mark. A UTF-8 file keeps its bytes, and `decoded` checks them.

    `declared` is the encoding that the file itself names. It is believed if the bytes are not UTF-8.
    """
    blocks, at_start = iter(blocks), True
    for block in blocks:
        is_wide = at_start and _is_wide(block)
        if encoding is None and block.isascii() and not is_wide:
            at_start = False
            yield block
            continue
        if encoding is None and (is_wide or not _is_mostly_utf8(block)):
            block = b"".join([block, *islice(blocks, DETECTION_BLOCKS - 1)])
            encoding = declared or detect_encoding(block, name)
            _note_encoding(name, encoding, notes)
        first, rest = peek(_transcoded(chain([block], blocks), name, encoding or "utf-8"), b"")
        yield first.removeprefix(codecs.BOM_UTF8)
        yield from islice(rest, 1, None)


def is_utf8(block: bytes, encoding: str | None) -> bool:
    """Whether `as_utf8` leaves a file's block as it is."""
    if encoding:
        return check_encoding(encoding)[0] == "utf-8"
    return not _is_wide(block) and (block.isascii() or _is_mostly_utf8(block))


def decoded(blocks: Iterable[bytes], name: str) -> Iterator[str]:
    """Yield UTF-8 as text, in chunks, with every line end as a line feed."""
    decoder = io.IncrementalNewlineDecoder(_Utf8Decoder(), translate=True)
    try:
        for block in blocks:
            for start in range(0, len(block), BLOCK_BYTES):
                if text := decoder.decode(block[start : start + BLOCK_BYTES]):
                    yield text
        if text := decoder.decode(b"", final=True):
            yield text
    except UnicodeDecodeError as error:
        raise not_utf8(name, error) from None


def decode_whole(data: bytes, name: str) -> str:
    """Like `decoded`, for bytes that are all at hand."""
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        raise not_utf8(name, error) from None
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True) if "\r" in text else text


def not_utf8(name: str, error: UnicodeDecodeError | None = None) -> InputError:
    """Return the error for a file that is UTF-8 only in part."""
    where = ""
    if error:
        before = error.object[max(error.start - 30, 0) : error.start].decode(errors="ignore")
        where = f": the byte 0x{error.object[error.start]:02X} follows {before!r}"
    return InputError(
        f"{name} is not UTF-8 throughout{where}. Name its encoding with --encoding, "
        "or give --encoding utf-8:replace to read past bad bytes."
    )


@cache
def check_encoding(encoding: str) -> tuple[str, str]:
    """Return the codec's name and its error handler, from a setting such as `cp1252` or `utf-8:replace`."""
    codec = encoding.removesuffix(":replace")
    try:
        "".encode(codec)
    except (LookupError, ValueError):
        raise UsageError(f"{encoding!r} is no encoding. Give a name such as utf-8, utf-16 or cp1252.") from None
    return codecs.lookup(codec).name, "strict" if codec == encoding else "replace"


def detect_encoding(sample: bytes, name: str) -> str:
    """Return the encoding of bytes that are not plainly UTF-8, or refuse if chardet is unsure.

    A few accents fit many encodings about equally well, and of those Windows-1252 is by far the commonest.
    """
    import chardet

    eras = chardet.EncodingEra.ALL & ~chardet.EncodingEra.MAINFRAME
    guesses = chardet.detect_all(sample, True, encoding_era=eras, max_bytes=len(sample), prefer_superset=True)
    confidence = {guess["encoding"]: guess["confidence"] for guess in reversed(guesses)}
    best = guesses[0]["encoding"]
    if best is None:
        raise NotTextError(f"{name} is not text. Give a text file, or name its encoding with --encoding.")
    non_ascii_bytes = len(sample) - len(sample.decode("ascii", errors="ignore"))
    if best.lower() in ("utf-8", "utf-8-sig") or (best == _WESTERN and not non_ascii_bytes):
        return "utf-8"
    if _is_wide(sample):
        return best
    is_sure = confidence[best] >= _LEAST_CONFIDENCE
    has_little_evidence = non_ascii_bytes <= 2 or (not is_sure and non_ascii_bytes <= _RARE_SHARE * len(sample))
    if _WESTERN in confidence and (
        has_little_evidence or (is_sure and confidence[_WESTERN] >= _NEAR_TIE * confidence[best])
    ):
        return _WESTERN
    tied = [encoding for encoding, own in confidence.items() if encoding and own == confidence[best]]
    if is_sure and len({sample.decode(encoding, errors="replace") for encoding in tied}) == 1:
        return best
    raise InputError(f"{name} is not UTF-8, and its bytes do not show which encoding it has. Name it with --encoding.")


_Utf8Decoder = codecs.getincrementaldecoder("utf-8")


def _is_wide(start: bytes) -> bool:
    """Whether a file's start suggests an encoding that only passes for UTF-8.

    The signs are a zero byte in the first 4,096 (UTF-16, UTF-32 or a binary file), and an ISO-2022 escape sequence.
    """
    return start.find(b"\0", 0, 4096) >= 0 or (b"\x1b" in start and b"\x1b$" in start)


def _is_mostly_utf8(block: bytes) -> bool:
    """Whether a block that is not ASCII has over twice as many valid non-ASCII UTF-8 characters as bad bytes.

    Text in another encoding forms valid UTF-8 sequences only by accident.
    """
    text = _Utf8Decoder("surrogateescape").decode(block)
    try:
        text.encode()
    except UnicodeEncodeError:
        well_formed = len(text.encode(errors="ignore").decode())
        bad = len(text) - well_formed
        return well_formed - len(text.encode("ascii", errors="ignore")) > 2 * bad
    # A small file whose only odd byte is its last would otherwise pass for a character cut by the block's end.
    return not text.isascii() or len(block) >= BLOCK_BYTES


def _transcoded(blocks: Iterator[bytes], name: str, encoding: str) -> Iterator[bytes]:
    """Yield blocks in `encoding` as UTF-8. Strict UTF-8 passes through unchecked."""
    codec, errors = check_encoding(encoding)
    if (codec, errors) == ("utf-8", "strict"):
        yield from blocks
        return
    try:
        for text in codecs.iterdecode(blocks, codec, errors):
            yield text.encode()
    except UnicodeError:
        raise InputError(f"{name} is not {encoding} throughout. Name its encoding with --encoding.") from None


def _note_encoding(name: str, encoding: str, notes: Notes | None) -> None:
    """Warn that a file was not read as UTF-8: through `notes`, or at once if there are none."""
    if encoding == "utf-8":
        return
    own = notes or Notes()
    own.warn(f"Read {{names}} as {encoding}.", name)
    if not notes:
        own.report()


def as_meant(declared: str) -> str:
    """Return the codec for a declared encoding. Some names stand in practice for a wider one, as in a browser."""
    name = codecs.lookup(declared).name
    return {"iso8859-1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932"}.get(name, name)

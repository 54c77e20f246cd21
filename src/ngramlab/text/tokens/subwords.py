"""Subword tokenisers of Hugging Face and SentencePiece, behind one interface.

A model stores its tokeniser as one string: the text of a tokenizer.json, or a SentencePiece model in base64. The
libraries add no marks of their own here, and cut or pad nothing.
"""

import base64
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property, lru_cache
from importlib import import_module
from itertools import chain
from pathlib import Path
from types import ModuleType

import numpy as np
import xxhash
from numpy.typing import NDArray

from ngramlab.errors import InputError, ModelError, UsageError
from ngramlab.runtime.threads import is_main_thread, thread_count
from ngramlab.text.tokens.spans import Ids
from ngramlab.text.tokens.vocabulary import SPECIAL

MAX_TOKENIZER_BYTES = 64 << 20
_FILE_NAMES = ("tokenizer.json", "tokenizer.model", "spiece.model")


class Subwords(ABC):
    """A loaded tokeniser. Its ids are the library's own."""

    #: The id of an unknown piece, where the library spells such a piece as the text that it stands for.
    unknown_id: int | None = None

    @abstractmethod
    def encode(self, texts: list[str]) -> tuple[Ids, NDArray[np.int64]]:
        """Return the ids of the texts end to end, and how many each has."""

    @abstractmethod
    def pieces(self, text: str) -> tuple[list[str], list[tuple[int, int]]]:
        """Return a text's pieces, and the characters at which each starts and stops."""

    @abstractmethod
    def spell(self, ids: list[int]) -> list[str]:
        """Return the pieces with these ids."""

    @abstractmethod
    def decode(self, pieces: Sequence[str]) -> str:
        """Return the text of pieces."""

    def decode_continuation(self, pieces: Sequence[str]) -> str:
        """Return the text of pieces that follow others. At a text's start, a decoder would drop or misread a mark."""
        before = self._some_word
        return self.decode([*before, *pieces]).removeprefix(self.decode(before))

    def inside_sentence(self, phrase: str) -> str:
        """Return the text that gives a phrase's pieces in mid-sentence: with a space before it, if that is needed."""
        after_word = self.pieces(f"a {phrase}")[0][len(self._some_word) :]
        return phrase if self.pieces(phrase)[0] == after_word else f" {phrase}"

    def text_of(self, piece: str) -> str:
        """Return one piece as text, or as it is if it is only part of a character."""
        text = piece if piece in SPECIAL else self.decode_continuation([piece])
        return piece if not text or "\N{REPLACEMENT CHARACTER}" in text else text

    @cached_property
    def _some_word(self) -> list[str]:
        return self.pieces("a")[0]


class HuggingFace(Subwords):
    def __init__(self, json: str) -> None:
        self._tokenizer = _library("tokenizers").Tokenizer.from_str(json)
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        model = self._tokenizer.model
        if getattr(model, "dropout", None):
            model.dropout = None
        if type(model).__name__ == "Unigram":
            import orjson

            self.unknown_id = orjson.loads(json)["model"].get("unk_id")

    def encode(self, texts: list[str]) -> tuple[Ids, NDArray[np.int64]]:
        try:
            encodings = self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        except Exception as error:  # The library raises nothing narrower.
            raise InputError(f"The tokeniser cannot read this text ({error}). Give it an unknown token.") from None
        lengths = np.fromiter(map(len, encodings), np.int64, len(texts))
        ids = chain.from_iterable(encoding.ids for encoding in encodings)
        return np.fromiter(ids, np.int32, lengths.sum()), lengths

    def pieces(self, text: str) -> tuple[list[str], list[tuple[int, int]]]:
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        return encoding.tokens, encoding.offsets

    def spell(self, ids: list[int]) -> list[str]:
        return list(map(self._tokenizer.id_to_token, ids))

    def decode(self, pieces: Sequence[str]) -> str:
        decoder = self._tokenizer.decoder
        return decoder.decode(list(pieces)) if decoder else " ".join(pieces)


class SentencePiece(Subwords):
    def __init__(self, model: bytes) -> None:
        self._processor = _library("sentencepiece").SentencePieceProcessor(model_proto=model)
        self.unknown_id = self._processor.unk_id()

    def encode(self, texts: list[str]) -> tuple[Ids, NDArray[np.int64]]:
        threads = thread_count() if len(texts) > 100 and is_main_thread() else 1
        encoded = self._processor.encode(texts, return_type="numpy", num_threads=threads)
        return np.concatenate(encoded), np.fromiter(map(len, encoded), np.int64, len(texts))

    def pieces(self, text: str) -> tuple[list[str], list[tuple[int, int]]]:
        encoding = self._processor.encode(text, return_type="offset_mapping")
        return encoding["pieces"], encoding["offsets"]

    def spell(self, ids: list[int]) -> list[str]:
        return self._processor.id_to_piece(ids)

    def decode(self, pieces: Sequence[str]) -> str:
        return self._processor.decode_pieces(list(pieces)) if pieces else ""


def read(path: str | os.PathLike[str]) -> str:
    """Return a tokeniser's file, or the one in a folder, as the string that a model stores."""
    path = Path(path)
    path = next((path / name for name in _FILE_NAMES if (path / name).is_file()), path)
    wanted = "Give a tokenizer.json of Hugging Face, or a SentencePiece model."
    try:
        with path.open("rb") as file:
            content = file.read(MAX_TOKENIZER_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. {wanted} Nothing is downloaded.") from None
    if not 0 < len(content) <= MAX_TOKENIZER_BYTES:
        raise InputError(f"{path} is empty, or over {MAX_TOKENIZER_BYTES >> 20} MB. {wanted}")
    try:
        is_json = content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
        stored = content.decode("utf-8-sig").strip() if is_json else base64.b64encode(content).decode()
        load(stored)
    except (ModelError, UnicodeDecodeError):
        raise InputError(f"{path} cannot be loaded as a tokeniser. {wanted}") from None
    return stored


@lru_cache(4)
def load(stored: str) -> Subwords:
    """Return the tokeniser that `read` gave."""
    try:
        return HuggingFace(stored) if stored.startswith("{") else SentencePiece(base64.b64decode(stored))
    except (UsageError, MemoryError):
        raise
    except Exception as error:  # The libraries raise nothing narrower.
        advice = "Install the version of the library that it was made with, or train again."
        raise ModelError(f"The model's tokeniser cannot be loaded ({str(error)[:100]}). {advice}") from None


def describe(stored: str) -> str:
    """Name a tokeniser by its kind and a digest, without loading it."""
    kind = "Hugging Face" if stored.startswith("{") else "SentencePiece"
    return f"subwords ({kind} {xxhash.xxh32_hexdigest(stored.encode(errors='replace'))})"


def _library(name: str) -> ModuleType:
    """Import a library. Version 1 of tokenizers has another interface, which does not tell where each piece lies."""
    advice = f"Run: pip install '{name}<1'"
    try:
        library = import_module(name)
    except ImportError:
        raise UsageError(f"Subwords need the package {name}. {advice}") from None
    if not library.__version__.startswith("0."):
        raise UsageError(f"Subwords cannot use version {library.__version__} of {name}. {advice}")
    return library

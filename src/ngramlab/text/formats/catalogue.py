"""Every format that can be read, with its suffixes and the module that reads it.

To add a format, write its module in `documents` or `messages`, and give it a line in `FORMATS`. The module is imported
only when such a file comes up.
"""

from importlib import import_module
from types import ModuleType
from typing import Literal, NamedTuple

Kind = Literal["lines", "tables", "documents", "messages"]


class Format(NamedTuple):
    kind: Kind
    suffixes: tuple[str, ...] = ()
    #: Whether its reader takes the file's own bytes. Otherwise they are made UTF-8 first.
    is_binary: bool = False
    #: The module that reads it, if that has not the format's own name.
    module: str | None = None
    #: Where its sentences end, if the format says so.
    split: str | None = None


FORMATS = {
    "text": Format("lines"),
    "fasttext": Format("lines"),
    "csv": Format("tables", (".csv",)),
    "tsv": Format("tables", (".tsv", ".tab")),
    "jsonl": Format("tables", (".jsonl", ".ndjson", ".json")),
    "excel": Format("tables", (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), is_binary=True),
    "parquet": Format("tables", (".parquet", ".pq"), is_binary=True),
    "arrow": Format("tables", (".arrow", ".arrows", ".feather"), is_binary=True),
    "sqlite": Format("tables", (".db", ".sqlite", ".sqlite3"), is_binary=True),
    "html": Format("documents", (".html", ".htm", ".xhtml")),
    "xml": Format("documents", (".xml", ".tei", ".rss", ".atom")),
    "markdown": Format("documents", (".md", ".markdown")),
    "docx": Format("documents", (".docx", ".docm"), is_binary=True),
    "odt": Format("documents", (".odt",), is_binary=True),
    "epub": Format("documents", (".epub",), is_binary=True),
    "pdf": Format("documents", (".pdf",), is_binary=True),
    "rtf": Format("documents", (".rtf",), is_binary=True),
    "subtitles": Format("documents", (".srt", ".vtt", ".ass", ".ssa")),
    "conllu": Format("documents", (".conllu",), split="line"),
    "eml": Format("messages", (".eml",), is_binary=True, module="mail"),
    "mbox": Format("messages", (".mbox",), is_binary=True, module="mail"),
    "whatsapp": Format("messages"),
    "chat": Format("messages"),
}
FORMAT_OF_SUFFIX = {suffix: name for name, format in FORMATS.items() for suffix in format.suffixes}
TABLE_FORMATS = tuple(name for name, format in FORMATS.items() if format.kind == "tables")
DOCUMENT_FORMATS = tuple(name for name, format in FORMATS.items() if format.kind == "documents")
MESSAGE_FORMATS = tuple(name for name, format in FORMATS.items() if format.kind == "messages")
BINARY_FORMATS = tuple(name for name, format in FORMATS.items() if format.is_binary)
#: In a folder, files with these suffixes are skipped without being opened.
NOT_TEXT_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".heic", ".svg", ".ico"),
    *(".mp3", ".mp4", ".m4a", ".opus", ".ogg", ".wav", ".zip", ".tar"),
)


def module_of(name: str) -> ModuleType:
    """Return the module that reads a format of documents or of messages."""
    format = FORMATS[name]
    return import_module(f"{__package__}.{format.kind}.{format.module or name}")

"""The process's standard streams: their encoding, and what happens when their reader goes away."""

import codecs
import io
import os
import sys
from functools import cache
from typing import Any


class _Pipe(io.FileIO):
    """Redirected output. Once its reader has gone, a write either ends the command or is discarded."""

    ends_command = True

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            if self.ends_command:
                raise
            return len(data)


def prepare() -> None:
    """Make redirected output UTF-8 on every system, and make sure that no note can stop a command."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # The caller closed it.
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
    codecs.register_error("explained", _explained_escape)
    sys.stdout = _output(sys.stdout, line_buffering=False)
    sys.stderr = _output(sys.stderr, line_buffering=True)
    outlive_reader(sys.stderr)


def outlive_reader(stream: Any) -> None:
    """Discard writes to this stream once its reader, such as `head`, has gone, so that the command can finish."""
    pipe = getattr(getattr(stream, "buffer", None), "raw", None)
    if isinstance(pipe, _Pipe):
        pipe.ends_command = False


def is_terminal() -> bool:
    """Tell whether results go straight to a person."""
    return sys.stdout.isatty()


def _output(stream: Any, line_buffering: bool) -> Any:
    """Return the stream to print to: a terminal as it is, but escaping what it cannot show, or else a UTF-8 `_Pipe`."""
    if stream.isatty():
        stream.reconfigure(errors="explained")
        return stream
    buffer = io.BufferedWriter(_Pipe(os.dup(stream.fileno()), "w"))
    return io.TextIOWrapper(buffer, "utf-8", "backslashreplace", line_buffering=line_buffering)


def _explained_escape(error: UnicodeError) -> tuple[str | bytes, int]:
    """Spell out characters that the terminal cannot show, and say why when the command ends."""
    if not sys.stdout.encoding.lower().startswith("utf"):
        _explain_at_exit(sys.stdout.encoding)
    return codecs.backslashreplace_errors(error)


@cache
def _explain_at_exit(encoding: str) -> None:
    import atexit

    note = f"This terminal's encoding, {encoding}, lacks some characters. Use a UTF-8 locale, or redirect to a file."
    atexit.register(print, note, file=sys.stderr)

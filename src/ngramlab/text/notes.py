"""What is worth saying about the files that were read, gathered so that a thousand files give one line."""

import logging

from ngramlab.runtime.progress import log, some_of


class Notes:
    """Sentences, each with the files that it is true of. In a sentence, {names} and {count} stand for those files."""

    def __init__(self) -> None:
        self._files: dict[tuple[int, str], list[str]] = {}

    def warn(self, sentence: str, name: str) -> None:
        """Note something that the user may not expect."""
        self._files.setdefault((logging.WARNING, sentence), []).append(name)

    def inform(self, sentence: str, name: str) -> None:
        """Note something that was chosen for the user."""
        self._files.setdefault((logging.INFO, sentence), []).append(name)

    def skipped(self, name: str, reason: str) -> None:
        """Note a file that was left out."""
        self.warn(f"Skipped {{count}} ({reason}): {{names}}.", name)

    def absorb(self, other: "Notes") -> None:
        """Take over the notes that another process made."""
        for note, names in other._files.items():
            self._files.setdefault(note, []).extend(names)

    def report(self) -> None:
        """Log the notes, and forget them."""
        notes, self._files = self._files, {}
        for (level, sentence), repeated in notes.items():
            names = sorted(set(repeated))
            count = "1 file" if len(names) == 1 else f"{len(names):,} files"
            log.log(level, "%s", sentence.replace("{count}", count).replace("{names}", some_of(names, 5)))

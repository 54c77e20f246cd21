"""The ZIP archives that DOCX, ODT, EPUB and workbooks are, read within the limits on decompression."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from ngramlab.errors import InputError, NgramError
from ngramlab.text.decoding import NotTextError
from ngramlab.text.formats.documents.markup import Element, parse_xml
from ngramlab.text.formats.sniffing import unreadable
from ngramlab.text.streams import check_expansion, check_size

_FORMAT_OF_MEDIA_TYPE = {
    b"application/epub+zip": "epub",
    b"application/vnd.oasis.opendocument.text": "odt",
    b"application/vnd.oasis.opendocument.spreadsheet": "excel",
}
_FORMAT_OF_FOLDER = {"word": "docx", "xl": "excel"}


class Archive:
    """A ZIP file in memory. `name` is what messages call it."""

    def __init__(self, content: bytes, name: str) -> None:
        self.name, self._stored_size, self._size_read = name, len(content), 0
        with self._refusing_damage():
            self._zip = zipfile.ZipFile(io.BytesIO(content))
        self.members = self._zip.namelist()
        # A member never gives more than the size that it declares, so this is checked before any is unpacked.
        check_expansion(sum(member.file_size for member in self._zip.infolist()), len(content), name)

    def read(self, member: str) -> bytes:
        """Return a member's bytes. The limits on size and expansion apply to the total of all that has been read."""
        with self._refusing_damage():
            size = self._zip.getinfo(member).file_size
            self._size_read += size
            check_size(self._size_read, self.name)
            check_expansion(self._size_read, self._stored_size, self.name)
            with self._zip.open(member) as file:
                return file.read(size)

    def xml(self, member: str) -> Element:
        """Return the root of a member that is XML."""
        return parse_xml(self.read(member), f"{member} in {self.name}")

    @contextmanager
    def _refusing_damage(self) -> Iterator[None]:
        try:
            yield
        except (NgramError, MemoryError):
            raise
        except Exception as error:  # Each of ZIP's methods of compression has errors of its own.
            raise InputError(f"{self.name} is damaged or cut short ({error}). Fetch or save it again.") from None


def archive_format(content: bytes, name: str) -> str:
    """Return the format that a ZIP file's members show."""
    archive = Archive(content, name)
    if "mimetype" in archive.members and (found := _FORMAT_OF_MEDIA_TYPE.get(archive.read("mimetype").strip())):
        return found
    if "META-INF/container.xml" in archive.members:
        return "epub"
    folders = {member.partition("/")[0] for member in archive.members}
    for folder, format in _FORMAT_OF_FOLDER.items():
        if folder in folders and "[Content_Types].xml" in folders:
            return format
    if "ppt" in folders:
        raise NotTextError(f"{name} is a PowerPoint file, not text. Save it as PDF or as an outline.")
    raise unreadable("zip", name)

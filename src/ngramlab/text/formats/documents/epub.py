"""EPUB books: the pages in their reading order, without the table of contents or the pages of notes."""

import posixpath
from collections.abc import Iterator
from urllib.parse import unquote

from ngramlab.errors import InputError
from ngramlab.text.decoding import NotTextError
from ngramlab.text.formats.documents import html
from ngramlab.text.formats.documents.archive import Archive


def paragraphs(content: bytes, name: str) -> Iterator[str]:
    """Yield the paragraphs of an EPUB file."""
    archive = Archive(content, name)
    pages = _pages(archive)
    if not _encrypted(archive).isdisjoint(pages):
        raise NotTextError(f"{name} is a book locked by DRM. Give a copy that is not locked.", "locked")
    for page in pages:
        try:
            yield from html.page_paragraphs(archive.xml(page))
        except InputError:  # A page must be XHTML, but many are only HTML.
            yield from html.paragraphs(archive.read(page), f"{page} in {name}")


def _pages(archive: Archive) -> list[str]:
    """Return the members that the package's spine lists as the book's main sequence."""
    container = archive.xml("META-INF/container.xml")
    package_path = next((rootfile.get("full-path", "") for rootfile in container.iter("{*}rootfile")), "")
    package, folder = archive.xml(package_path), posixpath.dirname(package_path)
    path_of = {
        item.get("id"): posixpath.normpath(posixpath.join(folder, unquote(item.get("href", ""))))
        for item in package.iter("{*}item")
        if "html" in item.get("media-type", "html") and "nav" not in item.get("properties", "").split()
    }
    spine = [entry.get("idref") for entry in package.iter("{*}itemref") if entry.get("linear") != "no"]
    return [path_of[identifier] for identifier in spine if identifier in path_of]


def _encrypted(archive: Archive) -> set[str]:
    """Return the members that the book lists as encrypted."""
    if "META-INF/encryption.xml" not in archive.members:
        return set()
    references = archive.xml("META-INF/encryption.xml").iter("{*}CipherReference")
    return {unquote(reference.get("URI", "")) for reference in references}

"""Rich Text Format."""

from striprtf.striprtf import rtf_to_text

from ngramlab.errors import InputError


def paragraphs(content: bytes, name: str) -> list[str]:
    """Return the paragraphs of an RTF file."""
    try:
        text = rtf_to_text(content.decode("cp1252", errors="replace"))
        # RTF writes a character beyond U+FFFF as its two halves in UTF-16.
        text = text.encode("utf-16", errors="surrogatepass").decode("utf-16")
    except (ValueError, LookupError) as error:
        raise InputError(f"{name} cannot be read as RTF ({error}). Save it as .docx or as text.") from None
    # A table's row comes with a bar after each cell.
    return [cell.strip() for line in text.split("\n") for cell in (line.split("|") if line.endswith("|") else [line])]

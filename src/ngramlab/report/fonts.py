"""Fonts for labels in scripts that matplotlib's own font lacks, such as Japanese or Devanagari."""

import logging
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from ngramlab.runtime.progress import log, some_of

#: matplotlib ships it, so a picture looks the same on every machine.
MAIN_FAMILY = "DejaVu Sans"


class Fonts(NamedTuple):
    #: The font families to try for each character, in order.
    families: tuple[str, ...] = (MAIN_FAMILY,)
    #: The characters that none of them has.
    missing: frozenset[str] = frozenset()


def fonts_for(texts: Iterable[str]) -> Fonts:
    """Choose installed fonts that between them hold every character of `texts`, and warn of any that none holds."""
    characters = {character for text in texts for character in text if character.isprintable()}
    missing = characters - _held_by(font_manager.findfont(MAIN_FAMILY), characters)
    if not missing:
        return Fonts()
    # The machine is asked afresh, since matplotlib's cached list lacks fonts that were installed after it was made.
    held = {path: _held_by(path, missing) for path in sorted(font_manager.findSystemFonts(), key=_preference)}
    logging.getLogger("matplotlib.font_manager").addFilter(_is_not_about_weight)
    families = [MAIN_FAMILY]
    while any(missing & own for own in held.values()):
        best = max(held, key=lambda path: len(missing & held[path]))
        font_manager.fontManager.addfont(best)
        families.append(font_manager.ttfFontProperty(FT2Font(best)).name)
        missing -= held[best]
    if missing:
        _warn_of(missing)
    return Fonts(tuple(families), frozenset(missing))


def _held_by(path: str, characters: set[str]) -> set[str]:
    """Return those of the characters that the font at `path` can draw."""
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):  # Damaged, or made of bitmaps, which matplotlib cannot scale.
        return set()
    if not font.scalable or "lastresort" in font.family_name.lower().replace(" ", ""):  # That one holds only boxes.
        return set()
    return {character for character in characters if font.get_char_index(ord(character))}


def _preference(path: str) -> tuple[bool, bool, str]:
    """Order fonts so that, of several with the same characters, an upright sans-serif one is chosen."""
    name = path.lower()
    is_sans = any(word in name for word in ("sans", "gothic"))
    is_styled = any(word in name for word in ("bold", "italic", "oblique", "light", "thin", "black"))
    return is_styled, not is_sans, name


def _is_not_about_weight(record: logging.LogRecord) -> bool:
    """Drop matplotlib's note that it took a font's nearest weight. Many scripts' fonts come in one weight only."""
    return "font weight" not in record.getMessage()


def _warn_of(missing: set[str]) -> None:
    scripts = sorted({_script(character) for character in missing})
    log.warning(
        "No font on this machine has %s (%s), so the picture shows boxes. Install one, such as Noto Sans, for that "
        "script and draw it again.",
        some_of(sorted(missing), 5),
        some_of(scripts),
    )


def _script(character: str) -> str:
    """Name a character's script by the first word of its Unicode name: CJK, Hiragana, Thai."""
    if unicodedata.category(character).startswith("S"):
        return "symbols and emoji"
    word = unicodedata.name(character, "unnamed").split()[0]
    return word if word == "CJK" else word.title()

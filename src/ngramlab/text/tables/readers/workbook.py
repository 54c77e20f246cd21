"""One sheet of a spreadsheet file as rows of text, through calamine."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ngramlab.errors import InputError
from ngramlab.runtime.progress import log
from ngramlab.text.streams import check_expansion, display_name, read_bytes
from ngramlab.text.tables.batch import Row
from ngramlab.text.tables.cells import key


def workbook_rows(path: Path, content: bytes | None, wanted: str | None) -> Iterator[Row]:
    """Yield the rows of the sheet named `wanted`, or else of the largest visible one."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    source = display_name(path)
    if content is None:
        content = read_bytes(path)
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(content)) as archive:  # An .xls is no archive.
        check_expansion(sum(member.file_size for member in archive.infolist()), len(content), source)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        names = visible if wanted is None else [name for name in book.sheet_names if key(name) == key(wanted)]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except CalamineError as error:
        raise InputError(f"{source} cannot be read as a workbook ({error}). Save it again, or as CSV.") from None
    if wanted is not None and not sheets:
        raise InputError(f"{source} has no sheet {wanted!r}. Give --sheet one of: {', '.join(book.sheet_names)}.")
    filled = [sheet for sheet in sheets if sheet.height]
    hidden = [name for name in book.sheet_names if name not in visible]
    if wanted is None and not filled and hidden:
        raise InputError(f"{source} has no data outside its hidden sheets. Give --sheet one of: {', '.join(hidden)}.")
    if not filled:
        return
    sheet = max(filled, key=lambda sheet: sheet.height * sheet.width)
    if len(filled) > 1:
        log.warning("Read the largest sheet of %s, %r. Choose another with --sheet.", source, sheet.name)
    for number, values in enumerate(sheet.to_python(skip_empty_area=False), 1):
        yield number, [repr(value).removesuffix(".0") if isinstance(value, float) else str(value) for value in values]

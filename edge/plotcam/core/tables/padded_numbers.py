"""Numbers that an Excel format shows with leading zeros, as plot ids often are: 101 as 0101."""

import io
import re
import zipfile

from plotcam.core.errors import needs_extra

Place = tuple[int, int]  # row and column, from 0

_STYLES = "xl/styles.xml"
_MAY_PAD = re.compile(rb'formatCode="[^".]*00[^".]*"')
_TOKEN = re.compile(r'"[^"]*"|\\.|.')
_PADDING_FORMAT = re.compile(r'(?=.*00)(0|"[^"]*"|\\.|[-_ ])+')


def padded_in_xls(content: bytes) -> dict[str, dict[Place, str]]:
    """The text that each such cell shows, by sheet."""
    with needs_extra("tables", "Reading a workbook"):
        from xlrd import XL_CELL_NUMBER, open_workbook
    book = open_workbook(
        file_contents=content,
        formatting_info=True,
        ragged_rows=True,
        ignore_workbook_corruption=True,  # as it calls what some exporters write, and Excel opens
        logfile=io.StringIO(),
    )
    formats = [book.format_map[style.format_key].format_str or "" for style in book.xf_list]
    return {
        sheet.name: {
            (row, column): _shown(int(cell.value), formats[cell.xf_index])
            for row, cells in enumerate(sheet.get_rows())
            for column, cell in enumerate(cells)
            if cell.ctype == XL_CELL_NUMBER and _is_padded(cell.value, formats[cell.xf_index])
        }
        for sheet in book.sheets()
    }


def padded_in_xlsx(content: bytes) -> dict[str, dict[Place, str]]:
    """The text that each such cell shows, by sheet.

    calamine reads no formats, and openpyxl is slow, so this reads only a file that has such a one.
    """
    archive = zipfile.ZipFile(io.BytesIO(content))
    if _STYLES not in archive.namelist() or not _MAY_PAD.search(archive.read(_STYLES)):
        return {}
    with needs_extra("tables", "Reading a workbook"):
        from openpyxl import load_workbook
    found = {}
    for sheet in load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # some programs misstate them
        found[sheet.title] = {
            (row, column): _shown(int(cell.value), cell.number_format)
            for row, cells in enumerate(sheet.iter_rows())
            for column, cell in enumerate(cells)
            if isinstance(cell.value, int | float) and _is_padded(cell.value, cell.number_format)
        }
    return found


def _is_padded(number: float, number_format: str) -> bool:
    return number >= 0 and number % 1 == 0 and bool(_PADDING_FORMAT.fullmatch(number_format))


def _shown(number: int, number_format: str) -> str:
    """Each 0 takes a digit, and the first takes those that are over. The rest is literal."""
    tokens = _TOKEN.findall(number_format)
    digits = str(number).zfill(tokens.count("0"))
    over = len(digits) - tokens.count("0") + 1
    parts = iter([digits[:over], *digits[over:]])
    return "".join(next(parts) if token == "0" else token.strip('"\\') for token in tokens)

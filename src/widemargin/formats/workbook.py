"""A sheet of a workbook as a table. Its titles, header and numbers are found as in a text file."""

import io
import re
import unicodedata
import zipfile
from datetime import datetime
from functools import partial
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from widemargin.formats.dataset import DataError, listed
from widemargin.formats.delimited import read_records
from widemargin.formats.options import Expected, ReadOptions
from widemargin.formats.records import Records
from widemargin.formats.splitting import Splitter
from widemargin.formats.table import Table
from widemargin.formats.unpacking import DAMAGE

MOST_CELLS = 50_000_000  # in the rectangle from A1 to a sheet's furthest values

_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"[^<>/]*+>')


def _check_extent(content: bytes) -> None:
    """The library sets aside the whole rectangle, so one far cell would take all memory."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                columns, row = {b"A"}, b"1"
                for match in _FILLED_CELL.finditer(archive.read(name)):
                    columns.add(match[1])
                    row = match[2]
                last = max(columns, key=lambda column: (len(column), column))
                width = sum((letter - 64) * 26**power for power, letter in enumerate(last[::-1]))
                if width * int(row) > MOST_CELLS:
                    raise DataError(
                        f"a sheet reaches {(last + row).decode()}, past the limit of "
                        f"{MOST_CELLS:,} cells. Delete stray cells, or save it as CSV."
                    )


def _as_text(cell: Any) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell).replace("\r", "")
    return cell.isoformat(" ") if isinstance(cell, datetime) else str(cell)


def _choose_sheet(workbook: CalamineWorkbook, wanted: str | None) -> Any:
    names, load = workbook.sheet_names, partial(workbook.get_sheet_by_name, load_merged_cells=False)
    if wanted is not None:
        places = {str(number): name for number, name in enumerate(names, 1)}
        places |= {name.casefold(): name for name in names}
        if wanted.casefold() not in places:
            raise DataError(f"it has no sheet {wanted!r}. Give --sheet one of {listed(names)}.")
        return load(places[wanted.casefold()])
    shown = [each for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
    sheets = [load(each.name) for each in shown or workbook.sheets_metadata]
    largest = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    # Notes beside the data are no rival, but another table is.
    least = max(min(largest.height, 10), 2)
    tables = [sheet.name for sheet in sheets if sheet.width > 1 and sheet.height >= least]
    if len(tables) > 1:
        raise DataError(f"it has tables on the sheets {listed(tables)}. Choose one with --sheet.")
    return largest


def read_workbook(source: str, content: bytes, options: ReadOptions, expected: Expected) -> Table:
    try:
        if content.startswith(b"PK"):
            _check_extent(content)
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as workbook:
            sheet = _choose_sheet(workbook, options.sheet)
            rows = sheet.to_python()
    except (CalamineError, *DAMAGE):
        raise DataError("it is a damaged or locked workbook. Save it again as .xlsx.") from None
    splitter, texts, widths, lines = Splitter("\t"), [], [], []
    for number, row in enumerate(rows, (sheet.start or (0, 0))[0] + 1):
        cells = [_as_text(cell) for cell in row]
        if "".join(cells).strip():
            texts.append(splitter.join(cells))
            widths.append(len(cells))
            lines.append(number)
    records = Records.of(texts, widths, lines)
    return read_records(
        source, records, splitter, options, expected, f"sheet {sheet.name!r}", "row"
    )

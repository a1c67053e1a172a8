"""A spreadsheet's sheets, as the CSV that each would be saved as. So both follow one set of rules."""

import csv
import io
from collections.abc import Iterator

from stream_app.errors import BadInput
from stream_app.inputs.files.delimited import Delimited

OLD_EXCEL = b"\xd0\xcf\x11\xe0"  # starts an .xls file, and any workbook with a password
MARKS = {"xl/workbook.xml", "xl/workbook.bin", "mimetype"}  # in a zip that is .xlsx, .xlsb or .ods


class Sheet(Delimited):
    def place(self, data: bytes, quoted: bool, first_line: int, row: int) -> str:
        return super().place(data, quoted, first_line, row).replace("line", "row")


def sheets(name: str, workbook: bytes) -> Iterator[tuple[str, bytes]]:
    """Each visible sheet's name and text."""
    from python_calamine import CalamineError, SheetVisibleEnum, load_workbook

    try:
        book = load_workbook(io.BytesIO(workbook))
        for sheet in book.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                rows = book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(skip_empty_area=False)
                writer = csv.writer(text := io.StringIO(), lineterminator="\n")
                writer.writerows(map(_cell, row) for row in rows)
                yield sheet.name, text.getvalue().encode()
    except CalamineError as error:
        raise BadInput(f"Cannot read {name}: {error}. Save it as .xlsx with no password, or as CSV.") from None


def _cell(value: object) -> object:
    """A spreadsheet has only floats, but the id 7 is not "7.0". With no line breaks, lines count as rows do."""
    if type(value) is float:
        return int(value) if value.is_integer() and abs(value) < 1e15 else f"{value:.15G}"
    return " ".join(value.splitlines()) if type(value) is str else value

"""Reads PDF, Word, Excel and text files as text, so that an answer can be checked against them."""

import csv
import io
import os
import re
import zipfile
from datetime import datetime
from pathlib import Path
from typing import Any

from gateway.errors import QuorumError

MAX_BYTES = 50_000_000
MAX_UNPACKED_BYTES = 200_000_000
_OLE_SIGNATURE = bytes.fromhex("d0cf11e0")


def read_document(path: str | os.PathLike[str]) -> str:
    """Read a local PDF, XLSX or Word file, which needs the extra `documents`, or any UTF-8 file.

    CSV is returned as written. The sources check finds its cells, as it does in any other context.
    """
    suffix = Path(path).suffix.lower()
    if suffix in (".doc", ".xls"):
        raise QuorumError(f"{path}: the old {suffix} format is not read; save it as {suffix}x")
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise QuorumError(f"{path}: {error.strerror}") from error
    if len(data) > MAX_BYTES:
        raise QuorumError(f"{path}: larger than the limit of {MAX_BYTES:,} bytes")
    try:
        if suffix not in (".pdf", ".docx", ".xlsx"):
            return _read_text(data)
        return _read_pdf(data) if suffix == ".pdf" else _read_office(data, suffix)
    except QuorumError as error:
        raise QuorumError(f"{path}: {error}") from error
    except ImportError as error:
        raise QuorumError(f"{path}: {suffix} files need an extra: pip install 'quorum-gateway[documents]'") from error
    except Exception as error:  # Parsers meet a damaged file with errors of every kind.
        raise QuorumError(f"{path}: corrupt, or not a {suffix} file ({type(error).__name__}: {error})") from error


def _read_text(data: bytes) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise QuorumError("not UTF-8 text; save it as UTF-8") from error


def _read_pdf(data: bytes) -> str:
    from markitdown.converters import PdfConverter
    from pdfminer.pdfdocument import PDFEncryptionError

    try:
        text = _convert(PdfConverter, data)
    except PDFEncryptionError as error:
        raise QuorumError("encrypted; save a copy without the password") from error
    if not text:
        raise QuorumError("the PDF has no text; if it is a scan, run OCR on it first")
    return text


def _read_office(data: bytes, suffix: str) -> str:
    if data.startswith(_OLE_SIGNATURE):
        raise QuorumError(f"encrypted, or in the old {suffix[:-1]} format; save it as {suffix} without a password")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise QuorumError(f"unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes")
    if suffix == ".xlsx":
        return _read_workbook(data)
    from markitdown.converters import DocxConverter

    return _convert(DocxConverter, data, escape_underscores=False, escape_asterisks=False)


def _read_workbook(data: bytes) -> str:
    """markitdown's own XLSX converter goes through pandas, which turns 007 into 7, and blanks and "NA" into NaN."""
    from markitdown.converters import CsvConverter
    from openpyxl import load_workbook

    books = [load_workbook(io.BytesIO(data), read_only=True, data_only=results) for results in (True, False)]
    sheets = []
    for results, formulas in zip(*(book.worksheets for book in books), strict=True):
        # Some programs write a range that is smaller than the sheet.
        results.reset_dimensions()
        formulas.reset_dimensions()
        rows = (list(map(_cell_text, *pair)) for pair in zip(results.rows, formulas.rows, strict=True))
        csv.writer(table := io.StringIO()).writerows(filter(any, rows))
        sheets.append(f"## {results.title}\n{_convert(CsvConverter, table.getvalue().encode())}")
    return "\n\n".join(sheets)


def _cell_text(cell: Any, formula: Any) -> str:
    value = cell.value
    if value is None:
        # A workbook that a program wrote holds formulas with no results; the type "str" marks an empty result.
        return "" if cell.data_type == "str" else str(getattr(formula.value, "text", formula.value) or "")
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    if type(value) in (int, float):
        if re.fullmatch(r"[0#.,]+%", cell.number_format):
            return f"{value * 100:.15g}%"
        if re.fullmatch("0+", cell.number_format):
            return str(value).zfill(len(cell.number_format))
        if currency := re.search(r"(?<=\[\$)[^-\]]+|(?<!\[)[$€£¥₹]", cell.number_format):  # `[$-407]` is only a locale.
            return f"{value:.15g} {currency[0]}" if currency[0].isalpha() else f"{currency[0]}{value:.15g}"
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _convert(converter: Any, data: bytes, **options: bool) -> str:
    """This calls a converter directly, since `MarkItDown` fetches URLs and reads a damaged file as plain text."""
    from markitdown import MissingDependencyException, ResourceLimitExceeded, StreamInfo

    try:
        return str(converter().convert(io.BytesIO(data), StreamInfo(charset="utf-8"), **options).markdown).strip()
    except MissingDependencyException as error:
        raise ImportError(str(error)) from error
    except ResourceLimitExceeded as error:
        raise QuorumError(f"past a limit of the converter: {error}") from error

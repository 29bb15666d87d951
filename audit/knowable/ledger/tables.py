"""Reading CSV, Parquet and Excel tables as people save them."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import polars as pl

from knowable.errors import KnowableError
from knowable.ledger.names import fold
from knowable.ledger.spellings import BLANKS

SEPARATORS = ",;\t|"
HEADER_WITHIN = 60  # rows
EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
POINT_DECIMAL = r"^[-+]?(\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?$"
COMMA_DECIMAL = r"^[-+]?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?([eE][-+]?\d+)?$"

Row = Sequence[str | None]

MOST_KEPT = 8
_kept: dict[tuple[tuple[Path, ...], tuple[str, ...], str | None], tuple[object, pl.DataFrame]] = {}


def read_files(files: Sequence[Path], expected: tuple[str, ...], sheet: str | None) -> pl.DataFrame:
    """The files as one table. A walk-forward asks at every origin, so it is kept until a file changes."""
    key = tuple(files), expected, sheet
    parts = [part for file in files for part in (sorted(file.rglob("*")) if file.is_dir() else [file])]
    state = [(part, part.stat().st_mtime_ns, part.stat().st_size) for part in parts if part.exists()]
    if key not in _kept or _kept[key][0] != state:
        if len(_kept) >= MOST_KEPT:
            del _kept[next(iter(_kept))]
        _kept[key] = state, pl.concat([read_table(file, expected, sheet) for file in files], how="diagonal_relaxed")
    return _kept[key][1]


def file_behind(table: object) -> Path | None:
    """The first of the files that `read_files` made this very table from."""
    return next((files[0] for (files, _, _), (_, kept) in _kept.items() if kept is table), None)


def read_table(file: Path, expected: Iterable[str] = (), sheet: str | None = None) -> pl.DataFrame:
    """The header is the first row that names an `expected` column, or else the first full row."""
    from fastexcel import FastExcelError

    suffix = file.suffix.lower()
    try:
        if suffix in (".parquet", ".pq") or file.is_dir():
            return pl.read_parquet(file, glob=file.is_dir())
        if suffix in (".feather", ".arrow", ".ipc"):
            return pl.read_ipc(file)
        if suffix in EXCEL:
            cells = pl.read_excel(file, sheet_name=sheet, has_header=False, infer_schema_length=0)
            return _tidy(cells, _header_row(cells.head(HEADER_WITHIN).rows(), expected), None)
        return _read_csv(file, list(expected))
    except (OSError, ValueError, csv.Error, pl.exceptions.PolarsError, FastExcelError) as error:
        raise KnowableError(f"cannot read {file} as a table: {str(error).splitlines()[0]}") from None


def _read_csv(file: Path, expected: list[str]) -> pl.DataFrame:
    with file.open(encoding="utf-8-sig") as stream:
        lines = list(islice(stream, HEADER_WITHIN))
        ending = "\r" if stream.newlines == "\r" else "\n"
    splits = {separator: list(csv.reader(io.StringIO("".join(lines)), delimiter=separator)) for separator in SEPARATORS}
    wanted = set(map(fold, expected))
    separator = max(
        splits, key=lambda s: (any(wanted & set(map(fold, row)) for row in splits[s]), _shape(splits[s]), s != ",")
    )
    if not any(map(_filled, splits[separator])):
        raise ValueError("it is empty")
    header = _header_row(splits[separator], expected)
    schema = {str(position): pl.String for position in range(max(map(len, splits[separator][header:])))}
    cells = pl.read_csv(
        file, separator=separator, has_header=False, schema=schema, skip_rows=header, eol_char=ending, glob=False
    )
    return _tidy(cells, 0, separator)


def _filled(row: Row) -> int:
    return sum(bool(cell and cell.strip()) for cell in row)


def _shape(rows: Sequence[Row]) -> tuple[int, int]:
    """How many rows share a width of more than one cell, and that width."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 1))


def _header_row(rows: Sequence[Row], expected: Iterable[str]) -> int:
    wanted = set(map(fold, expected))
    named = [len(wanted & {fold(cell) for cell in row if cell}) for row in rows]
    if any(named):
        return named.index(max(named))
    widest = max(map(_filled, rows), default=0)
    # A saved index has no name, so a header may be one cell short.
    return next((n for n, row in enumerate(rows) if _filled(row) >= max(widest - 1, min(widest, 2))), 0)


def _tidy(cells: pl.DataFrame, header: int, separator: str | None) -> pl.DataFrame:
    cells = cells.select(pl.all().str.strip_chars().replace("", None))
    names = [(name or "").removeprefix("\ufeff") for name in cells.row(header)]
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise ValueError(f"two columns are named `{repeated[0]}`")
    body = cells.slice(header + 1).filter(pl.any_horizontal(pl.all().is_not_null()))
    decimal_comma = separator == ";" and any(column.str.contains(r"^[-+]?[\d.]+,\d+$").any() for column in body)
    return pl.DataFrame(
        as_numbers(column, decimal_comma).alias(name or f"Unnamed: {position}")
        for position, (name, column) in enumerate(zip(names, body, strict=True))
        if name or column.count()
    )


def as_numbers(text: pl.Series, decimal_comma: bool = False) -> pl.Series:
    """The column as numbers, if it can be read so in just one way. Codes with leading zeros stay text."""
    if not text.head(1000).str.contains(r"^[-+\u2212(\d.]").any() and text.head(1000).count():
        return text
    cells = text.set(text.str.to_lowercase().is_in(BLANKS), None)
    if cells.str.contains(r"^0\d").any():
        return text
    if decimal_comma and cells.str.contains(COMMA_DECIMAL).all():
        cells = cells.str.replace_all(".", "", literal=True).str.replace(",", ".")
    for number in (pl.Int64, pl.Float64):
        if (numbers := cells.cast(number, strict=False)).null_count() == cells.null_count():
            return numbers
    cells = cells.str.replace(r"^\u2212|^\((.*)\)$|^(.*\d)-$", "-${1}${2}").str.replace_all(
        r"(\d)[\s'\u2019](\d{3})", "${1}${2}"
    )
    point, comma = (cells.str.contains(pattern).all() for pattern in (POINT_DECIMAL, COMMA_DECIMAL))
    if comma and (not point or decimal_comma or not cells.str.contains("[.,]").any()):
        return as_numbers(cells.str.replace_all(".", "", literal=True).str.replace(",", "."))
    return as_numbers(cells.str.replace_all(",", "")) if point and not comma else text

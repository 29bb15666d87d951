from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner

from knowable.cli import main

LEDGER = """
[sources.stock]
path = "stock.csv"
time = "month"
columns.tonnes = { vintages = "releases" }

[sources.releases]
path = "releases.*"
time = "month"
available_at = "published"
"""
STOCK = "month,tonnes\n2023-01-31,1250.5\n2023-02-28,990.0\n"
RELEASES = (
    "month,published,tonnes\n2023-01-31,2023-02-14,1200.25\n2023-01-31,2023-03-14,1250.5\n2023-02-28,2023-03-14,990\n"
)
THEN = "month,tonnes\n2023-01-31,1200.25\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"knowable.toml": LEDGER, "stock.csv": STOCK, "releases.csv": RELEASES}.items():
        Path(name).write_text(text)


def run(*args):
    return CliRunner().invoke(main, ["ledger", *args], catch_exceptions=False)


@pytest.mark.parametrize(
    "saved",
    [
        RELEASES,
        "\ufeff" + RELEASES.replace("\n", "\r\n"),
        RELEASES.replace(",", ";").replace(".", ","),
        RELEASES.replace(",", "\t"),
        RELEASES.upper(),
        RELEASES.replace("\n", "\r"),
        RELEASES.replace(",", " , "),
        RELEASES.replace("\n", "\n\n,,\n"),
        "Stocks, in tonnes\n\n" + RELEASES,
        RELEASES.replace("\n", ",\n"),
        RELEASES.replace("1200.25", '"1,200.25"'),
        RELEASES.replace("2023-01-31", "31/01/2023").replace("2023-02-14", "14 Feb 2023"),
        RELEASES.replace("tonnes", "value"),
    ],
)
def test_tables_as_people_save_them(saved):
    Path("releases.csv").write_bytes(saved.encode())
    assert run("as-of", "stock", "2023-03-01").stdout == THEN


@pytest.mark.parametrize("suffix", ["parquet", "xlsx"])
def test_other_formats(suffix):
    table = pl.read_csv("releases.csv", try_parse_dates=True)
    Path("releases.csv").unlink()
    table.write_excel("releases.xlsx", position="B3") if suffix == "xlsx" else table.write_parquet("releases.parquet")
    assert run("as-of", "stock", "2023-03-01").stdout == THEN


def test_a_point_groups_thousands_in_a_file_of_decimal_commas():
    Path("releases.csv").write_text("month;published;tonnes;share\n2023-01-31;2023-02-14;1.200;0,5\n")
    assert run("as-of", "releases", "2023-03-01").stdout.endswith(",1200,0.5\n")


def test_check_describes_a_good_ledger():
    result = run("check")
    assert result.exit_code == 0
    assert "`tonnes`: by vintage, available 14d to 42d after the event" in result.stdout
    assert "assumption, not a record" in result.stdout


def test_check_warns_of_a_value_that_no_release_carried():
    Path("stock.csv").write_text(STOCK.replace("990.0", "991.5"))
    assert "warning: `tonnes`: 1 of 2 rows" in (output := run("check").stdout) and "991.5" in output


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("knowable.toml", "columns.tonnes", "columns.tones", "Did you mean `tonnes`"),
        ("knowable.toml", '"published"', '"publish"', "Did you mean `published`"),
        ("knowable.toml", '"month"', '"when"', "no column `when`"),
        ("knowable.toml", "columns.tonnes", "columns.zzz.lag = '1d'\ncolumns.tonnes", "no column `zzz`"),
        ("knowable.toml", "stock.csv", "stocks.csv", 'Did you mean "stock.csv"'),
        ("knowable.toml", '"stock.csv"', '"stock.csv"\nholidays = "Narnia"', "not a country"),
        ("releases.csv", "-14", "/03/x", "is not a time"),
        ("releases.csv", RELEASES, "", "it is empty"),
        ("releases.csv", RELEASES, "month,published,tonnes\n2023-01-31,02/03/2023,1\n", "day_first"),
    ],
)
def test_check_names_what_is_wrong(file, old, new, message):
    Path(file).write_text(Path(file).read_text().replace(old, new))
    result = run("check")
    assert (result.exit_code, message in result.output) == (2, True), result.output


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["stok", "2023-03-01"], "Did you mean `stock`"),
        (["stock", "soon"], "not a time"),
        (["stock", "1/3/2023"], "could be"),
    ],
)
def test_as_of_refuses_bad_arguments(args, message):
    result = run("as-of", *args)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr

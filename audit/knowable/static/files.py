"""Loading and saving, and following a file from the script that saves it to the one that loads it."""

import re
from pathlib import PureWindowsPath

from knowable.static import decisions, names
from knowable.static.cells import Cells, Role
from knowable.static.combining import as_data
from knowable.static.rows import source
from knowable.static.run import Invocation, Run
from knowable.static.values import NONE, Const, Data, Entries, Items, Model, Value, constant, table, unknown

MOST_PRODUCERS = 3
MARKET_DATA = ("download", "history", "DataReader", "get_data_yahoo", "get_data_fred", "get", "get_history")


def file_name(value: Value | None) -> str | None:
    text = value.value if isinstance(value, Const) else value.text if isinstance(value, Data) else None
    name = PureWindowsPath(text).name if isinstance(text, str) else ""
    name = name.lstrip("?")
    return name if re.fullmatch(r"[^.?]+\.[^?]+", name) else None


def _target(call: Invocation) -> str | None:
    """The file or the database table that a call names."""
    target = call.get(call.entry.target)
    if "sql" not in call.name and "database" not in call.name:
        return file_name(target)
    found = re.search(r"^(\w+)$|\bfrom\s+(\w+)", str(constant(target)), re.IGNORECASE)
    return found[1] or found[2] if found and isinstance(target, Const) else None


def load(call: Invocation) -> Value:
    name = _target(call)
    saved = _saved(call.run, name) if name else None
    if isinstance(saved, Model):
        return saved
    if isinstance(saved, Data | Items):
        data = as_data(saved).copy() if isinstance(saved, Data) else saved
    elif call.name == "load" and not (name or "").endswith(".npy"):
        return unknown()  # a pickle or an archive may hold several tables
    else:
        data = table(source(name), labelled=call.name.startswith("read_") or call.name in MARKET_DATA)
    if isinstance(data, Data) and data.rows:
        if saved is None and isinstance(path := constant(call.get(call.entry.target)), str):
            data.rows.file = path
        index = constant(call.kwargs.get("index_col"))
        dated = isinstance(index, str) and names.role_of(index) is Role.TIME
        if dated or call.name in MARKET_DATA or (index is not None and call.option("parse_dates") is True):
            data.rows.mark_timed()
        dates = call.kwargs.get("parse_dates")
        for column in map(constant, dates.items if isinstance(dates, Items) else ()):
            if column == index or (index == 0 and isinstance(column, str) and names.role_of(column) is Role.TIME):
                data.rows.mark_timed()
            if isinstance(column, str) and names.is_calendar_unit(column):
                data.columns[column] = data.cells_of(column).meaning(Role.TIME)
    return data


def _saved(run: Run, name: str) -> Value | None:
    if name not in run.files:
        run.files[name] = None
        for script in run.producers(name)[:MOST_PRODUCERS]:
            if (value := run.saved_by(script).get(name)) is not None:
                run.files[name] = value
                break
    return run.files[name]


def save(call: Invocation) -> Value:
    subject = call.subject or NONE
    if name := _target(call):
        call.run.files[name] = subject.copy() if isinstance(subject, Data | Model) else subject
    for part in subject.entries.values() if isinstance(subject, Entries) else (subject, *call.kwargs.values()):
        if isinstance(part, Data):
            decisions.check_saved(call.run, part, call.place)
    return NONE


def generate(call: Invocation) -> Value:
    data = table(source(generated=True))
    if call.name in ("rand", "random", "uniform"):
        data.cells = Cells(role=Role.RANDOM)
    return data

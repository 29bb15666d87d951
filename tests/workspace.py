"""Small projects on disk, and the installed command, for tests."""

import json
import os
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).parent.parent
KNOWABLE = [sys.executable, "-m", "knowable"]

LEAKY = """\
import pandas as pd

prices = pd.read_csv("prices.csv", parse_dates=["date"], index_col="date")
trend = prices["close"].rolling(21, center=True).mean()
position = (prices["close"] < trend).astype(int)
print((position * prices["close"].pct_change().shift(-1)).sum())
"""
CLEAN = LEAKY.replace(", center=True", "")
HELPER = "def smooth(close):\n    return close.rolling(21, center=True).mean()\n"
USES_HELPER = "from features import smooth\n" + LEAKY.replace(
    'prices["close"].rolling(21, center=True).mean()', 'smooth(prices["close"])'
)


def write_files(folder, files):
    for name, content in files.items():
        file = folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def notebook(*cells, **metadata):
    """A version 4 notebook. A cell that starts with "md:" is Markdown."""
    listed = [
        {"cell_type": "markdown" if text.startswith("md:") else "code", "source": text.splitlines(keepends=True)}
        for text in cells
    ]
    return json.dumps({"cells": listed, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}, indent=1)


def run(*command, cwd, env=None, **options):
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("GIT_", "FORCE_COLOR"))}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.run(list(map(str, command)), cwd=cwd, env=environment | (env or {}), **streams)


def knowable(*arguments, cwd, **options):
    return run(*KNOWABLE, *arguments, cwd=cwd, **options)


def git(*arguments, cwd, **options):
    settings = ["user.name=test", "user.email=test@example.invalid", "commit.gpgsign=false"]
    return run("git", *(word for setting in settings for word in ("-c", setting)), *arguments, cwd=cwd, **options)


def where(result):
    return [(finding.rule, finding.place.path, finding.place.line) for finding in result.findings]

"""Plug-ins that watch a run without changing its shadows: the report's measures, and a replay."""

from __future__ import annotations

from typing import Any, Callable

BEFORE_CALL: list[Callable[..., Any]] = []  # (call)
AFTER_CALL: list[Callable[..., Any]] = []  # (call, place of its result)
AFTER_OPERATOR: list[Callable[..., Any]] = []  # (site, operator, left, right, result), the last three as entries
AFTER_LOAD: list[Callable[..., Any]] = []  # (source number, table, its columns' values, their lanes)

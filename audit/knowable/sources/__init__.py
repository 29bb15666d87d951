"""Reading what users have: scripts, notebooks, and the project around them. Nothing here runs their code."""

from knowable.sources.project import Project
from knowable.sources.source import Cell, Source, raw_line, read_source

__all__ = ["Cell", "Project", "Source", "raw_line", "read_source"]

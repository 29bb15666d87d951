"""One module for each output format, each with a `render(result, view)`."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from knowable.findings import Result

FORMATS = ("text", "concise", "json", "sarif", "github", "gitlab", "markdown")


def render(result: "Result", format: str, *, colour: bool = False, root: Path | None = None) -> str:
    """The result as text. Source lines are read from the files, whose paths are relative to `root` if given."""
    from knowable.render.view import View

    text: str = import_module(f"{__name__}.{format}").render(result, View(root, colour))
    return text

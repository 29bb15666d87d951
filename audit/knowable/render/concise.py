"""One line for each finding, as editors and grep expect."""

from knowable.findings import Result
from knowable.render.plain import location, printable
from knowable.render.text import ending, heading
from knowable.render.view import View


def render(result: Result, view: View) -> str:
    lines = [
        f"{printable(location(finding.place))}:{view.columns(finding.place)[0] + 1}: {heading(finding, view)}\n"
        for finding in result.findings
    ]
    return "".join(lines) + ending(result, view)

"""GitLab's Code Quality report."""

import json

from knowable.findings import Result
from knowable.render.view import View

_SEVERITIES = {"error": "critical", "warning": "minor"}


def render(result: Result, view: View) -> str:
    issues = [
        {
            "description": f"{finding.message}. Fix: {finding.fix}",
            "check_name": finding.rule,
            "fingerprint": fingerprint,
            "severity": _SEVERITIES[finding.severity],
            "location": {
                "path": view.repository_path(finding.place.path),
                "lines": {"begin": view.raw_line(finding.place)},
            },
        }
        for finding, fingerprint in zip(result.findings, view.fingerprints(result), strict=True)
    ]
    return json.dumps(issues, indent=2) + "\n"

"""A report as one HTML file, as Markdown, or as JSON."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import groupby, pairwise
from typing import Any

import jinja2
from markupsafe import Markup

from knowable.render import markdown, plain, render
from knowable.render.view import View
from knowable.report.excerpts import LONGEST_LINE, excerpt
from knowable.report.model import WITNESS, FitEntry, Horizon, Origin, Report, Timeline
from knowable.report.picture import picture_of, sample
from knowable.report.secrets import blanked

CAVEAT = "A score is no evidence for or against a leak. A leak can leave it unchanged, or make it worse."


def as_html(report: Report) -> str:
    picture = picture_of(report.timeline) if report.timeline and report.timeline.origins else None
    environment = _environment(autoescape=True, prose=_prose)
    return environment.get_template("report.html").render(report=report, picture=picture, packed=_packed)


def as_markdown(report: Report) -> str:
    environment = _environment(autoescape=False, prose=_markdown_prose)
    environment.filters |= {"code": markdown.code_span, "fenced": markdown.fenced}
    return environment.get_template("report.md").render(report=report, sample=sample)


def as_json(report: Report) -> str:
    """The document of `trace --format json`, with more fields."""
    document = json.loads(render(report.result, "json"))
    for finding, leak in zip(document["findings"], report.leaks, strict=True):
        finding |= {"basis": leak.basis, "remark": leak.remark}
    timeline = report.timeline and {"origins": report.timeline.origins, "fits": report.timeline.fits}
    rest = {name: value for name, value in report._asdict().items() if name not in ("result", "leaks")}
    return json.dumps(document | _plain(rest | {"timeline": timeline}), indent=2) + "\n"


FORMATS: dict[str, Callable[[Report], str]] = {"html": as_html, "markdown": as_markdown, "json": as_json}


def _plain(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value


def _environment(*, autoescape: bool, prose: Callable[[str], str]) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=autoescape,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    view = View(None, colour=False)
    environment.filters |= {
        "prose": prose,
        "printable": plain.printable,
        "location": plain.location,
        "counted": plain.counted,
        "sentence": _sentence,
        "grouped": "{:,}".format,
        "figure": _figure,
        "share": _share,
        "scope": _scope,
    }
    environment.globals |= {
        "excerpt": partial(excerpt, view),
        "source_line": lambda place: blanked(view.line(place).strip()[:LONGEST_LINE]),
        "facts": plain.facts,
        "caveat": CAVEAT,
        "witness": WITNESS,
        "gap_sentence": plain.gap_sentence,
        "skip_sentence": plain.skip_sentence,
    }
    return environment


def _prose(text: str) -> Markup:
    """Words in backticks are code."""
    pieces = re.split(r"`([^`]+)`", plain.printable(text))
    return Markup().join(Markup("<code>{}</code>").format(piece) if n % 2 else piece for n, piece in enumerate(pieces))


def _markdown_prose(text: str) -> str:
    """A bar would end a table's cell, even inside a code span."""
    return re.sub(r"(?<!\\)\|", r"\\|", markdown.escape(text))


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].removesuffix('.')}."


def _figure(value: float | None, digits: int = 4) -> str:
    if value is None:
        return "\N{EN DASH}"
    rounded = float(f"{value:.{digits}g}")
    return f"{value:,.0f}" if 10 ** (digits - 1) <= rounded < 1e12 else f"{rounded:#,.{digits}g}"


def _share(value: float | None) -> str:
    """Never rounded to all or nothing."""
    if value is None:
        return "\N{EN DASH}"
    return f"{value:.0%}" if value in (0, 1) else f"{min(max(value, 0.001), 0.999):.1%}"


def _scope(horizon: Horizon) -> str:
    own = horizon.scores[0]
    period = " to ".join(dict.fromkeys([horizon.first_origin, horizon.last_origin]))
    parts = [
        horizon.origins and f"{plain.counted(horizon.origins, 'origin')}, {period}",
        horizon.missing and f"{horizon.missing:,} missing",
        (own.mse_se or own.direction_se) and f"HAC with {plain.counted(own.hac_lags, 'lag')}",
    ]
    return "; ".join(str(part) for part in parts if part)


def _packed(timeline: Timeline) -> dict[str, Any]:
    """The ledgers for the page's script. A walk-forward is regular, so its columns shrink to a few runs."""
    records: list[Origin | FitEntry] = [*timeline.origins, *timeline.fits]
    words = sorted({value for record in records for value in record if isinstance(value, str)})
    numbers = {word: number for number, word in enumerate(words)}

    def column(values: Sequence[Any]) -> dict[str, Any]:
        if isinstance(values[0], str):
            return {"words": _runs(numbers[value] for value in values)}
        if isinstance(values[0], tuple):
            # The n-th items of all the lists are as regular as any other column.
            slots = range(max(map(len, values)))
            return {"lists": [_runs(value[n] if n < len(value) else -1 for value in values) for n in slots]}
        return {"numbers": _runs(values)}

    def table(rows: Sequence[Any], names: Sequence[str]) -> dict[str, Any]:
        return dict(zip(names, map(column, zip(*rows, strict=True)), strict=False))

    return {
        "words": [plain.printable(word) for word in words],
        "origins": table(timeline.origins, Origin._fields),
        "fits": table(timeline.fits, FitEntry._fields),
    }


def _runs(numbers: Iterable[int]) -> list[int]:
    """Each difference from the number before, then how many times in a row it occurs."""
    differences = (number - before for before, number in pairwise([0, *numbers]))
    return [item for difference, run in groupby(differences) for item in (difference, len(list(run)))]

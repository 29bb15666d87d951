"""Fixers for calls that read later rows only because of an option: windows, fills and as-of joins."""

import libcst as cst

from knowable.fixes.syntax import Site, argument, called, names, receiver, renamed, replaced, text, with_default

CENTRE_POSITION = {"rolling": 2}
FORWARD_FILLS = {"bfill": "ffill", "backfill": "ffill", "backward_fill": "forward_fill"}
FILL_OPTIONS = {"bfill": "ffill", "backfill": "ffill", "backward": "forward"}
# After these only the first rows are missing, and no forward fill reaches them.
LEADING_GAPS = {"ffill", "pad", "forward_fill", "shift", "diff", "pct_change", "rolling", "interpolate"}


def trailing_window(site: Site) -> cst.Module | None:
    call = site.find(cst.Call, _is_centred)
    if call is None:
        return None
    return replaced(site.module, call, with_default(call, "center", "False", CENTRE_POSITION.get(called(call) or "")))


def _is_centred(call: cst.Call) -> bool:
    name = called(call) or ""
    centre = argument(call, "center", CENTRE_POSITION.get(name))
    return name.startswith("rolling") and centre is not None and not centre.value.deep_equals(cst.Name("False"))


def forward_fill(site: Site) -> cst.Module | None:
    call = site.find(cst.Call, _filled_forward)
    if call is None or _has_only_leading_gaps(receiver(call)):
        return None
    fill = _filled_forward(call) or call
    if called(call) == "interpolate" and "polars" in names(site.module):
        # polars names the fill differently, and only `pl.col(...)` says for certain whose method this is.
        if called(receiver(call)) != "col":
            return None
        fill = renamed(fill, "forward_fill")
    return replaced(site.module, call, fill)


def _filled_forward(call: cst.Call) -> cst.Call | None:
    name = called(call) or ""
    if name in FORWARD_FILLS and receiver(call):
        return renamed(call, FORWARD_FILLS[name])
    if name == "interpolate":
        return _interpolation_as_fill(call)
    option = argument(call, "method") or argument(call, "strategy")
    if name in {"fillna", "reindex", "asfreq", "fill_null"} and option and text(option.value) in FILL_OPTIONS:
        return _with_text(call, option, FILL_OPTIONS[text(option.value) or ""])
    return None


def _interpolation_as_fill(call: cst.Call) -> cst.Call | None:
    if receiver(call) is None or any(arg.star for arg in call.args):
        return None
    kept = [arg for keyword in ("axis", "inplace", "limit") if (arg := argument(call, keyword))]
    plain = [cst.Arg(arg.value, arg.keyword, arg.equal) for arg in kept]
    return renamed(call, "ffill").with_changes(args=plain, whitespace_before_args=cst.SimpleWhitespace(""))


def _has_only_leading_gaps(value: cst.BaseExpression | None) -> bool:
    if not isinstance(value, cst.Call):
        return False
    option = argument(value, "method") or argument(value, "strategy")
    return (
        called(value) in LEADING_GAPS
        or called(receiver(value)) == "rolling"
        or (option is not None and text(option.value) in FILL_OPTIONS.values())
    )


def backward_join(site: Site) -> cst.Module | None:
    call = site.call("merge_asof", "join_asof")
    option = call and (argument(call, "direction") or argument(call, "strategy"))
    if not call or not option or text(option.value) not in {"forward", "nearest"}:
        return None
    return replaced(site.module, call, _with_text(call, option, "backward"))


def _with_text(call: cst.Call, option: cst.Arg, value: str) -> cst.Call:
    quote = cst.ensure_type(option.value, cst.SimpleString).quote
    return replaced(call, option.value, cst.SimpleString(f"{quote}{value}{quote}"))

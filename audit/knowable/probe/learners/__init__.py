"""Estimators, splits and metrics. A class that the library table lacks is judged by its methods."""

from __future__ import annotations

from ..calls import Call, Handler
from . import applying, calendars, fitting, orders, series, splitting, validation
from .states import is_estimator

_CLASSES = ("transformer", "stateless", "model", "pipeline", "search", "folds", "resampler")
_HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(_CLASSES, fitting.construct),
    "dataset": fitting.dataset,
    "fit": fitting.fit,
    "fit_transform": applying.fit_transform,
    "transform": applying.transform,
    "predict": applying.predict,
    "forecast": series.forecast,
    "evaluate": applying.evaluate,
    "score": applying.score,
    "cross_validate": validation.cross_validate,
    "trade": orders.order,
}


def handler_for(call: Call) -> Handler | None:
    if type(call.receiver[0]) is super:
        call.receiver = call.function.__self__, None
    does, owner = call.spec.does, call.receiver[0]
    if does == "split" and call.is_method:
        return splitting.folds if hasattr(owner, "get_n_splits") else None
    if does in ("split", "resample"):
        return splitting.rebalance if call.is_method else splitting.draw
    if call.name == "make_future_dataframe":
        return calendars.future_frame
    if call.name == "poly1d":
        return applying.polynomial
    if does == "model" and call.spec.data:
        return series.construct
    if does == "fit" and not call.is_method:
        return series.fit_at_once if call.package == "pmdarima" else fitting.fit_function
    if call.is_method and does in ("fit", "predict") and series.holds_its_data(owner):
        return series.fit if does == "fit" else series.predict
    if does == "fit" and is_estimator(owner) and validation.is_search(owner):
        return validation.search
    return _HANDLERS.get(does)

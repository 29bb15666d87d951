"""Networks, losses and optimisers. A network is taken to treat each sample of a batch on its own."""

from __future__ import annotations

import time
from functools import partial
from typing import Any, Generator

import torch

from .. import arrays, decisions, fit_records, fits, shadows
from .. import lanes as L
from ..calls import Call, is_users
from ..lanes import BLANK, Lanes
from ..learners.applying import UNSEEN_FIT
from ..shadows import Entry, Kind, SideTable, attach, shape_of
from . import passes
from .passes import Pass

_learned = SideTable()
_optimising = [False]


def _tensors_in(value: Any) -> list[Any]:
    if isinstance(value, (tuple, list, dict)):
        return [found for item in (value.values() if isinstance(value, dict) else value) for found in _tensors_in(item)]
    return [value] if isinstance(value, torch.Tensor) else []


def _teach(network: Any, learned: Lanes | None) -> None:
    for module in network.modules():
        _learned.keep(module, learned)


def _batch_axis(given: tuple[int, ...], output: tuple[int, ...]) -> int | None:
    """Recurrent layers put time first and samples second, unless they are told otherwise."""
    return next((axis for axis, size in enumerate(given[:2]) if output[:1] == (size,)), None)


def _samples(entry: Entry, output: tuple[int, ...]) -> list[Lanes]:
    axis = _batch_axis(shape_of(entry[0]), output)
    if axis == 0:
        return shadows.parts_of(entry)
    lanes = shadows.lanes_of(entry)
    if lanes is None:
        return []
    return [L.latest(lanes, axis and (0, *range(2, len(shape_of(entry[0])))))]


def _forward(call: Call) -> Generator[None, None, Any]:
    network = call.function
    passes.running.add(call)
    try:
        yield
    finally:
        passes.running.discard(call)
    outputs = _tensors_in(call.result)
    if not outputs:
        return shadows.NOT_HANDLED
    shape, learned = shape_of(outputs[0]), _learned.find(network)
    given = [(tensor, place) for value, place in call.arguments for tensor in _tensors_in(value)]
    features, count = [part for entry in given for part in _samples(entry, shape)], (*shape, 1)[0]
    tracked = [output for output in outputs if output.requires_grad]
    if tracked:
        forward = Pass(call.site, network, features, count, is_untrained=learned is None)
        forward.watch(tracked)
        if forward.is_training:
            for output in outputs:
                attach(output, BLANK)
            return None
    model = learned or L.through(BLANK, call.step("unknown", UNSEEN_FIT))
    model = L.combine(model, L.influence(shadows.flatten(call.receiver[1]) or BLANK))
    issue = decisions.predicted if tracked else decisions.forecast
    lanes = issue(call.site, type(network).__name__, features, model, count)
    for output in outputs:
        attach(output, arrays.by_row(lanes, output.ndim) if shape_of(output)[:1] == (count,) else L.latest(lanes))
    return None


def _without_weights(call: Call) -> Any:
    """An activation, a dropout or a pooling layer."""
    data = call.entry(0, "input")
    return attach(call.result, shadows.lanes_of(data))


def loss(call: Call) -> Any:
    if passes.is_inside_network(call.outer):
        return None
    operands = call.arguments[:2]
    if passes.only_trains(operands, call.result):
        return None
    predicted, actual = (L.combine_all(shadows.parts_of(entry)) for entry in operands)
    if predicted is BLANK:
        return None
    name = type(call.function).__name__ if isinstance(call.function, torch.nn.Module) else f"{call.name}()"
    score = partial(decisions.scored, call.site, name, predicted, actual)
    if call.result.requires_grad and passes.may_train():
        passes.undecided.keep(call.result, score)
        return attach(call.result, fits.learn(call.site, "score", name, [predicted], [actual]))
    return attach(call.result, score())


def _learn(call: Call, settings: Lanes | None) -> None:
    for forward in passes.reached:
        network, earlier = forward.network, _learned.find(forward.network)
        chosen = [settings, *map(shadows.objects.find, network.modules())] if earlier is None else []
        read = shadows.merge([*chosen, call.condition])
        features = [*forward.features, L.influence(read)] if read else forward.features
        if features or forward.labels:
            seconds = time.perf_counter() - forward.started
            learned = fits.learn(call.site, "model", type(network).__name__, features, forward.labels, seconds=seconds)
            _teach(network, fit_records.amended(learned, (), earlier))
    passes.reached.clear()


def backward(call: Call) -> Generator[None, None, None]:
    node, before = call.receiver[0].grad_fn, len(passes.reached)
    passes.undecided.keep(call.receiver[0], None)
    yield
    if len(passes.reached) == before:
        _lose_weights(call, node)
    passes.close_all()
    if not _optimising[0]:
        _learn(call, None)


def _lose_weights(call: Call, node: Any) -> None:
    """The gradient reached no network, so its weights are loose tensors."""
    waiting, seen = [node], set()
    while waiting:
        node = waiting.pop()
        if node is not None and node not in seen:
            seen.add(node)
            waiting += [following for following, _ in node.next_functions]
            if hasattr(node, "variable"):
                attach(node.variable, L.through(BLANK, call.step("unknown", "weights outside a torch.nn.Module")))


def _step(call: Call) -> None:
    _learn(call, shadows.summary(call.receiver))


def _saved_weights(call: Call) -> Any:
    learned = shadows.merge([_learned.find(call.receiver[0]), call.condition and L.influence(call.condition)])
    return attach(call.result, learned)


def _restored_weights(call: Call) -> None:
    read = shadows.summary(call.entry(0, "state_dict"))
    _teach(call.receiver[0], read and L.edit(L.influence(read), meaning=L.LEVEL))


def _same_network(call: Call) -> Any:
    return call.receiver[1] if call.result is call.receiver[0] else None


class Network(Kind):
    def lanes(self, value: Any) -> Lanes | None:
        found: Lanes | None = _learned.find(value) or shadows.objects.find(value)
        return found

    def attach(self, value: Any, lanes: Lanes) -> Any:
        if fit_records.models_in(lanes) and list(value.children()):
            return _teach(value, L.latest(lanes))
        return super().attach(value, lanes)

    def copied(self, original: Any, copy: Any) -> None:
        _teach(copy, _learned.find(original))

    def prepare(self, call: Call) -> None:
        function = call.function
        if not isinstance(function, torch.nn.Module):
            call.handler = _METHODS.get(call.name, _same_network)
        elif passes.is_inside_network(call.outer):
            call.handler = _same_network
        elif isinstance(function, torch.nn.modules.loss._Loss) and not is_users(function.forward):
            call.handler = loss
        elif next(function.parameters(), None) is not None:
            call.handler = _forward
        elif not is_users(function.forward):
            call.handler = _without_weights


class Optimizer(Kind):
    def prepare(self, call: Call) -> None:
        _optimising[0] = True
        call.handler = _step if call.name == "step" else _same_network


_METHODS = {"state_dict": _saved_weights, "load_state_dict": _restored_weights}

"""PyTorch. Imported only once the script itself has used it."""

from __future__ import annotations

from .. import saving, sources
from ..calls import Call, Handler
from ..shadows import Kind
from . import loaders, networks, operations

_KINDS: dict[str, Kind] = {
    "Tensor": operations.Tensor(),
    "Module": networks.Network(),
    "Optimizer": networks.Optimizer(),
    "DataLoader": loaders.Loader(),
    "TensorDataset": loaders.Samples(),
    "Subset": loaders.Samples(),
}


def kind_for(base: type) -> Kind | None:
    return _KINDS.get(base.__name__)


def handler_for(call: Call) -> Handler | None:
    does = call.spec.does
    if does == "save":
        return saving.handler_for(call)
    if does in ("load", "generate"):
        return sources.handler_for(call)
    if does == "dataset":
        return operations.nothing
    if does == "split":
        return loaders.split
    return networks.loss if does == "score" else operations.handler_for(call)

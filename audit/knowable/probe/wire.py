"""Messages between the probe and its parent: a line of JSON, then the bytes of its arrays. No pickle."""

from __future__ import annotations

import json
from typing import IO, Any

import numpy as np

Message = Any


def encode(message: Message) -> bytes:
    arrays: list[Any] = []
    numbers: dict[int, int] = {}

    def describe(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if id(value) not in numbers:
            numbers[id(value)] = len(arrays)
            arrays.append(value)
        return {"@": numbers[id(value)]}

    body = json.dumps(message, default=describe, separators=(",", ":"))
    layout = ";".join(f"{array.dtype.str},{array.size}" for array in arrays)
    return b"".join([f"{layout} {body}\n".encode(), *(array.tobytes() for array in arrays)])


def receive(stream: IO[bytes]) -> Message | None:
    """The next message, or None at the end of the stream, which a killed writer may have cut short."""
    line = stream.readline()
    if not line.endswith(b"\n"):
        return None
    layout, _, body = line.decode().partition(" ")
    if not layout:
        return json.loads(body)
    arrays = []
    for description in layout.split(";"):
        name, size = description.split(",")
        dtype = np.dtype(name)
        data = stream.read(dtype.itemsize * int(size))
        if len(data) < dtype.itemsize * int(size):
            return None
        arrays.append(np.frombuffer(data, dtype))
    return json.loads(body, object_hook=lambda item: arrays[item["@"]] if "@" in item else item)

"""From any of Python's values to the plain ones that a job file could hold."""

import dataclasses
import os
from collections.abc import Mapping, Sequence

import numpy as np


def plain(value: object) -> object:
    match value:
        case bool() | int() | float() | str():
            return value
        case bytes() | bytearray() | memoryview():
            return value.hex()
        case os.PathLike():
            return os.fspath(value)
        case np.ndarray() | np.generic() if value.dtype.names is None:
            return value.tolist()
        case np.ndarray() | np.void() if value.ndim == 0:
            return {name: plain(np.asarray(value)[name]) for name in value.dtype.names or ()}
        case Mapping():
            return {str(name): plain(member) for name, member in value.items()}
        case Sequence() | np.ndarray():
            return [plain(item) for item in value]
        case _ if dataclasses.is_dataclass(value):
            return plain({member.name: getattr(value, member.name) for member in dataclasses.fields(value)})
    raise TypeError(f"a job takes numbers, text, paths, arrays, lists and dicts, and not {value!r}")

"""Bytes that a shader laid out, as NumPy arrays, and back.

An array is a view of the bytes wherever NumPy can describe them. It cannot describe padding between the elements of an
array within a struct, as in a `mat3`, so such structs are copied member by member.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .data import Array, Layout, Struct
from .errors import InputError

Bytes: TypeAlias = NDArray[np.uint8]
Data: TypeAlias = NDArray[Any] | bytes | bytearray | memoryview


@dataclass(frozen=True)
class Grid:
    """Items at regular places in some bytes."""

    item: str | Struct
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def member(self, offset: int, layout: Layout) -> "Grid":
        grid = replace(self, offset=self.offset + offset)
        while isinstance(layout, Array):
            grid = replace(grid, shape=(*grid.shape, layout.length), strides=(*grid.strides, layout.stride))
            layout = layout.element
        return replace(grid, item=layout)

    def members(self) -> dict[str, "Grid"]:
        members = self.item.members if isinstance(self.item, Struct) else []
        return {name: self.member(offset, layout) for name, offset, layout in members}

    def dtype(self) -> np.dtype[Any] | None:
        return _exact(self.item, self.strides[-1] if self.strides else 0)

    def view(self, data: Bytes) -> NDArray[Any] | None:
        """`None` if NumPy cannot describe the items, or if they end past the bytes."""
        dtype = self.dtype()
        if dtype is None:
            return None
        if 0 in self.shape:
            return np.empty(self.shape, dtype)
        last = self.offset + sum((length - 1) * stride for length, stride in zip(self.shape, self.strides, strict=True))
        if last + dtype.itemsize > len(data):
            return None
        return np.ndarray(self.shape, dtype, data, self.offset, self.strides)


def grid_of(layout: Layout) -> Grid:
    """A block of one member stands for that member."""
    grid = Grid("", 0, (), ()).member(0, layout)
    while not grid.shape and len(members := grid.members()) == 1:
        [grid] = members.values()
    return grid


def last_array(grid: Grid) -> Grid:
    """The array that ends a block."""
    while not grid.shape and (members := grid.members()):
        *_, grid = members.values()
    return grid


def raw(data: Data) -> Bytes:
    if isinstance(data, np.ndarray):
        return np.ascontiguousarray(data).reshape(-1).view(np.uint8)
    return np.frombuffer(data, np.uint8)


def unpack(name: str, grid: Grid, data: Bytes) -> NDArray[Any]:
    view = grid.view(data)
    if view is not None:
        return view
    if isinstance(grid.item, str):
        raise InputError(f"`{name}` lies past the buffer's {len(data)} bytes")
    members = {field: unpack(f"{name}.{field}", member, data) for field, member in grid.members().items()}
    array = np.empty(grid.shape, [(field, it.dtype, it.shape[len(grid.shape) :]) for field, it in members.items()])
    for field, member in members.items():
        array[field] = member
    return array


def pack(name: str, grid: Grid, array: NDArray[Any], present: Callable[[], Bytes]) -> tuple[int, Bytes]:
    """The offset and the bytes to write. What the array leaves out keeps its `present` bytes."""
    dtype = grid.dtype()
    is_laid_out = dtype is not None and (array.dtype, array.shape, array.strides) == (dtype, grid.shape, grid.strides)
    if is_laid_out and array.flags.c_contiguous:
        return grid.offset, raw(array)
    data = present()
    _assign(name, grid, array, data)
    return 0, data


def _assign(name: str, grid: Grid, array: NDArray[Any], data: Bytes) -> None:
    if array.shape != grid.shape:
        raise InputError(f"`{name}` has the shape {grid.shape}, and is given {array.shape}")
    if members := grid.members():
        if not array.dtype.names or not members.keys() >= set(array.dtype.names):
            raise InputError(f"`{name}` takes an array with some of the fields {list(members)}, and not {array.dtype}")
        for field in array.dtype.names:
            _assign(f"{name}.{field}", members[field], array[field], data)
        return
    target = unpack(name, grid, data)
    if not _fits(array, target.dtype):
        raise InputError(f"`{name}` holds {target.dtype}, and these values of {array.dtype} do not fit")
    target[...] = array


def _fits(array: NDArray[Any], dtype: np.dtype[Any]) -> bool:
    """A float may round, as in a job file."""
    if dtype.kind == "f" or array.size == 0:
        return array.dtype.kind in "biuf"
    limits = np.iinfo(dtype)
    return array.dtype.kind in "biu" and limits.min <= int(array.min()) and int(array.max()) <= limits.max


def _exact(layout: Layout, room: int) -> np.dtype[Any] | None:
    """A struct is padded to `room` bytes."""
    if isinstance(layout, str):
        return np.dtype(layout)
    if isinstance(layout, Array):
        element = _exact(layout.element, layout.stride)
        if element is None or element.itemsize != layout.stride:
            return None
        return np.dtype((element.base, (layout.length, *element.shape)))
    names, offsets, formats = [], [], []
    for name, offset, member in layout.members:
        if (dtype := _exact(member, 0)) is None:
            return None
        names.append(name)
        offsets.append(offset)
        formats.append(dtype)
        room = max(room, offset + dtype.itemsize)
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": room})

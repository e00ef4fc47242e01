"""Reading a job's buffers and images."""

from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native, arrays


@dataclass(frozen=True)
class Image:
    """The first mip level of an image. A notebook shows it."""

    name: str
    _memory: _native.Session | _native.Results = field(repr=False)

    def texels(self) -> NDArray[np.float32]:
        """Red, green, blue and alpha as a shader would read them: height, width, 4. Several layers come first."""
        width, height, channels = self._memory.texels(self.name)
        layers = channels.reshape(-1, height, width, 4)
        return layers.squeeze(0) if len(layers) == 1 else layers

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the first layer as a `.png` or an `.exr` file."""
        self._memory.save(self.name, path)

    def _repr_png_(self) -> bytes:
        return self._memory.png(self.name)


class Resources:
    """Buffers and images by name. Each read gives a copy."""

    def __init__(self, memory: _native.Session | _native.Results) -> None:
        self._memory = memory

    def __getitem__(self, name: str) -> NDArray[Any]:
        """A buffer as its shaders declare it, or an image's stored channels: height, width, channels.

        A buffer of no type gives its bytes. An image whose channels are packed, compressed or out of order gives its
        `Image.texels`.
        """
        layout = self._memory.layout(name)
        if layout is not None:
            return arrays.unpack(name, arrays.grid_of(layout), self._memory.read(name))
        return self.image(name).texels() if name in self._memory.images() else self._memory.read(name)

    def __contains__(self, name: str) -> bool:
        return name in self.keys()

    def keys(self) -> list[str]:
        """The names of the buffers, images and binding tables."""
        return self._memory.resources()

    def value(self, key: str) -> Any:
        """A buffer, or a part of one such as `Hits.all[3].t`, as numbers, lists and dicts."""
        return self._memory.get(key)

    def raw(self, name: str) -> arrays.Bytes:
        """All the bytes, as `spvray run --out` writes them."""
        return self._memory.read(name)

    def image(self, name: str) -> Image:
        return Image(name, self._memory)

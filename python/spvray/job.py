"""Describing a job, and what can be done with one."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any, Literal, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native, arrays
from .data import Comparison, Record
from .errors import InputError
from .progress import Progress, listener_for
from .session import Outputs, Session
from .small_tests import SmallTest
from .values import plain

_CHANNELS = {
    "uint8": (8, "UNORM"),
    "uint16": (16, "UNORM"),
    "uint32": (32, "UINT"),
    "int32": (32, "SINT"),
    "float16": (16, "SFLOAT"),
    "float32": (32, "SFLOAT"),
    "float64": (32, "SFLOAT"),
}


class Options(TypedDict, total=False):
    """The command's flags. `time_limit` is in seconds."""

    checks: Literal["off", "on", "all"]
    allow: Sequence[str]
    threads: int
    step_budget: int
    coverage: bool
    seed: int
    max_unstable: float
    time_limit: float


@dataclass(frozen=True, eq=False, repr=False)
class Job:
    """A job file, with any changes. `Job()` is an empty one, whose paths start from the current folder.

    Each change gives a new job. Nothing is read or compiled until it runs, its arrays included. A mistake is reported
    then, at the line of Python that made it.
    """

    _described: _native.Job = field(default_factory=_native.Job)
    _contents: Mapping[str, arrays.Data] = field(default_factory=dict)

    @staticmethod
    def from_file(path: str | PathLike[str]) -> Job:
        """A job file or an AmberScript file. Its paths start from its own folder."""
        return Job(_native.Job.from_file(path))

    @staticmethod
    def from_toml(text: str) -> Job:
        return Job(_native.Job.from_toml(text))

    def set(self, key: str, value: object) -> Job:
        """Gives a key of the job file a value. Dots lead into tables, `[0]` into a list, and `[]` adds an item."""
        contents = {name: data for name, data in self._contents.items() if not _replaces(key, name)}
        return Job(_blaming_caller(self._described).set(key, plain(value)), contents)

    def options(self, **options: Unpack[Options]) -> Job:
        native = _blaming_caller(self._described)
        for name, value in options.items():
            native = native.option(name, value)
        return replace(self, _described=native)

    def shader(self, name: str, file: str | PathLike[str], **keys: object) -> Job:
        return self.set(f"shaders.{name}", {"file": file, **keys})

    def buffer(self, name: str, data: arrays.Data, **keys: object) -> Job:
        """Adds a buffer, or replaces one. An array gives the elements of its runtime array, and bytes are raw."""
        if isinstance(data, np.ndarray) and data.ndim == 0:
            return self.set(f"buffers.{name}", {"value": data, **keys})
        extent = {"length": len(data)} if isinstance(data, np.ndarray) else {"size": len(arrays.raw(data))}
        return self.set(f"buffers.{name}", {**extent, **keys})._filled(name, data)

    def image(self, name: str, texels: NDArray[Any], **keys: object) -> Job:
        """Adds an image, or replaces one. The axes are any layers, the height, the width and any channels.

        Unless a `format` is given, `uint8` and `uint16` are UNORM, and other types are what they say. With one,
        integers must be as wide as its channels.
        """
        texels = texels[..., None] if texels.ndim == 2 else texels
        if texels.ndim not in (3, 4) or texels.shape[-1] > 4 or texels.dtype.name not in _CHANNELS:
            raise InputError(f"an array of {texels.dtype} with the shape {texels.shape} is no image")
        layers, height, width, channels = (1, *texels.shape)[-4:]
        bits, numeric = _CHANNELS[texels.dtype.name]
        format_name = "".join(f"{letter}{bits}" for letter in "RGBA"[:channels]) + f"_{numeric}"
        table = {"size": [width, height], "layers": layers, "format": format_name, **keys}
        if "mip_levels" in keys:
            raise InputError(f"`{name}` is given as an array, which has one mip level")
        return self.set(f"images.{name}", table)._filled(
            name, texels.reshape(texels.shape[-3:]) if layers == 1 else texels
        )

    def mesh(self, name: str, positions: ArrayLike, indices: ArrayLike | None = None, **keys: object) -> Job:
        """Adds a mesh of triangles, and the buffers `NAME_positions` and `NAME_indices` that it is built from."""
        job = self.buffer(f"{name}_positions", np.asarray(positions), type="vec3[]")
        table: dict[str, object] = {"vertices": {"buffer": f"{name}_positions"}}
        if indices is not None:
            job = job.buffer(f"{name}_indices", np.asarray(indices).reshape(-1), type="uint[]")
            table["indices"] = {"buffer": f"{name}_indices"}
        return job.set(f"meshes.{name}", {**table, **keys})

    def session(self) -> Session:
        """Reads and compiles the job, and runs nothing yet."""
        return Session(self._described.session(), self._contents)

    def run(self, *, progress: Progress = False) -> Outputs:
        """Runs the job's steps, and raises wherever `spvray test` would fail."""
        __tracebackhide__ = True
        session = self.session()
        run = session.run(progress=progress)
        run.check()
        return Outputs(session, run)

    def explain(self, x: int, y: int = 0, z: int = 0) -> Record:
        """Records one invocation of the last dispatch that can trace rays."""
        return self._whole().explain((x, y, z))

    def compare(
        self, results: Mapping[str, arrays.Data] | str | PathLike[str], *, progress: Progress = False
    ) -> Comparison:
        """Judges a GPU's results: arrays or bytes by name, or a folder as `spvray run --out` writes one."""
        if not isinstance(results, Mapping):
            return self._whole().compare_folder(results, listener_for(progress))
        return self._whole().compare_bytes(self._laid_out(results), listener_for(progress))

    def compare_vulkan(self, device: str | None = None, *, progress: Progress = False) -> Comparison:
        """Runs the job on a Vulkan device and judges that: the best there is, or one by number or part of its name."""
        return self._whole().compare_vulkan(device, listener_for(progress))

    def vary(self, *, progress: Progress = False) -> Comparison:
        """Finds the outputs that depend on what Vulkan leaves to each GPU."""
        return self._whole().vary(listener_for(progress))

    def call(self, function: str) -> SmallTest:
        """A test of `SHADER.FUNCTION`, or of its name alone if the job has one shader."""
        return SmallTest(self._whole().call(function))

    def invoke(self, shader: str) -> SmallTest:
        """A test of one any-hit, closest-hit, intersection, miss or callable shader."""
        return SmallTest(self._whole().invoke(shader))

    def trace(self, top_level: str) -> SmallTest:
        """A test of what rays hit in a top level."""
        return SmallTest(self._whole().trace(top_level))

    def _filled(self, name: str, data: arrays.Data) -> Job:
        return replace(self, _contents={**self._contents, name: data})

    def _whole(self) -> _native.Job:
        """The native job with its arrays in it, for whatever starts from a job's first contents."""
        native = _blaming_caller(self._described)
        if self._contents:
            session = self.session()
            for name in self._contents:
                native = native.contents(name, session.raw(name))
        return native

    def _laid_out(self, results: Mapping[str, arrays.Data]) -> dict[str, arrays.Bytes]:
        laid_out, session = {}, None
        for name, data in results.items():
            if isinstance(data, np.ndarray):
                session = session or self.session()
                session[name] = data
                data = session.raw(name)
            laid_out[name] = arrays.raw(data)
        return laid_out


def _replaces(key: str, name: str) -> bool:
    """Whether setting a key gives a resource other contents."""
    match key.split("."):
        case ["buffers" | "images"]:
            raise InputError(f"`{name}` was given as an array, so set each of the {key} by its own key")
        case ["buffers" | "images", resource, *rest] if resource == name:
            return not rest or rest[0].partition("[")[0] in {"value", "bytes", "texels", "fill", "file"}
    return False


def _blaming_caller(job: _native.Job) -> _native.Job:
    frame = sys._getframe()
    while frame.f_back and frame.f_globals is globals():
        frame = frame.f_back
    return job.blaming(frame.f_code.co_filename, frame.f_lineno)

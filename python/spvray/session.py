"""A job that is loaded once, and run many times."""

import contextlib
from base64 import b64encode
from collections.abc import Mapping
from html import escape

import numpy as np

from . import _native, arrays
from .data import Run
from .errors import InputError
from .progress import Progress, listener_for
from .resources import Resources
from .values import plain


class Session(Resources):
    """A job that has been read and compiled, and the memory of its resources. `Job.session` makes one."""

    def __init__(self, native: _native.Session, contents: Mapping[str, arrays.Data]) -> None:
        super().__init__(native)
        self._native = native
        self._contents = contents
        self._fill()

    def run(self, *, region: tuple[int, int, int, int] | None = None, progress: Progress = False) -> Run:
        """Takes the job's steps, on the memory that earlier runs left. Findings and failures are part of the `Run`.

        A `region` is x, y, width and height: only that crop of each launch runs, and no expectation is checked.
        """
        return self._native.run(region, listener_for(progress))

    def cancel(self) -> None:
        """From another thread, makes the run in progress raise `CancelledError`."""
        self._native.cancel()

    def reset(self) -> None:
        """Gives every resource the contents that the job gave it."""
        self._native.reset()
        self._fill()

    def __setitem__(self, name: str, data: arrays.Data) -> None:
        """Takes an array of the shape that reading gives, or bytes. What it leaves out is kept."""
        self._store(name, data, is_last_array=False)

    def write(self, name: str, offset: int, data: arrays.Data) -> None:
        """Overwrites some bytes, whatever the layout."""
        self._native.write(name, offset, arrays.raw(data))

    def set(self, key: str, value: object) -> None:
        """Gives a value to a buffer, or to a part of one such as `Params.sun`."""
        self._native.set(key, plain(value))

    def _fill(self) -> None:
        for name, data in self._contents.items():
            self._store(name, data, is_last_array=True)

    def _store(self, name: str, data: arrays.Data, is_last_array: bool) -> None:
        if not isinstance(data, np.ndarray):
            return self.write(name, 0, data)
        layout = self._native.layout(name)
        if layout is None and name in self._native.images():
            raise InputError(f"the channels of `{name}` are packed, compressed or out of order, so it takes only bytes")
        if layout is None:
            return self.write(name, 0, data)
        grid = arrays.grid_of(layout)
        if (
            name in self._native.images()
            and data.dtype.kind != "f"
            and data.itemsize != np.dtype(str(grid.item)).itemsize
        ):
            raise InputError(f"`{name}` stores channels of {np.dtype(str(grid.item))}, and is given {data.dtype}")
        if is_last_array:
            grid = arrays.last_array(grid)
        self._native.write(name, *arrays.pack(name, grid, data, lambda: self.raw(name)))


class Outputs(Resources):
    """The buffers and images of a job that has passed, and its `run`. A notebook shows the pictures that it wrote."""

    def __init__(self, session: Session, run: Run) -> None:
        super().__init__(session._native)
        self._written = session._native.outputs
        self.run = run

    def __repr__(self) -> str:
        return f"<spvray.Outputs of {', '.join(self._written())}>"

    def _repr_html_(self) -> str | None:
        pictures = []
        for name in self._written():
            # Buffers and volumes have no picture.
            with contextlib.suppress(InputError):
                png = b64encode(self._memory.png(name)).decode()
                pictures.append(f'<img title="{escape(name)}" src="data:image/png;base64,{png}">')
        return "".join(pictures) or None

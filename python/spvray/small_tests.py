"""Tests of one function, one shader or a list of rays."""

from collections.abc import Iterable
from typing import Any

from . import _native
from .data import Hit
from .resources import Resources
from .values import plain


class Results:
    """What one case gave. `outputs`, `printed` and `coverage` are those of all the cases that ran with it."""

    def __init__(self, native: _native.Results) -> None:
        self._native = native
        self.outputs = Resources(native)

    def __getitem__(self, key: str) -> Any:
        """A result, or a part of one such as `payload.color`. One that the shader left undefined raises."""
        return self._native.result(key)

    @property
    def returned(self) -> Any:
        return self["return"]

    @property
    def printed(self) -> list[str]:
        return self._native.printed()

    @property
    def coverage(self) -> _native.Coverage:
        return self._native.coverage()


class SmallTest:
    """From `Job.call`, `Job.invoke` or `Job.trace`. It has the job's resources, and none of its steps."""

    def __init__(self, native: _native.Test) -> None:
        self._native = native

    def given(self, name: str, value: object) -> "SmallTest":
        """Gives every case a parameter, a global variable, `payload`, `attributes` or a built-in."""
        return self.set(f"given.{name}", value)

    def set(self, key: str, value: object) -> "SmallTest":
        """Sets another key of the test's step, such as `push_constants.seed`."""
        return SmallTest(self._native.set(key, plain(value)))

    def run(self, /, *ordered: object, **named: object) -> Results:
        """Runs one case, with its arguments in order or by name."""
        if ordered and named:
            raise TypeError("give the arguments in order or by name, and not both ways")
        test = self.set("cases[0].given", ordered or named) if ordered or named else self
        return Results(test._native.run())

    def run_each(self, cases: Iterable[object]) -> list[Results]:
        """Runs up to 65,535 cases together. Each is a list or a dict of arguments."""
        return [Results(results) for results in self._native.run_each([plain(case) for case in cases])]

    def hits(self, rays: Iterable[object]) -> list[Hit | None]:
        """What each ray hits. A ray is `(origin, direction)` or `(origin, direction, t_min, t_max)`."""
        return self._native.hits([plain(ray) for ray in rays])

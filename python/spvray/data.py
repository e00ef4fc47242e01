"""Results, as plain data. The native module makes these, and their fields are those of the Rust library."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from ._native import Coverage

LaunchId: TypeAlias = tuple[int, int, int]
Vector: TypeAlias = tuple[float, float, float]


@dataclass(frozen=True)
class Finding:
    """One cause of undefined behaviour, however many invocations met it. `str` gives the whole report."""

    kind: str
    message: str
    rule: str
    shader: str | None
    file: str | None
    line: int | None
    count: int
    launch_ids: list[LaunchId]
    report: str = field(repr=False)

    def __str__(self) -> str:
        return self.report


@dataclass(frozen=True)
class Dispatch:
    pipeline: str
    invocations: int
    rays: int
    seconds: float


@dataclass(frozen=True)
class Checkable:
    error: Exception | None = field(repr=False)

    def check(self) -> None:
        """Raises wherever the command would fail."""
        __tracebackhide__ = True
        if self.error:
            raise self.error


@dataclass(frozen=True)
class Run(Checkable):
    """How one run went, whether or not it passed."""

    findings: list[Finding]
    failures: list[str]
    printed: list[str]
    warnings: list[str]
    dispatches: list[Dispatch]
    complete: bool
    shaders_lowered: int
    structures_built: int
    coverage: Coverage = field(repr=False)


@dataclass(frozen=True)
class Hit:
    t: float
    instance: int
    custom_index: int
    geometry: int
    primitive: int
    front_face: bool
    barycentrics: tuple[float, float]


@dataclass(frozen=True)
class Ray:
    origin: Vector
    direction: Vector
    t_min: float
    t_max: float
    flags: int
    cull_mask: int
    time: float
    hit: Hit | None


@dataclass(frozen=True)
class Record:
    """What one invocation did. `str` tells it as `spvray explain` does, and `json` has all of it."""

    rays: list[Ray]
    findings: list[Finding]
    printed: list[str]
    complete: bool
    json: str = field(repr=False)
    story: str = field(repr=False)

    def __str__(self) -> str:
        return self.story

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self.story)}</pre>"


@dataclass(frozen=True)
class Counts:
    """How many elements got each verdict, such as `mismatch`, and how many each freedom explains."""

    elements: int
    verdicts: dict[str, int]
    freedoms: dict[str, int]


@dataclass(frozen=True)
class Element:
    """A texel, or a scalar in a buffer."""

    verdict: str
    freedoms: list[str]
    offset: int
    type_name: str
    texel: tuple[int, int, int] | None
    level: int | None
    dispatch: int | None
    launch_id: LaunchId | None
    reference: list[float]
    value: list[float]
    as_if: str | None


@dataclass(frozen=True)
class ResourceComparison:
    name: str
    counts: Counts
    worst: list[Element]
    least_bias: float | None


@dataclass(frozen=True)
class Comparison(Checkable):
    """The verdicts on a job's results. `str` tells them as the command does, and `html()` gives its page."""

    counts: Counts
    resources: list[ResourceComparison]
    findings: list[Finding]
    leads: list[Finding]
    warnings: list[str]
    json: str = field(repr=False)
    report: str = field(repr=False)
    html: Callable[[], str] = field(repr=False)

    def __str__(self) -> str:
        return self.report

    def _repr_html_(self) -> str:
        page = escape(self.html())
        return f'<iframe sandbox="allow-scripts" srcdoc="{page}" width="100%" height="640"></iframe>'


@dataclass(frozen=True)
class Branch:
    line: int
    arms: list[int]


@dataclass(frozen=True)
class Function:
    name: str
    line: int
    count: int


@dataclass(frozen=True)
class FileCoverage:
    path: str
    lines: dict[int, int]
    branches: list[Branch]
    functions: list[Function]


@dataclass(frozen=True)
class Array:
    element: Layout
    length: int
    stride: int


@dataclass(frozen=True)
class Struct:
    """The name, offset and layout of each member."""

    members: list[tuple[str, int, Layout]]


# A scalar is NumPy's code for it.
Layout: TypeAlias = str | Array | Struct

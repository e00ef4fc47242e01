"""Runs SPIR-V ray-tracing shaders on the CPU. Start at `Job`; `docs/python.md` is the manual."""

from ._native import VERSION, Coverage
from .data import (
    Branch,
    Comparison,
    Counts,
    Dispatch,
    Element,
    FileCoverage,
    Finding,
    Function,
    Hit,
    Ray,
    Record,
    ResourceComparison,
    Run,
)
from .errors import CancelledError, Error, ExpectationError, FindingError, InputError
from .job import Job
from .resources import Image, Resources
from .session import Outputs, Session
from .small_tests import Results, SmallTest

__version__ = VERSION
__all__ = [
    "Branch",
    "CancelledError",
    "Comparison",
    "Counts",
    "Coverage",
    "Dispatch",
    "Element",
    "Error",
    "ExpectationError",
    "FileCoverage",
    "Finding",
    "FindingError",
    "Function",
    "Hit",
    "Image",
    "InputError",
    "Job",
    "Outputs",
    "Ray",
    "Record",
    "ResourceComparison",
    "Resources",
    "Results",
    "Run",
    "Session",
    "SmallTest",
]

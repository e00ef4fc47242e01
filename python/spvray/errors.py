"""The exceptions. Their text is the command's."""

import ast
from collections.abc import Sequence

from .data import Finding


class Error(Exception):
    """Why a job did not run or did not pass. `findings` are those that it got and did not expect."""

    def __init__(self, report: str, findings: Sequence[Finding] = ()) -> None:
        super().__init__(report)
        self.findings = list(findings)


class InputError(Error):
    """A file, a name or a value is wrong, or a shader needs something that is not supported."""


class ExpectationError(Error, AssertionError):
    """An expectation of the job was not met, or a comparison failed."""


class FindingError(Error, AssertionError):
    """A shader or the scene broke a rule. The traceback ends at the shader's line."""


class CancelledError(Error):
    """`Session.cancel` stopped it."""


_CLASSES = {"Expectation": ExpectationError, "Finding": FindingError, "Cancelled": CancelledError}


def of_kind(kind: str, report: str, findings: list[Finding]) -> Error:
    error = _CLASSES.get(kind, InputError)(report, findings)
    for finding in findings:
        if finding.file and finding.line:
            return _raised_at(error, finding.file, finding.line, finding.shader or "shader")
    return error


def _raised_at(error: Error, file: str, line: int, name: str) -> Error:
    """A traceback holds only Python's frames, so this runs one statement that claims to be the shader's line."""
    statement = ast.parse("raise error")
    for node in ast.walk(statement):
        if isinstance(node, ast.stmt | ast.expr):
            node.col_offset = node.end_col_offset = -1
    try:
        exec(compile(statement, file, "exec").replace(co_name=name, co_firstlineno=line), {"error": error})
    except Error:
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
    return error

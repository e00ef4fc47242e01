"""The examples of the manual run, from the project's root."""

import re
import shlex
import sys

import pytest
from common import PROJECT, launch

MANUAL = (PROJECT / "docs/python.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("code", re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL), ids=lambda code: code[-40:])
def test_an_example(code, monkeypatch):
    monkeypatch.chdir(PROJECT)
    exec(code, {})


def test_the_commands_for_a_local_cluster(tmp_path):
    lines = re.findall(r"^python (-m spvray.cluster .*--workers [^#\n]*)", MANUAL, re.MULTILINE)
    assert len(lines) == 2
    for line in lines:
        ran = launch(sys.executable, *shlex.split(line.replace("--out out", f"--out {tmp_path}")), cwd=PROJECT)
        assert ran.returncode == 0, ran.stderr

"""What the tests share. They run on the installed wheel, and read the project's jobs."""

import json
import subprocess
import sys
from pathlib import Path

import spvray

PROJECT = Path(__file__).resolve().parents[2]
SCENE = PROJECT / "examples/shaders/scene.toml"
COMMAND = Path(sys.executable).with_name("spvray")
HEADING = """#version 460
#extension GL_EXT_ray_tracing : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define X gl_LaunchIDEXT.x
"""


def raygen(code, size=1):
    """A job that dispatches `code` once."""
    job = spvray.Job().set("shaders.main", {"stage": "raygen", "source": HEADING + code})
    return job.set("steps", [{"dispatch": "main", "size": size}])


def launch(*arguments, **options):
    return subprocess.run([str(it) for it in arguments], capture_output=True, text=True, timeout=900, **options)


def results(ran, folder):
    """All that two runs of one job must agree on."""
    assert ran.returncode != 2, ran.stderr
    report = json.loads(ran.stdout)
    counts = [(it["pipeline"], it["invocations"], it["rays"]) for it in report["dispatches"]]
    told = {key: report[key] for key in ["findings", "expectations", "failures", "printed", "warnings"]}
    return ran.returncode, counts, told, {path.name: path.read_bytes() for path in folder.iterdir()}

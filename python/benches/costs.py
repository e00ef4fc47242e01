"""What Python and a cluster cost. Run it from the project's root, with a release build of the wheel installed.

python python/benches/costs.py [FRAMES]
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import spvray

CORNELL = Path("scenes/gallery/cornell")


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def cost_of_a_run() -> None:
    """Rust's own part of this run is next to nothing, so the whole time bounds what Python adds."""
    shader = {"stage": "compute", "source": "#version 460\nvoid main() {}"}
    job = spvray.Job().set("shaders.idle", shader).set("steps", [{"dispatch": "idle", "workgroups": 1}])
    run = job.session().run
    print(f"a run of one invocation: {1e3 * statistics.median(seconds(run) for _ in range(1000)):.2f} ms")


def cost_of_a_cluster(frames: int, folder: Path) -> None:
    spvray_command = [sys.executable, "-m", "spvray"]
    subprocess.run([*spvray_command, "freeze", CORNELL / "cornell.toml", "--out", folder], check=True)
    job = folder / "job.toml"
    job.write_text(job.read_text().replace("repeat = 8", f"repeat = {frames}"))

    def run(name: str, *command: str) -> float:
        arguments = [*command, str(job), "--json", "--out", str(folder / name)]
        start = time.perf_counter()
        report = json.loads(subprocess.run(arguments, stdout=subprocess.PIPE, check=False).stdout)
        took = time.perf_counter() - start
        assert len(report["dispatches"]) == frames
        print(f"{name}: {took:.1f} s, of which {sum(it['seconds'] for it in report['dispatches']):.1f} s in dispatches")
        return took

    alone = run("one process", *spvray_command, "run", "--threads=2")
    spread = run("two workers", sys.executable, "-m", "spvray.cluster", "run", "--workers=2", "--threads=1")
    print(f"ratio: {spread / alone:.2f}")


if __name__ == "__main__":
    cost_of_a_run()
    with tempfile.TemporaryDirectory() as scratch:
        cost_of_a_cluster(int(sys.argv[1]) if sys.argv[1:] else 100, Path(scratch))

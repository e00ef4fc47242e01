"""A cluster gives the bits of `spvray run`.

`SPVRAY_MORE_JOBS` names a folder with more jobs to try. The jobs take the kinds of cluster in turn; with
`SPVRAY_EVERY_CLUSTER` set, each job runs on every kind.
"""

import contextlib
import itertools
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from common import COMMAND, HEADING, PROJECT, launch, results
from distributed import Client

CLUSTER = [sys.executable, "-m", "spvray.cluster"]
MORE = os.environ.get("SPVRAY_MORE_JOBS")
JOBS = [*sorted(PROJECT.glob("scenes/gallery/*/*.toml")), *(sorted(Path(MORE).glob("*/job.toml")) if MORE else [])]
KINDS = [3, 2, 1, "running"]
PAIRS = list(
    itertools.product(JOBS, KINDS) if os.environ.get("SPVRAY_EVERY_CLUSTER") else zip(JOBS, itertools.cycle(KINDS))
)
CORNELL = PROJECT / "scenes/gallery/cornell/cornell.toml"


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    known = {}

    def run(job):
        if job not in known:
            out = tmp_path_factory.mktemp("alone")
            known[job] = results(launch(COMMAND, "run", job, "--json", "--out", out), out)
        return known[job]

    return run


def wait_until(holds):
    deadline = time.monotonic() + 300
    while not (found := holds()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


@contextlib.contextmanager
def started(*arguments, **options):
    process = psutil.Popen([str(it) for it in arguments], text=True, **options)
    try:
        yield process
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            for each in [*process.children(recursive=True), process]:
                each.kill()
        process.communicate()


@contextlib.contextmanager
def dask_cluster(folder):
    """A scheduler and two workers, started by Dask's own commands. Gives the address and the workers."""
    dask = [sys.executable, "-m", "dask"]
    common = [
        "--host=127.0.0.1",
        "--no-dashboard",
        "--dashboard-address=127.0.0.1:0",
        "--scheduler-file=scheduler.json",
    ]
    with contextlib.ExitStack() as stack:
        stack.enter_context(started(*dask, "scheduler", "--port=0", *common, cwd=folder))
        worker = [*dask, "worker", "--no-nanny", *common]
        workers = [stack.enter_context(started(*worker, f"--nthreads={threads}", cwd=folder)) for threads in [1, 2]]
        with Client(scheduler_file=str(folder / "scheduler.json")) as client:
            client.wait_for_workers(2, timeout=300)
            address = client.scheduler.address
        yield address, workers


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask")) as (address, _):
        yield f"--scheduler={address}"


def running(job, where, out):
    return started(*CLUSTER, "run", job, where, "--json", "--out", out, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def ended(process):
    out, err = process.communicate(timeout=900)
    return subprocess.CompletedProcess([], process.wait(), out, err)


def wait_for_shards(out):
    wait_until(lambda: len(list(out.glob(".spvray-progress-*/*.shard"))) >= 2)


@pytest.mark.parametrize(("job", "workers"), PAIRS, ids=[f"{job.parent.name}-{kind}" for job, kind in PAIRS])
def test_a_job_gives_the_same_bits(job, workers, alone, scheduler, tmp_path):
    where = scheduler if workers == "running" else f"--workers={workers}"
    assert results(launch(*CLUSTER, "run", job, where, "--json", "--out", tmp_path), tmp_path) == alone(job)


@pytest.mark.parametrize("job", ["tests/scenes/tour.toml", "examples/shaders/scene.toml", "fuzz/seeds/keys.toml"])
def test_findings_and_small_tests_name_the_users_files(job, alone, scheduler, tmp_path):
    ran = launch(*CLUSTER, "run", PROJECT / job, scheduler, "--json", "--out", tmp_path)
    assert results(ran, tmp_path) == alone(PROJECT / job)


def test_a_killed_worker_changes_nothing(alone, tmp_path):
    out = tmp_path / "out"
    with dask_cluster(tmp_path) as (address, workers), running(CORNELL, f"--scheduler={address}", out) as process:
        wait_for_shards(out)
        workers[1].kill()
        assert process.poll() is None
        assert results(ended(process), out) == alone(CORNELL)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_goes_on(stop, alone, scheduler, tmp_path):
    with running(CORNELL, scheduler, tmp_path) as process:
        wait_for_shards(tmp_path)
        process.send_signal(stop)
        assert ended(process).returncode in (130, -signal.SIGKILL)
    with Client(scheduler.removeprefix("--scheduler=")) as client:
        wait_until(lambda: "spvray-" not in str(client.run(lambda dask_worker: list(dask_worker.plugins))))
    for damaged in list(tmp_path.glob("*/*.shard"))[:1]:
        damaged.write_bytes(bytes(damaged.stat().st_size))
    ran = launch(*CLUSTER, "run", CORNELL, scheduler, "--json", "--out", tmp_path)
    assert "going on from" in ran.stderr
    assert results(ran, tmp_path) == alone(CORNELL)


def test_a_local_cluster_listens_on_the_loopback_address_only(tmp_path):
    with running(CORNELL, "--workers=2", tmp_path) as process:
        wait_for_shards(tmp_path)
        sockets = [it for each in [process, *process.children(recursive=True)] for it in each.net_connections()]
        assert {it.laddr.ip for it in sockets if it.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_a_worker_of_another_version_is_refused(tmp_path):
    with dask_cluster(tmp_path) as (address, _), Client(address) as client:
        worker = min(client.nthreads())
        client.run(exec, "import spvray._native; spvray._native.BUILD = '0.0.1+0'", {}, workers=[worker])
        ran = launch(*CLUSTER, "run", CORNELL, f"--scheduler={address}")
    assert ran.returncode == 2
    assert f"the worker {worker} has spvray 0.0.1+0" in ran.stderr


def test_a_folder_is_tested_and_what_cannot_be_split_says_so(scheduler, tmp_path):
    (tmp_path / "count.rgen").write_text(
        HEADING + "layout(binding = 0) buffer B { uint n; }; void main() { atomicAdd(n, 1); }"
    )
    for name, count in [("right", 4096), ("wrong", 64)]:
        steps = f"[{{ dispatch = 'count', size = [64, 64] }}, {{ expect = 'B', value = {count} }}]"
        (tmp_path / f"{name}.toml").write_text(
            f"version = 1\nshaders.count = 'count.rgen'\nbuffers.B = {{}}\nsteps = {steps}"
        )
    ran = launch(*CLUSTER, "test", ".", scheduler, "--json", cwd=tmp_path)
    right, wrong = json.loads(ran.stdout)["jobs"]
    assert (ran.returncode, right["passed"], wrong["passed"]) == (1, True, False)
    assert re.fullmatch("`count` runs whole on one worker, since .* `B` .*", right["warnings"][0])
    assert "wrong.toml:4" in wrong["failures"][0]

"""Gives one job's shards to Dask, round by round."""

import contextlib
import sys
import uuid

from distributed import Client, Scheduler, SchedulerPlugin, as_completed

from .. import _native
from .journal import Journal
from .worker import FrozenJob, refuse_other_build, run_shard


def conduct(client: Client, conductor: _native.Conductor, files: dict[str, bytes], journal: Journal | None) -> None:
    _check_workers(client)
    if journal and (start := journal.start()):
        print(f"going on from {journal.folder}", file=sys.stderr)
        conductor.resume(*start)
        for answer in journal.answers():
            conductor.accept(answer)
    job = f"spvray-{uuid.uuid4().hex}"
    client.register_plugin(_release_with(client, job), name=job)
    try:
        # A worker that is lost just now fails these calls, though they have reached all the others.
        with contextlib.suppress(OSError):
            client.register_plugin(FrozenJob(files, conductor.settings()), name=job)
        while _run_round(client, conductor, job, journal):
            pass
    finally:
        with contextlib.suppress(OSError):
            client.unregister_worker_plugin(job)
        with contextlib.suppress(OSError):
            client.unregister_scheduler_plugin(job)


def _release_with(own: Client, job: str) -> SchedulerPlugin:
    """Frees the workers of a job if its command is interrupted or killed."""
    own_id = own.id

    # A nested class is sent whole, so the scheduler needs no spvray for it.
    class Release(SchedulerPlugin):
        def remove_client(self, scheduler: Scheduler, client: str) -> None:
            if client == own_id and job in scheduler.worker_plugins:
                scheduler.remove_plugin(job)
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, job)

    return Release()


def _check_workers(client: Client) -> None:
    # A nested function is sent whole, so it runs where spvray is missing.
    def build_here() -> str | None:
        try:
            from spvray._native import BUILD
        except ImportError:
            return None
        return BUILD

    if not client.nthreads():
        print("waiting for a worker", file=sys.stderr)
        client.wait_for_workers(1)
    for address, build in client.run(build_here, on_error="ignore").items():
        refuse_other_build(address, build, _native.BUILD)


def _run_round(client: Client, conductor: _native.Conductor, job: str, journal: Journal | None) -> bool:
    """Whether there was one."""
    is_resumed = conductor.is_waiting()
    shards = conductor.plan(sum(client.nthreads().values()))
    if not shards:
        return False
    snapshot = conductor.snapshot()
    if journal and not is_resumed:
        journal.begin_round(snapshot, conductor.notes())
    # As the result of a task, it passes from worker to worker, and is made again if they are all lost.
    shared = client.submit(bytes, snapshot, pure=False)
    futures = client.map(run_shard, shards, job=job, snapshot=shared, pure=False)
    indices = {future: index for future, (_, _, index, _) in zip(futures, shards, strict=True)}
    try:
        for future, answer in as_completed(futures, loop=client.loop, with_results=True):
            if isinstance(answer, BaseException):
                raise answer
            # Dask would run it again if its worker were lost.
            future.release()
            if journal:
                journal.add(indices[future], answer)
            conductor.accept(answer)
            if not conductor.is_waiting():
                break
    finally:
        client.cancel([*futures, shared])
    return True

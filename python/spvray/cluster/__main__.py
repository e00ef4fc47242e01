"""The arguments of `python -m spvray.cluster`. All but its own go to the `spvray` command."""

import argparse
import contextlib
import importlib.util
import logging
import os
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from .. import _native
from .journal import Journal

if TYPE_CHECKING:
    from distributed import Client

BAD_INPUT = 2
INTERRUPTED = 130
STACK_BYTES = 8 << 20


def main() -> int:
    own, others = _parser().parse_known_args()
    if importlib.util.find_spec("distributed") is None:
        return _refuse("a cluster needs Dask: install `spvray[cluster]`")
    from .conductor import conduct

    passed = [f"--{flag}={value}" for flag, value in [("out", own.out), ("threads", own.threads)] if value is not None]
    journals: list[Journal] = []
    with contextlib.ExitStack() as stack:
        try:
            client = stack.enter_context(_connect(own))
        except (OSError, ValueError) as cause:
            return _refuse(f"there is no cluster to use: {cause}")

        def conduct_one(conductor: _native.Conductor, files: dict[str, bytes]) -> None:
            journal = Journal(own.out, files, conductor.settings()) if own.out and own.command == "run" else None
            journals.extend([journal] if journal else [])
            conduct(client, conductor, files, journal)

        # Only this thread can see Ctrl-C, and only while it runs Python.
        threading.stack_size(STACK_BYTES)
        running = ThreadPoolExecutor().submit(_native.main, ["spvray", own.command, *passed, *others], conduct_one)
        status = _wait_for(running, stack)
    if status != BAD_INPUT:
        for journal in journals:
            journal.remove()
    return status


def _wait_for(running: Future[int], cluster: contextlib.ExitStack) -> int:
    try:
        return running.result()
    except KeyboardInterrupt:
        print("interrupted; with `run --out`, the same command goes on from here", file=sys.stderr, flush=True)
        logging.disable()
        try:
            cluster.close()
        finally:
            # The command's thread may be compiling or building, which nothing stops.
            os._exit(INTERRUPTED)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m spvray.cluster",
        description="Runs `spvray run` or `spvray test` on a Dask cluster. Other arguments are that command's.",
        allow_abbrev=False,
    )
    parser.add_argument("command", choices=["run", "test"])
    where = parser.add_mutually_exclusive_group(required=True)
    where.add_argument("--workers", type=_count, metavar="N", help="start a cluster on this machine")
    where.add_argument("--scheduler", metavar="ADDRESS", help="use a running cluster")
    parser.add_argument("--threads", type=_count, metavar="N", help="for each local worker (default: share the cores)")
    parser.add_argument("--out", type=Path, metavar="DIR", help="for the outputs; `run` keeps its progress there too")
    return parser


def _count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 1024:
        raise argparse.ArgumentTypeError("expected a whole number from 1 to 1024")
    return int(text)


@contextlib.contextmanager
def _connect(own: argparse.Namespace) -> Iterator["Client"]:
    import dask
    from dask.system import CPU_COUNT
    from distributed import Client, LocalCluster

    with contextlib.ExitStack() as stack:
        # Snapshots are put in the graph on purpose, so that the scheduler can replace a lost one.
        stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}))
        cluster = own.scheduler or stack.enter_context(
            LocalCluster(
                n_workers=own.workers,
                threads_per_worker=own.threads or max(1, CPU_COUNT // own.workers),
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                memory_limit=0,
                silence_logs=logging.ERROR,
            )
        )
        yield stack.enter_context(Client(cluster, set_as_default=False))


def _refuse(cause: str) -> int:
    print(f"error: {cause}", file=sys.stderr)
    return BAD_INPUT


if __name__ == "__main__":
    sys.exit(main())

"""What runs on the workers."""

import tempfile
import threading
from pathlib import Path

from distributed import Worker, WorkerPlugin, get_worker

from .. import _native


class FrozenJob(WorkerPlugin):
    """The scheduler gives a plugin once to each worker, and to any that joins later."""

    def __init__(self, files: dict[str, bytes], settings: bytes) -> None:
        self.files = files
        self.settings = settings
        self.build = _native.BUILD

    def setup(self, worker: Worker) -> None:
        # This runs in the worker's event loop, so compiling is left to the first shard.
        self.lock = threading.Lock()
        self.loaded: _native.Replica | None = None

    def teardown(self, worker: Worker) -> None:
        if self.loaded:
            self.loaded.cancel()

    def replica(self, worker: Worker) -> _native.Replica:
        refuse_other_build(worker.address, _native.BUILD, self.build)
        with self.lock:
            if self.loaded is None:
                with tempfile.TemporaryDirectory(dir=worker.local_directory) as folder:
                    for name, contents in self.files.items():
                        path = Path(folder, name)
                        path.parent.mkdir(exist_ok=True)
                        path.write_bytes(contents)
                    self.loaded = _native.Replica(folder, self.settings, worker.state.nthreads)
                self.files = {}
            return self.loaded


def refuse_other_build(address: str, build: str | None, wanted: str) -> None:
    if build != wanted:
        has = f"spvray {build}" if build else "no spvray"
        raise RuntimeError(f"the worker {address} has {has}, and this run needs {wanted}")


def run_shard(shard: tuple[int, int, int, int], job: str, snapshot: bytes) -> bytes:
    worker = get_worker()
    frozen = worker.plugins[job]
    assert isinstance(frozen, FrozenJob)
    return frozen.replica(worker).run(shard, snapshot)

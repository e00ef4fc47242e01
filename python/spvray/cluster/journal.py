"""What a run has finished, on disk, so that it can go on after an interruption."""

import contextlib
import hashlib
import shutil
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from .. import _native


class Journal:
    """The start of the present round, and the answers to its shards. A hash of the job names its folder."""

    def __init__(self, out: Path, files: Mapping[str, bytes], settings: bytes) -> None:
        digest = hashlib.sha256(_native.BUILD.encode() + settings)
        for name, contents in files.items():
            digest.update(hashlib.sha256(name.encode()).digest() + hashlib.sha256(contents).digest())
        self.folder = out / f".spvray-progress-{digest.hexdigest()[:16]}"

    def start(self) -> tuple[bytes, bytes] | None:
        """The snapshot and the notes with which the last round began."""
        saved = _read(self.folder / "round")
        if saved is None:
            return None
        end = 8 + int.from_bytes(saved[:8])
        return saved[8:end], saved[end:]

    def answers(self) -> Iterator[bytes]:
        return filter(None, map(_read, self.folder.glob("*.shard")))

    def begin_round(self, snapshot: bytes, notes: bytes) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        _write(self.folder / "round", len(snapshot).to_bytes(8), snapshot, notes)
        for answer in self.folder.glob("*.shard"):
            answer.unlink()

    def add(self, index: int, answer: bytes) -> None:
        _write(self.folder / f"{index}.shard", answer)

    def remove(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(self.folder)


def _write(path: Path, *parts: bytes) -> None:
    temporary, checksum = path.with_suffix(".new"), 0
    with temporary.open("wb") as file:
        for part in parts:
            file.write(part)
            checksum = zlib.crc32(part, checksum)
        file.write(checksum.to_bytes(4))
    temporary.replace(path)


def _read(path: Path) -> bytes | None:
    """A file that a power cut has damaged counts as missing."""
    saved = path.read_bytes() if path.exists() else b""
    contents = saved[:-4]
    return contents if zlib.crc32(contents).to_bytes(4) == saved[-4:] else None

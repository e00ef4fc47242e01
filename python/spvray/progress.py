"""The `progress` argument of whatever takes long."""

import sys
from collections.abc import Callable
from typing import TypeAlias

Listener: TypeAlias = Callable[[int, int], object]
Progress: TypeAlias = bool | Listener


def listener_for(progress: Progress) -> Listener | None:
    if isinstance(progress, bool):
        return _show if progress else None
    return progress


def _show(done: int, total: int) -> None:
    print(f"\r{done / max(done, total):4.0%}", end="\n" if done == total else "", file=sys.stderr, flush=True)

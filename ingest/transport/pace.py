"""Keeping within a provider's limits on calls: within one command, and from one command to the next."""

import datetime as dt
import threading
import time
from collections import deque
from collections.abc import Callable, Reversible
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

# A longer wait is a quota, and not worth sitting through.
_LONGEST_WAIT_SECONDS = 65
# Calls reach the provider a little after their turn, and not all equally late.
_SLACK_SHARE = 0.02
_DAY_SECONDS = 86_400

# (calls, seconds)
Windows = tuple[tuple[float, float], ...]


class Calls(Protocol):
    """The calls made to one provider, as (moment, calls), oldest first. Moments are in seconds."""

    def now(self) -> float: ...

    def since(self, moment: float) -> Reversible[tuple[float, float]]: ...

    def add(self, moment: float, calls: float) -> None: ...


class CallsInMemory:
    def __init__(self) -> None:
        self._calls: deque[tuple[float, float]] = deque()

    def now(self) -> float:
        return time.monotonic()

    def since(self, moment: float) -> Reversible[tuple[float, float]]:
        while self._calls and self._calls[0][0] < moment:
            self._calls.popleft()
        return self._calls

    def add(self, moment: float, calls: float) -> None:
        self._calls.append((moment, calls))


@dataclass(frozen=True)
class CallsOnDisk:
    """A file for each day. A call is written before it is made, so a killed command's calls count too."""

    folder: Path
    clock: Callable[[], dt.datetime]

    def now(self) -> float:
        return self.clock().timestamp()

    def since(self, moment: float) -> Reversible[tuple[float, float]]:
        found, latest = [], self.now() + _LONGEST_WAIT_SECONDS
        for path in sorted(self.folder.glob("*.txt")):
            # Another command may delete a file, and a killed one may leave half a line.
            with suppress(FileNotFoundError):
                if path.name < self._file_of(moment - _DAY_SECONDS).name:
                    path.unlink()
                    continue
                for line in path.read_text(errors="replace").splitlines():
                    with suppress(ValueError):
                        made_at, calls = map(float, line.split())
                        found.append((made_at, calls))
        # A call from the future was made before the clock was set back.
        return sorted(call for call in found if moment <= call[0] <= latest)

    def add(self, moment: float, calls: float) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._file_of(moment).open("a") as file:
            file.write(f"{moment:.3f} {calls:g}\n")

    def _file_of(self, moment: float) -> Path:
        return self.folder / f"{dt.datetime.fromtimestamp(moment, dt.UTC):%Y-%m-%d}.txt"


@dataclass(frozen=True)
class Quotas:
    """Where calls are remembered between commands, and the share of each quota that this command may fill."""

    folder: Path
    clock: Callable[[], dt.datetime]
    share: float = 1.0
    # By host, for the providers whose limits are over in seconds. Each fetch of one command goes on from the last.
    in_memory: dict[str, CallsInMemory] = field(default_factory=dict)


class Pace:
    def __init__(self, provider: str, host: str, windows: Windows, quotas: Quotas | None) -> None:
        self._lock = threading.Lock()
        self._calls: Calls = CallsInMemory()
        share = 1.0
        if quotas and any(_is_quota(seconds) for _, seconds in windows):
            self._calls, share = CallsOnDisk(quotas.folder / provider, quotas.clock), quotas.share
        elif quotas:
            self._calls = quotas.in_memory.setdefault(f"{provider} {host}", CallsInMemory())
        self._windows = [
            (allowed * share if _is_quota(seconds) else allowed, seconds * (1 + _SLACK_SHARE))
            for allowed, seconds in windows
        ]

    def wait_for_turn(self, calls: float) -> bool:
        """False, at once, where a quota is used up."""
        if not calls or not self._windows:
            return True
        with self._lock:
            now = start = self._calls.now()
            made = self._calls.since(now - max(seconds for _, seconds in self._windows))
            for allowed, seconds in self._windows:
                used = calls
                for moment, earlier in reversed(made):
                    used += earlier
                    if used > allowed or moment < now - seconds:
                        start = max(start, moment + seconds)
                        break
            if start - now > _LONGEST_WAIT_SECONDS:
                return False
            self._calls.add(start, calls)
        time.sleep(start - now)
        return True


def _is_quota(window_seconds: float) -> bool:
    return window_seconds > _LONGEST_WAIT_SECONDS

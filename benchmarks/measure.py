"""The time and memory of one `emos` command, start-up included."""

import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Usage:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.{1 if self.seconds > 1 else 2}f} s, {self.megabytes:,.0f} MB"


# A child inherits its parent's peak memory, so a small process stands between the two.
_WRAPPER = (
    "import resource, subprocess, sys; code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(code)"
)


def measured(data: Path, arguments: Sequence[object], code: int = 0) -> Usage:
    command = [sys.executable, "-c", _WRAPPER, Path(sys.executable).with_name("emos"), "--data", data, *arguments]
    started = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    seconds = time.perf_counter() - started
    if done.returncode != code:
        raise RuntimeError(done.stderr)
    return Usage(seconds, int(done.stdout) / (1e6 if sys.platform == "darwin" else 1e3))

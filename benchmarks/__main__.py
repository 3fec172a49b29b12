"""`python -m benchmarks [NAME...]` prints the tables of docs/speed.md, and the one of docs/report.md."""

import importlib
import os
import platform
import sys

NAMES = ("fit", "grib", "backfill", "commands", "commits", "verdicts")

if __name__ == "__main__":
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}, {os.cpu_count()} cores")
    for name in sys.argv[1:] or NAMES:
        print(f"\n## {name}\n", flush=True)
        importlib.import_module(f"benchmarks.{name}").run()

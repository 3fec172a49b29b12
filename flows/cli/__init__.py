"""The command line. Each command parses its options and only then imports what does the work."""

from flows.cli.program import main

__all__ = ["main"]

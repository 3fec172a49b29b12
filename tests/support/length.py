"""Whether the tests run in their long form. See docs/architecture.md."""

import os

import pytest

LONG = "LONG_TESTS" in os.environ
only_long = pytest.mark.skipif(not LONG, reason="too slow for CI: set LONG_TESTS")

"""Whether the tests run in their long form. See docs/architecture.md."""

import os

LONG = "LONG_TESTS" in os.environ

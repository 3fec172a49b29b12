"""Everything that needs Prefect. Its telemetry is turned off here, before any module imports it."""

import os

os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")

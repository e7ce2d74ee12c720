"""Jobs, the schedule and the sensor, and the definitions that hold them together."""

import os

os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "1")

"""Where a run's time went, from the steps in Dagster's own log."""

from pathlib import Path

import dagster as dg

_START = "Imports, the plan and starting Dagster, while workers begin to read"
_TABLES = "DuckDB, Polars, the checks and Dagster's events"
_OF_STEP = {
    "extract": "The rest of the reading",
    "profiles": "Prose",
    "write_back": "Write-back",
}


def of_latest_run(home: Path, seconds: float) -> dict[str, float]:
    """Seconds by phase. What no step accounts for goes to the start, exit included."""
    with dg.DagsterInstance.from_config(str(home / "dagster")) as instance:
        steps = instance.get_run_step_stats(instance.get_run_ids(limit=1)[0])
    spans = {step.step_key: (step.start_time or 0, step.end_time or 0) for step in steps}
    in_steps = max(end for _, end in spans.values()) - min(start for start, _ in spans.values())
    named = {phase: spans[step][1] - spans[step][0] for step, phase in _OF_STEP.items()}
    return {_START: seconds - in_steps, **named, _TABLES: in_steps - sum(named.values())}

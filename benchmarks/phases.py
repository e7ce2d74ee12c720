"""Where a run's time went, from the steps in Dagster's own log."""

from pathlib import Path

import dagster as dg

_START = "Imports, and starting Dagster"
_OF_STEPS = {
    "Extraction": ["extract"],
    "Tables and prose": ["build"],
    "Write-back": ["write_back"],
    "Totals": ["totals"],
}


def of_latest_run(home: Path, seconds: float) -> dict[str, float]:
    """Seconds by phase, each with its own Dagster events."""
    with dg.DagsterInstance.from_config(str(home / "dagster")) as instance:
        steps = instance.get_run_step_stats(instance.get_run_ids(limit=1)[0])
    spans = {step.step_key: (step.end_time or 0) - (step.start_time or 0) for step in steps}
    named = {phase: sum(spans[step] for step in keys) for phase, keys in _OF_STEPS.items()}
    return {_START: seconds - sum(named.values()), **named}

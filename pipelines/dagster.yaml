telemetry:
  enabled: false
nux:
  enabled: false
retention:
  sensor:
    purge_after_days:
      skipped: 2
# Runs on one source take its lock in turn. With a limit here, killed runs would use it up.
concurrency:
  runs:
    max_concurrent_runs: -1
# A run that was killed outright is marked as failed after twelve hours.
run_monitoring:
  enabled: true
  max_runtime_seconds: 43200

# For `dg dev -w workspace.yaml` without a DAGSTER_HOME. `amicus dev` writes its own.
telemetry:
  enabled: false
nux:
  enabled: false

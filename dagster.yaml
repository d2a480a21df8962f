# Read by Dagster's own commands when DAGSTER_HOME is not set.
telemetry:
  enabled: false

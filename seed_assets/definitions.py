"""What Dagster loads: the assets and sensors of the project in the current folder, or in `SEED_HOME`."""

from seed_assets.orchestration.factory import current_definitions

defs = current_definitions()

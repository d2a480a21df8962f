"""All that follows a build: the version, and the exports."""

from seed_assets.config.dataset import Dataset
from seed_assets.config.project import Project
from seed_assets.config.secrets import redact
from seed_assets.datasets.results import DatasetResult
from seed_assets.errors import SeedError
from seed_assets.publishing import access, standing
from seed_assets.publishing.versions import Version


def ship(project: Project, dataset: Dataset, result: DatasetResult) -> Version | None:
    """Gives the version that it published or held. A failure is stored for `standing.status_of`, and not raised."""
    root, made, errors = project.root, None, []
    access.forget_overruled_grant(project, dataset.name)
    if standing.is_unoffered(root, dataset, result):
        from seed_assets.publishing.releasing import publish

        try:
            made = publish(project, dataset)
        except SeedError as error:
            errors.append(str(error))
    if result.status != "failed" and standing.due_exports(root, dataset, result):
        from seed_assets.publishing.exports.running import run_exports

        errors += run_exports(project, dataset)
    standing.record_failure(root, dataset.name, redact("; ".join(errors)) or None)
    return made

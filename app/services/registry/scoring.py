"""What the jobs that score a dataset with a stored version check before they are queued."""

from collections.abc import Mapping

from sqlalchemy.orm import Session

from app.infra.errors import InvalidInputError
from app.predictors.inputs.alignment import check_scorable
from app.predictors.inputs.features import Feature
from app.services.datasets.records import DatasetRecord
from app.services.datasets.service import columns_of
from app.services.registry.records import VersionRecord
from app.services.registry.versions import get_version


def version_for_dataset(
    db: Session, name: str, reference: int | str, dataset: DatasetRecord, mapping: Mapping[str, str]
) -> VersionRecord:
    version = get_version(db, name, str(reference))
    if version.task == "forecast":
        raise InvalidInputError("wrong_task.scoring", version=version.number, model=name)
    features = [Feature.model_validate(feature) for feature in version.report["features"]]
    check_scorable(columns_of(dataset), features, mapping)
    return version

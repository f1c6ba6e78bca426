"""Uses Scorecast only through a generated `scorecast_client`, and prints what it got as JSON.

It runs in the generator's environment: python main_flow.py URL KEY EXAMPLES_FOLDER
"""

import json
import sys
from pathlib import Path

from scorecast_client import AuthenticatedClient, models
from scorecast_client.api.datasets import upload_dataset
from scorecast_client.api.forecasts import forecast_from_version, forecast_series
from scorecast_client.api.jobs import get_job
from scorecast_client.api.models import download_artifact, get_version
from scorecast_client.api.predictions import predict
from scorecast_client.api.training import start_training
from scorecast_client.types import File

url, key, examples = sys.argv[1:]
client = AuthenticatedClient(url, token=key, httpx_args={"trust_env": False})


def upload(name):
    with Path(examples, name).open("rb") as content:
        return upload_dataset.sync(client=client, body=models.FileUpload(File(content, name)))


def train(**fields):
    job = start_training.sync(client=client, body=models.TrainingRequest(**fields))
    job = get_job.sync(job.id, client=client, wait=100)
    assert job.status == models.JobStatus.SUCCEEDED, job
    return get_version.sync(job.result["model"], str(job.result["version"]), client=client)


students = upload("students-synthetic.csv")
version = train(
    model="generated",
    dataset=students.id,
    target="final",
    id_column="student_id",
    algorithm=models.TrainingRequestAlgorithm.GRNN,
    params=models.GrnnParams(spread=0.5),
    validation=models.Validation(folds=3),
)
row = models.PredictionRequestRowsItem.from_dict(
    {"student_id": "0007", "track": "arts", "tutoring": "no"}
    | {"absences": 2, "homework": 80, "midterm": 71}
)
request = models.PredictionRequest(rows=[row], explain=True)
(prediction,) = predict.sync("generated", client=client, body=request).predictions

request = models.ForecastRequest(series=[models.SentSeries(values=[10, 12, 14, 16])], horizon=2)
(sent,) = forecast_series.sync(client=client, body=request).forecasts

yarn = train(model="generated-yarn", dataset=upload("yarn-output.csv").id, recipe="yarn-output")
request = models.VersionForecastRequest(horizon=2)
(stored,) = forecast_from_version.sync(yarn.model, client=client, body=request).forecasts

found = {
    "row_count": students.row_count,
    "version_types": [type(version).__name__, type(yarn).__name__],
    "rmse": version.metrics["rmse"],
    "folds": version.validation.folds,
    "spread": version.params["spread"],
    "prediction": prediction.to_dict(),
    "forecast": sent.values,
    "recipe_algorithm": yarn.algorithm,
    "periods": stored.periods,
    "artifact_bytes": len(download_artifact.sync("generated", "1", client=client).payload.read()),
}
print(json.dumps(found))

"""Uploads and jobs, which are cleared away however a command ends."""

import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from app.cli.client import Client, Document, model_path
from app.cli.exits import CallError, Exit
from app.cli.terminal import remark, remark_on, visible

POLL_SECONDS = 0.3
# A version learned from the dataset, or there was nothing to delete.
_NOT_LEFT_OVER = ("dataset_in_use", "dataset_not_found", "model_not_found")


@contextmanager
def uploaded(client: Client, file: Path, form: Mapping[str, str]) -> Iterator[Document]:
    """The new dataset. Afterwards it is deleted, unless a version has learned from it."""
    dataset = None
    try:
        with _interrupts_held(), file.open("rb") as content:
            # A pipe does not know its length, which the request has to state.
            files = {"file": (visible(file.name), content if file.is_file() else content.read())}
            dataset = client.call("POST", "/v1/datasets", files=files, data=form)
        remark_on(file.name, dataset["notices"])
        yield dataset
    finally:
        if dataset is not None:
            discard(client, f"/v1/datasets/{dataset['id']}")


def discard(client: Client, path: str) -> None:
    """A failure here must not hide the command's own result, so it is only reported."""
    try:
        with _interrupts_held():
            client.call("DELETE", path)
    except CallError as error:
        if error.code not in _NOT_LEFT_OVER:
            remark(f"Warning: {path} is still on the server. {error.detail}")


def run_job(client: Client, path: str, request: Document, title: str) -> Document:
    """The job once it has succeeded. Ctrl-C cancels it."""
    job = None
    try:
        with _interrupts_held():
            job = client.call("POST", path, request)
        job = _watch(client, job, title)
    except KeyboardInterrupt:
        if job is not None:
            _cancel(client, job)
        raise
    if error := job["error"]:
        raise CallError(f"{error['code']}.relayed", Exit.JOB_FAILED, detail=error["detail"])
    if job["status"] != "succeeded":
        raise CallError("job_cancelled", Exit.JOB_FAILED)
    return job


def train_version(client: Client, request: Document) -> Document:
    made = run_job(client, "/v1/trainings", request, "Training")["result"]
    return client.call("GET", model_path(made["model"], "versions", made["version"]))


def _watch(client: Client, job: Document, title: str) -> Document:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = ("{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as progress:
        bar = progress.add_task(title, total=1)
        while job["status"] in ("queued", "running"):
            job = client.call("GET", f"/v1/jobs/{job['id']}", params={"wait": POLL_SECONDS})
            stage = "Waiting for a worker" if job["status"] == "queued" else title
            progress.update(bar, completed=job["progress"], description=stage)
    return job


def _cancel(client: Client, job: Document) -> None:
    try:
        client.call("POST", f"/v1/jobs/{job['id']}/cancel")
    except CallError as error:
        remark(f"The job {job['id']} was not cancelled. {error.detail}")
    else:
        remark("Cancelled the job.")


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """What a call creates can be cleared away only once its answer has given the id."""
    interrupted = False

    def hold(*_: object) -> None:
        nonlocal interrupted
        if interrupted:
            raise KeyboardInterrupt
        interrupted = True
        remark("Stopping once the server has answered. Press Ctrl-C again to stop now.")

    numbers = (signal.SIGINT, signal.SIGTERM)
    for number in numbers:
        signal.signal(number, hold)
    try:
        yield
    finally:
        # From here on, a scheduler's SIGTERM clears up as Ctrl-C does.
        for number in numbers:
            signal.signal(number, signal.default_int_handler)
    if interrupted:
        raise KeyboardInterrupt

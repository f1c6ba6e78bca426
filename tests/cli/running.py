"""The real program, run as a client of a server."""

import json
import subprocess

from tests.deployment import SCORECAST


class Shell:
    """Runs in `folder`, and finds the admin key as a user on the server's machine would."""

    def __init__(self, api, folder):
        self.folder = folder
        self.variables = api.deployment.environment() | {"SCORECAST_URL": str(api.base_url)}

    def start(self, *arguments, variables=None, **streams):
        return subprocess.Popen(
            [SCORECAST, *map(str, arguments)],
            env=self.variables | (variables or {}),
            cwd=self.folder,
            encoding="utf-8",
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams,
        )

    def run(self, *arguments, exits=0, piped="", **options):
        """What went to the standard output and to the standard error."""
        process = self.start(*arguments, stdin=subprocess.PIPE, **options)
        output, errors = process.communicate(piped, timeout=120)
        assert process.returncode == exits, errors
        return output, errors

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options)[0])

    def write(self, name, text, encoding="utf-8"):
        (self.folder / name).write_text(text, encoding)
        return name


def dataset_count(api):
    return api.get("/v1/datasets", params={"limit": 1}).json()["total"]

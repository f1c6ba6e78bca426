"""Runs a peer library in a virtual environment of its own, so that its pins never touch ours."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

ENVIRONMENTS = Path(__file__).parent / ".environments"
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"], "1"
)


def peer_python(name: str, requirements: Sequence[str]) -> Path:
    """The interpreter of environment `name`, built on first use and when its pins change."""
    folder = ENVIRONMENTS / name
    python, stamp = folder / "bin" / "python", folder / "requirements.txt"
    pins = "\n".join(requirements)
    if not (stamp.exists() and stamp.read_text() == pins):
        search_path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
        uv = shutil.which("uv", path=search_path)
        if uv is None:
            raise SystemExit("The benchmarks install their peers with uv: pip install uv")
        subprocess.run([uv, "venv", "-q", "--clear", "-p", sys.executable, folder], check=True)
        subprocess.run([uv, "pip", "install", "-q", "-p", python, *requirements], check=True)
        stamp.write_text(pins)
    return python


def run_peer(name: str, requirements: Sequence[str], script: Path, *arguments: object) -> Any:
    """Run `script` on one thread in environment `name`, and parse its last line as JSON."""
    finished = subprocess.run(
        [peer_python(name, requirements), script, *map(str, arguments)],
        env=os.environ | ONE_THREAD,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return json.loads(finished.stdout.splitlines()[-1])

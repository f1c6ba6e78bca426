"""Follows pages of the manual to the letter, each in a new workspace.

A page's `sh` blocks run in one shell, in order, apart from those under `<!-- not run -->`. Each
line of a `text` block right after one must be printed by it. Decimals may differ a little, since
the pages round them.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.conftest import skip_without
from tests.deployment import SCORECAST, sqlite_only

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", "docs/guide.md", "docs/command-line.md"]

BLOCK = re.compile(
    r"(?P<skipped><!-- not run -->\s*)?^```(?:sh|bash)\n(?P<commands>.*?)^```\n"
    r"(?:\s*^```text\n(?P<shown>.*?)^```$)?",
    re.MULTILINE | re.DOTALL,
)
NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e-?\d+)?)")
END_OF_BLOCK = "\x1e"


def is_same_line(shown, printed):
    """Whatever the widths of a table's columns."""
    left, right = (NUMBER.split(re.sub(r"([ -])\1+", r"\1", line)) for line in (shown, printed))
    return left[::2] == right[::2] and all(map(is_same_number, left[1::2], right[1::2]))


def is_same_number(shown, printed):
    if "." not in shown:
        return shown == printed
    return float(printed) == pytest.approx(float(shown), rel=0.1, abs=1)


def follow(blocks, api, folder):
    """What each block printed, run where a checkout's `make serve` would have left things."""
    (folder / "examples").symlink_to(ROOT / "examples")
    (folder / "scorecast-data").symlink_to(api.deployment.settings["data_dir"])
    (folder / ".venv").symlink_to(Path(SCORECAST).parents[1])
    (folder / ".curlrc").write_text(
        f'fail-with-body\nnoproxy = "*"\nheader = "Scorecast-Workspace: {api.workspace}"\n'
    )
    url = str(api.base_url).rstrip("/")
    script = f"echo {END_OF_BLOCK}\n".join(block["commands"] for block in blocks)
    script = re.sub(r"(http://)?(127\.0\.0\.1|localhost):8000", url, script)
    variables = api.deployment.environment(data_dir=None, url=url, workspace=api.workspace) | {
        "PATH": os.pathsep.join([str(Path(SCORECAST).parent), *os.get_exec_path()]),
        "CURL_HOME": str(folder),
    }
    finished = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=folder,
        env=variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=300,
    )
    assert finished.returncode == 0, finished.stdout
    return finished.stdout.split(END_OF_BLOCK)


@sqlite_only
@pytest.mark.parametrize("name", PAGES)
def test_the_commands_work_and_print_what_the_page_shows(api, tmp_path, name):
    for program in ("curl", "jq"):
        if not shutil.which(program):
            skip_without(program)
    blocks = [block for block in BLOCK.finditer((ROOT / name).read_text()) if not block["skipped"]]
    assert blocks

    outputs = follow(blocks, api.in_workspace(), tmp_path)

    for block, output in zip(blocks, outputs, strict=True):
        # Shared by the searches, so that the lines must come in order.
        printed = iter(output.splitlines())
        for shown in filter(None, (block["shown"] or "").splitlines()):
            assert any(is_same_line(shown, line) for line in printed), f"{shown}\n---{output}"


def test_a_line_matches_only_within_rounding():
    assert is_same_line("mae  4.77 in 240 rows", "mae 4.7749 in 240 rows")
    for printed in ("mae 9.5 in 240 rows", "mae 4.77 in 241 rows", "mae null in 240 rows"):
        assert not is_same_line("mae  4.77 in 240 rows", printed)

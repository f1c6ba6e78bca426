import mmap
import os
import signal
import tempfile
import time
from pathlib import Path

import pytest

from app.infra import child_process
from app.infra.errors import InvalidInputError, NotFoundError
from app.infra.messages.message import Message

LIMITS = child_process.Limits(Message("activity.job"), "JOB", seconds=60, memory_mb=1024)


def refuse():
    raise NotFoundError("empty_column", column="G3")


def kill_self():
    os.kill(os.getpid(), signal.SIGKILL)


def wait_for_memory():
    """As native libraries do."""
    held = []
    while True:
        try:
            held.append(mmap.mmap(-1, 2**25, flags=mmap.MAP_PRIVATE))
        except OSError:
            time.sleep(0.01)


def test_a_file_without_a_name_can_be_read_in_the_child():
    with tempfile.TemporaryFile() as file:
        file.write(b"a,b")
        assert child_process.run(LIMITS, Path.read_bytes, child_process.SharedFile(file)) == b"a,b"


def test_an_error_arrives_whole():
    with pytest.raises(NotFoundError) as raised:
        child_process.run(LIMITS, refuse)
    assert (raised.value.code, raised.value.facts) == ("empty_column", {"column": "G3"})


@pytest.mark.parametrize(
    ("call", "seconds", "code"),
    [
        ((bytearray, 2 * 2**30), 60, "memory_limit"),
        ((wait_for_memory,), 60, "memory_limit"),
        ((os.abort,), 60, "process_died"),
        ((time.sleep, 60), 0.2, "time_limit"),
        ((kill_self,), 60, "process_died"),
    ],
)
def test_a_child_that_passes_a_limit_or_dies_is_an_error_with_its_cause(call, seconds, code):
    with pytest.raises(InvalidInputError) as raised:
        child_process.run(
            child_process.Limits(Message("activity.job"), "JOB", seconds, memory_mb=1024), *call
        )
    assert raised.value.code == code

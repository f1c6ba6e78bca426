"""Writing files that hold students' data or a key."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_LONG_WRITE = ".scorecast-unfinished-"


@contextmanager
def private_file(target: Path, prefix: str = ".scorecast-") -> Iterator[Path]:
    """A path to write that only its owner may read. It becomes `target` once whole and on disk."""
    with tempfile.TemporaryDirectory(prefix=prefix, dir=target.parent) as folder:
        partial = Path(folder, "partial").resolve()
        partial.touch(mode=0o600)
        yield partial
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(target)


@contextmanager
def private_file_even_if_killed(target: Path) -> Iterator[Path]:
    """`private_file` for a long write, of which no part may outlast this process.

    What a power cut leaves is removed by the next such write to the same folder.
    """
    import fcntl

    for left in target.parent.glob(f"{_LONG_WRITE}*/partial"):
        with suppress(OSError), (left.parent / "lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(left.parent)
    with ExitStack() as after, private_file(target, _LONG_WRITE) as partial:
        fcntl.flock(after.enter_context((partial.parent / "lock").open("w")), fcntl.LOCK_EX)
        # Its input closes when this process ends, however that happens.
        janitor = ["sh", "-c", 'read _; rm -rf -- "$0"', str(partial.parent)]
        after.enter_context(
            subprocess.Popen(janitor, stdin=subprocess.PIPE, start_new_session=True)
        )
        yield partial

"""Writing files that hold students' data or a key."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def private_file(target: Path) -> Iterator[Path]:
    """A path to write that only its owner may read. It becomes `target` once whole and on disk."""
    with tempfile.TemporaryDirectory(prefix=".scorecast-", dir=target.parent) as folder:
        partial = Path(folder, "partial").resolve()
        partial.touch(mode=0o600)
        yield partial
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(target)

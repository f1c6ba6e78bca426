"""Sets the interpreter up for answering many small calls while threads do large ones."""

import gc
import sys

# The event loop gives up the interpreter's lock at every read and write, and a busy thread then
# keeps it this long. The default of 5 ms would be paid several times by each call.
SWITCH_SECONDS = 0.0002
# A call's rows and answers are freed when it ends. At the default of 700 live objects, the
# collector would search them several times before that.
COLLECT_AFTER_OBJECTS = 20_000
# glibc keeps freed memory up to twice the largest block that it has freed. With less, it hands a
# large call's buffers back to the system, and the next call has to fault them in again.
KEPT_BLOCK_BYTES = 2 * 1024 * 1024


def tune_for_serving() -> None:
    """Call it when start-up is over."""
    sys.setswitchinterval(SWITCH_SECONDS)
    bytes(KEPT_BLOCK_BYTES)
    gc.collect()
    # What exists now lasts as long as the process, and searching it stalls calls for 0.1 s.
    gc.freeze()
    gc.set_threshold(COLLECT_AFTER_OBJECTS)

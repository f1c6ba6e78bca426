"""A large download, sent a piece at a time from a temporary file that has no name on disk."""

import asyncio
import os
from collections.abc import Mapping
from contextlib import ExitStack
from typing import IO

from fastapi import Response
from starlette.types import Receive, Scope, Send

from app.infra.web.lines import hang_up

PIECE_BYTES = 256 * 1024


class SpooledResponse(Response):
    def __init__(
        self,
        file: IO[bytes],
        held: ExitStack,
        headers: Mapping[str, str],
        media_type: str,
    ) -> None:
        """`held` is closed once the file is sent, or the caller has gone."""
        self._file, self._held = file, held
        self._size = os.fstat(file.fileno()).st_size
        super().__init__(None, 200, {**headers, "Content-Length": str(self._size)}, media_type)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The server drops what is sent to a caller who has gone, and says nothing.
        gone = asyncio.create_task(hang_up(receive))
        self._held.callback(gone.cancel)
        with self._held:
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            for start in range(0, self._size, PIECE_BYTES):
                if gone.done():
                    return
                piece = await asyncio.to_thread(os.pread, self._file.fileno(), PIECE_BYTES, start)
                more = start + PIECE_BYTES < self._size
                await send({"type": "http.response.body", "body": piece, "more_body": more})

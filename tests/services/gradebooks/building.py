"""Runs the work of an upload or a job in this process."""

import tempfile
from pathlib import Path

from app.infra.messages.wording import word
from app.infra.settings import Settings
from app.services.gradebooks.connections import SisAccess
from app.services.gradebooks.options import GradebookOptions
from app.services.gradebooks.parsing import parse_bundle
from app.services.gradebooks.schemas import ConnectionRequest


class Built:
    def __init__(self, bundle, settings=None, target="Final exam", **options):
        with tempfile.NamedTemporaryFile() as file:
            file.write(bundle if isinstance(bundle, bytes) else bundle.bundle())
            file.flush()
            options = GradebookOptions(target=target, **options)
            stored = parse_bundle(Path(file.name), settings or Settings(), options)
        self.table = stored.open()
        self.rows = self.table.rows()
        self.names = self.table.names
        self.notices = {notice.code: word(notice) for notice in stored.notices}

    def __getitem__(self, student):
        (row,) = [row for row in self.rows if row["student_id"] == student]
        return row


def access_to(sis, hosts="127.0.0.1", **fields):
    connection = ConnectionRequest(**sis.connection(**fields))
    return SisAccess(connection, connection.client_secret, Settings(outbound_hosts=hosts))

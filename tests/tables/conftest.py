import pytest

from app.infra.errors import ScorecastError
from app.infra.messages.wording import word
from app.infra.settings import Settings
from app.tables.options import ReadOptions
from app.tables.reading import read_file


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a file whose name says nothing about its format."""
    defaults = Settings()

    def read(content, limits=None, **options):
        path = tmp_path / "upload"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(path, ReadOptions(**options), defaults.model_copy(update=limits))

    return read


@pytest.fixture
def refusal(read):
    def refusal(content, **options):
        with pytest.raises(ScorecastError) as caught:
            read(content, **options)
        return caught.value

    return refusal


@pytest.fixture
def said():
    """A table's notices of one kind, as one text."""
    return lambda table, code: " ".join(word(n) for n in table.notices if n.code == code)

import pytest

from app.engine.estimators.contract import no_progress
from app.infra.settings import Settings
from app.services.datasets.stored import StoredTable
from app.services.erasure.rows import find_person
from app.services.erasure.schemas import PersonRequest
from app.tables.options import ReadOptions
from app.tables.reading import read_file


@pytest.mark.parametrize(
    ("cells", "type", "person", "rows", "is_similar"),
    [
        (["007", "7", "070"], "id", "007", [0], True),
        (["007", "7", "070"], "id", 7, [1], True),
        (["007", "8", "9"], "id", '="007"', [0], False),
        (["7.0", "17", "70"], "id", "7", [0], False),
        (["7", "17", "7"], "number", "7.0", [0, 2], False),
        (["007", "17", "70"], "number", "007", [], True),
        ([*"123456789" * 3, "X9"], "number", "x9", [27], False),
        (["ab 1", "AB  1", "ab1", "ab 12"], "id", "Ab 1", [0, 1], False),
        (["Ｓ１", "s1", "s2"], "category", "S1", [0, 1], False),
        (["a.c", "abc", "a+c"], "text", "a.c", [0], False),
        (["0", "", "00"], "id", 0, [0], True),
        (["12345678901234567890", "12345678901234567891"], "id", 12345678901234567891, [1], False),
    ],
)
def test_an_id_matches_as_cells_do(tmp_path, cells, type, person, rows, is_similar):
    file = tmp_path / "table.csv"
    file.write_text("Who,mark\n" + "".join(f"{cell},7\n" for cell in cells), encoding="utf-8")
    table = read_file(file, ReadOptions(header_row=1, types={"Who": type}), Settings())
    request = PersonRequest(person=person, columns=["who"])

    finding = find_person(({"id": StoredTable.of(table)}, request, False), no_progress)["id"]

    assert (finding.rows, bool(finding.similar), finding.elsewhere) == (rows, is_similar, [])

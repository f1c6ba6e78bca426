import csv
import io
import random
import zipfile

import pytest

from app.infra.errors import ScorecastError
from app.infra.settings import Settings
from tests.services.gradebooks.building import Built
from tests.services.gradebooks.school import sample, three_cohorts, zipped

FILES = three_cohorts().files()


def reordered(text):
    """Columns reversed and in capitals, an extra one, and every cell quoted."""
    header, *rows = csv.reader(io.StringIO(text))
    output = io.StringIO()
    writer = csv.writer(output, quoting=csv.QUOTE_ALL)
    writer.writerow([name.upper() for name in reversed(header)] + ["metadata.note"])
    writer.writerows([*reversed(row), "two\nlines, too"] for row in rows)
    return output.getvalue()


def edited(name, old, new):
    assert old in FILES[name]
    return zipped(FILES | {name: FILES[name].replace(old, new, 1)})


def without(name):
    return zipped({other: text for other, text in FILES.items() if other != name})


def test_both_versions_of_the_sample_give_the_same_table():
    old, new = (Built(sample(version).read_bytes()) for version in ("1.1", "1.2"))
    assert old.rows == new.rows
    assert (old["u2023-04"]["Homework"], old["u2023-09"]["missing_work"]) == (None, 1)


@pytest.mark.parametrize(
    "files",
    [
        {name: "\ufeff" + text for name, text in FILES.items()},
        {name: reordered(text) for name, text in FILES.items()},
        {name: "\ufeff" + reordered(text) for name, text in FILES.items()},
        {name: text.replace("\r\n", "\n") + "\n\n" for name, text in FILES.items()},
        {f"Export/{n.upper()}": t for n, t in FILES.items()} | {"__MACOSX/._manifest.csv": "\0"},
        FILES | {"results.csv": FILES["results.csv"].replace(",,", ",active,")},
        FILES | {"users.csv": "sourcedId,status\n"},
    ],
    ids=["bom", "reordered", "both", "blank lines", "folder", "status filled", "header only"],
)
def test_a_bundle_as_really_exported_reads_like_a_clean_one(files):
    built, clean = Built(zipped(files)), Built(zipped(FILES))
    assert (built.rows, built.notices) == (clean.rows, clean.notices)


@pytest.mark.parametrize(
    ("bundle", "code", "words"),
    [
        (edited("manifest.csv", "results,bulk", "results,delta"), "delta_bundle", "results.csv"),
        (edited("manifest.csv", "1.2", "1.0"), "invalid_oneroster", "1.1 or 1.2"),
        (without("manifest.csv"), "invalid_oneroster", "no manifest.csv"),
        (without("results.csv"), "invalid_oneroster", "lacks results.csv"),
        (
            edited("results.csv", "scoreStatus", "state"),
            "invalid_oneroster",
            "no column scoreStatus",
        ),
        (edited("lineItems.csv", "2021-10-01", "1/10/2021"), "invalid_oneroster", "row 3: dueDate"),
        (edited("users.csv", "pw0rd", '"pw0rd'), "invalid_oneroster", "users.csv is not"),
        (
            zipped(FILES | {"classes.csv": b"sourcedId,title,termSourcedIds\n1,\xe9,2"}),
            "invalid_oneroster",
            "UTF-8",
        ),
        (zipped(FILES | {"classes.csv": ""}), "invalid_oneroster", "classes.csv"),
        (
            edited("enrollments.csv", FILES["enrollments.csv"].partition("\n")[2], ""),
            "no_rows",
            "No student",
        ),
        (zipped(FILES)[:-40], "damaged_file", "not a zip"),
        (b"a,b\n1,2\n", "damaged_file", "not a zip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_bundle_is_refused_with_the_reason(bundle, code, words):
    with pytest.raises(ScorecastError, match=words) as refusal:
        Built(bundle)
    assert refusal.value.code == code
    assert "pw0rd" not in refusal.value.detail


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_damage_is_refused_whatever_the_compression(method):
    bundle = bytearray(zipped(FILES, method))
    bundle[70:80] = bytes(10)
    with pytest.raises(ScorecastError, match="damaged"):
        Built(bytes(bundle))


def test_what_a_bundle_unpacks_to_is_limited():
    with pytest.raises(ScorecastError, match="SCORECAST_MAX_UNPACKED_MB"):
        Built(zipped(FILES | {"results.csv": " " * 2**21}), Settings(max_unpacked_mb=1))


@pytest.mark.parametrize("seed", range(4))
def test_a_spoilt_column_gives_a_table_or_a_clear_error(seed):
    rng = random.Random(seed)
    for _ in range(15):
        school = three_cohorts(students=2)
        for _ in range(2):
            rows = school[rng.choice(list(school))]
            name = rng.choice(list(rows[0]))
            value = rng.choice(
                ["", " ", "\u200b", "old", "0", "-1", "0001-01-01", "9999-12-31", "a,b"]
            )
            for row in rng.sample(rows, rng.choice([1, len(rows)])):
                row[name] = value
        try:
            built = Built(school, demographics=True, as_of=rng.choice([None, 0, "now"]))
        except ScorecastError as error:
            assert error.code in (
                "invalid_oneroster",
                "unknown_target",
                "no_rows",
                "target_repeated",
            )
        else:
            assert built.table.frame.select("student_id", "class_id").is_unique().all()


def test_a_file_is_cut_into_blocks_only_between_rows(monkeypatch):
    whole = Built(zipped(FILES)).rows
    monkeypatch.setattr("app.services.gradebooks.bundle.BLOCK_BYTES", 331)
    assert Built(zipped({name: reordered(text) for name, text in FILES.items()})).rows == whole
    with pytest.raises(ScorecastError, match="row 51: scoreDate"):
        Built(edited("results.csv", "2022-10-05", "05.10.2022"))


@pytest.mark.parametrize("ending", ["", "\r\n"])
@pytest.mark.parametrize("name", FILES)
def test_a_file_with_only_its_header_gives_a_table_or_says_what_is_lacking(name, ending):
    bundle = zipped(FILES | {name: FILES[name].splitlines()[0] + ending})
    code = {
        "manifest.csv": "invalid_oneroster",
        "enrollments.csv": "no_rows",
        **dict.fromkeys(["academicSessions.csv", "classes.csv", "lineItems.csv"], "unknown_target"),
    }.get(name)
    if code is None:
        assert len(Built(bundle, demographics=True).rows) == 36
    else:
        with pytest.raises(ScorecastError) as refusal:
            Built(bundle, demographics=True)
        assert refusal.value.code == code

import json
import pickle
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.infra.errors import InvalidInputError
from app.infra.messages import wording
from app.infra.messages.message import (
    Cell,
    Message,
    as_cells,
    from_stored,
    to_stored,
    with_cells_hidden,
    without_cells,
)
from app.infra.messages.wording import Audience, choose_language, word

LONE = Message("class_too_small", cell=Cell("Ana's remark"), column="result")
POLISH = """
msgid ""
msgstr ""
"Content-Type: text/plain; charset=UTF-8\\n"
"Plural-Forms: nplurals=3; plural=(n==1 ? 0 : n%10>=2 && n%10<=4 ? 1 : 2);\\n"

msgid "count.held_out_row"
msgid_plural "count.held_out_row"
msgstr[0] "{count} wiersz"
msgstr[1] "{count} wiersze"
msgstr[2] "{count} wierszy"

msgid "few_rows"
msgstr "Tylko {count:count.held_out_row}."

msgid "not_named"
msgstr ""
"""


@pytest.fixture
def polish(tmp_path, monkeypatch):
    shutil.copy(wording.CATALOGUE / "en.po", tmp_path)
    (tmp_path / "pl_PL.po").write_text(POLISH)
    monkeypatch.setattr(wording, "CATALOGUE", tmp_path)
    return Audience("pl_PL")


def test_a_translation_is_one_file_with_its_own_plurals(polish):
    said = [word(Message("few_rows", count=count), polish) for count in (1, 3, 12 + 3)]

    assert said == ["Tylko 1 wiersz.", "Tylko 3 wiersze.", "Tylko 15 wierszy."]
    assert word(Message("not_named"), polish) == "It is not among the features asked for."


@pytest.mark.parametrize(
    ("header", "language"),
    [
        *(("pl", "pl_PL"), ("de, PL-pl;q=0.8, en;q=0.7", "pl_PL"), ("en;q=0.2, pl;q=0.9", "pl_PL")),
        *(
            ("en-GB, pl", "en"),
            ("pl;q=0", "en"),
            ("", "en"),
            ("../pl_PL;q=x", "pl_PL"),
            ("*", "en"),
        ),
    ],
)
def test_the_language_is_the_best_that_the_catalogue_has(polish, header, language):
    assert choose_language(header) == language


def test_a_reader_may_be_shown_a_message_without_its_cells():
    assert word(LONE).startswith("The class \"Ana's remark\" of 'result' has")
    assert word(with_cells_hidden(LONE)).startswith("The class [hidden] of 'result' has")
    assert "Ana" not in repr(LONE)


def test_erasing_takes_out_a_cell_however_deep_and_nothing_else():
    names = [f"pupil {number}" for number in range(30)]
    document = {"notices": [Message("cohort_order", cohorts=as_cells(names)), LONE], "x": "result"}

    after = without_cells(document, lambda text: text in ("pupil 1", "result"))

    assert "'pupil 0', [erased], 'pupil 2'" in word(after["notices"][0])
    assert word(after["notices"][0]).endswith("'pupil 19' and 10 more.")
    assert (after["notices"][1], after["x"]) == (LONE, "result")
    assert "pupil 25" not in json.dumps(to_stored(document))


def test_the_console_gets_labels_for_options_and_a_users_text_stays_as_it_is():
    message = Message("empty_feature", columns=["`for_dataset` {0}"])

    said = word(message, Audience(uses_console=True))

    assert "uses '`for_dataset` {0}', which" in said
    assert "as “This term’s file”: it" in said


FACTS = st.recursive(
    st.none() | st.integers() | st.text() | st.builds(Cell, st.none() | st.text()),
    lambda facts: st.lists(facts, max_size=3) | st.builds(lambda f: Message("x", fact=f), facts),
    max_leaves=8,
)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(FACTS, st.dictionaries(st.sampled_from(["cell", "message_id", "facts"]), st.text()))
def test_a_message_comes_back_from_storage_and_headers_are_not_taken_for_one(fact, headers):
    document = {"notices": [Message("x", fact=fact, mapping=headers)], "columns": headers}

    assert from_stored(json.loads(json.dumps(to_stored(document)))) == document


def test_an_error_survives_the_trip_from_a_child_with_plain_facts():
    error = pickle.loads(pickle.dumps(InvalidInputError("no_header.data", row=np.int64(4))))

    assert (error.code, json.dumps(error.facts)) == ("no_header", '{"row": 4}')
    assert error.detail.startswith("Row 4 looks like data")

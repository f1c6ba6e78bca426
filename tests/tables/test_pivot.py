import random

import pytest

LONG = "student,class,item,score,grade\n7,A,Quiz,6,C\n7,,Exam,缺考,\n8,B,Exam,50,F\n8,B,Quiz,9,A\n"


def test_pivoting_agrees_with_a_dictionary(read):
    rng = random.Random(0)
    scores = {(f"s{s}", f"q{q}"): rng.randrange(99) for s in range(30) for q in range(6)}
    pairs = rng.sample(sorted(scores), 150)
    lines = "".join(f"{student},{item},{scores[student, item]}\n" for student, item in pairs)

    table = read("student,item,score\n" + lines, pivot_names="item")

    assert {
        (row["student"], item): score
        for row in table.rows()
        for item, score in row.items()
        if item != "student" and score is not None
    } == {pair: scores[pair] for pair in pairs}


def test_several_columns_can_be_spread(read):
    table = read(LONG, pivot_names="item", pivot_values=["score", "grade"])

    assert table.names[2:] == ["Quiz_score", "Quiz_grade", "Exam_score", "Exam_grade"]
    assert table.frame.rows() == [("7", "A", 6, "C", None, None), ("8", "B", 9, "A", 50, "F")]


@pytest.mark.parametrize(("rule", "score"), [("first", 50), ("last", 55), ("highest", 65)])
def test_a_resit_is_refused_until_a_rule_is_chosen(read, refusal, rule, score):
    content = LONG + "8,B,Exam,65,D\n8,B,exam,55,F\n"

    assert "rows 6, 7" in refusal(content, pivot_names="item").detail
    assert read(content, pivot_names="item", pivot_repeats=rule).frame["Exam"][1] == score


def test_a_pivot_asks_for_what_it_cannot_tell(refusal):
    assert "`pivot_index`" in refusal("a,item,x\n1,p,2\n1,q,3\n", pivot_names="item").detail
    assert "`pivot_values`" in refusal("id,item,x,y\n1,p,2,3\n1,q,4,5\n", pivot_names="item").detail
    assert "`pivot_names`" in refusal(LONG, pivot_values=["score"]).detail


def test_the_pivoted_table_is_held_to_the_limits(refusal):
    content = "id,item,x\n" + "".join(f"1,q{n},{n}\n" for n in range(9))
    error = refusal(content, pivot_names="item", limits={"max_columns": 8})
    assert error.code == "too_many_columns"

import pytest

from app.engine.validation.lineup import lineup, most_rows


@pytest.mark.parametrize("effort", ["fast", "normal", "thorough"])
def test_large_tables_get_the_scalable_members_and_a_bounded_sample(effort):
    assert list(lineup(10**6, 30, 1, effort)) == ["linear", "rbf", "trees"]
    assert 1000 < most_rows(2000, 50, effort) < most_rows(30, 1, effort) < 10**6


def test_the_papers_methods_compete_on_a_small_table():
    assert {"bp", "grnn", "ga_bp", "ga_rbf"} < set(lineup(100, 5, 1, "thorough"))

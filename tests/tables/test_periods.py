import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.infra.errors import InvalidInputError
from app.tables.periods.labels import PeriodError, read_periods
from app.tables.periods.order import look_like_periods, time_order
from app.tables.periods.timeline import arrange


def timeline_of(labels, season_length=None):
    calendar, numbers = read_periods(labels, season_length)
    return arrange(calendar, numbers, 0 * numbers, lambda _: "it", "repeated_periods.sent"), numbers


@pytest.mark.parametrize(
    ("labels", "season"),
    [
        ("2020, 2021, 2022, 2023, 2024", 1),
        ("1990, 2000, 2010, 2020, 2030", 1),
        ("-1, 0, 1, 2, 3", 1),
        ("Week 8, Week 9, Week 10, Week 11, Week 12", 1),
        ("FY2020, FY2021, FY2022, FY2023", 1),
        ("2021年, 2022年, 2023年, 2024年", 1),
        ("2021-2022, 2022-2023, 2023-2024, 2024-2025", 1),
        ("1997/98, 1998/99, 1999/00, 2000/01", 1),
        ("2009-10, 2010-11, 2011-12, 2012-13, 2013-14", 1),
        ("2011-10, 2011-11, 2011-12, 2012-01, 2012-02", 12),
        ("2023-01, 2023-02, 2023-03, 2023-04", 12),
        ("202310, 202311, 202312, 202401, 202402", 12),
        ("10/2023, 11/2023, 12/2023, 1/2024, 2/2024", 12),
        ("2023年1月, 2023年2月, 2023年3月, 2023年4月", 12),
        ("Oct 2023, Nov 2023, Dec 2023, Jan 2024, Feb 2024", 12),
        ("April 2023, May 2023, June 2023, July 2023", 12),
        ("2023Q1, 2023Q2, 2023Q3, 2023Q4, 2024Q1", 4),
        ("Q3 2023, Q4 2023, Q1 2024, Q2 2024", 4),
        ("2023-2024-1, 2023-2024-2, 2024-2025-1, 2024-2025-2, 2025-2026-1", 2),
        ("2023/24 T2, 2023/24 T3, 2024/25 T1, 2024/25 T2, 2024/25 T3", 3),
        ("2010-11-1, 2010-11-2, 2011-12-1, 2011-12-2, 2012-13-1", 2),
        ("20231, 20232, 20241, 20242, 20251", 2),
        (
            "2023-24学年第一学期, 2023-24学年第二学期, 2024-25学年第一学期, 2024-25学年第二学期",
            2,
        ),
        ("Fall 2022, Spring 2023, Fall 2023, Spring 2024, Fall 2024", 2),
        ("2022-23 Autumn, 2022-23 Spring, 2022-23 Summer, 2023-24 Autumn, 2023-24 Spring", 3),
        ("2022秋, 2023春, 2023秋, 2024春", 2),
        ("{a} 1, {a} 2, {a} 3, {a} 4", 1),
        ("2024-02-26, 2024-02-27, 2024-02-28, 2024-02-29, 2024-03-01", 7),
        ("2024-02-23, 2024-02-26, 2024-02-27, 2024-02-28, 2024-02-29, 2024-03-01, 2024-03-04", 5),
        ("2023-12-11, 2023-12-18, 2023-12-25, 2024-01-01, 2024-01-08", 52),
        ("2023-10-15, 2023-11-15, 2023-12-15, 2024-01-15, 2024-02-15", 12),
        ("2023-11-30, 2023-12-31, 2024-01-31, 2024-02-29, 2024-03-31", 12),
        ("2023-01-30, 2023-02-28, 2023-03-30, 2023-04-30, 2023-05-30", 12),
        ("2023-06-30, 2023-09-30, 2023-12-31, 2024-03-31", 4),
        ("2021-09-01, 2022-09-01, 2023-09-01, 2024-09-01, 2025-09-01", 1),
        ("2024-01-01T22:00:00, 2024-01-01T23:00:00, 2024-01-02T00:00:00, 2024-01-02T01:00:00", 24),
    ],
)
def test_shuffled_periods_are_ordered_and_continued(labels, season):
    labels = labels.split(", ")
    shuffled = np.random.default_rng(0).permutation(labels[:-2]).tolist()
    timeline, numbers = timeline_of(shuffled)
    assert [shuffled[index] for index in timeline.order] == labels[:-2]
    assert timeline.calendar.following(numbers.max(), 2) == labels[-2:]
    assert timeline.calendar.season_length == season
    if labels[0] != "-1":
        assert time_order(shuffled, as_listed=False) == labels[:-2]


@pytest.mark.parametrize(
    ("labels", "season_length", "following"),
    [
        ("2021-10-04, 2022-10-03, 2023-09-29", None, "2024"),
        ("2024-01-02, 2024-02-01, 2024-03-04", None, "2024-04"),
        ("20240130, 20240131", None, "2024-02-01"),
        ("2021–2022, 2022/23, ２０２３－２０２４", None, "2024-2025"),
        ("2023-2024-1, 2023-2024-2", 3, "2023-2024-3"),
        ("2023-01, 2023-02, 2024-01, 2024-02", 2, "2025-01"),
    ],
)
def test_untidy_periods_are_continued(labels, season_length, following):
    timeline, numbers = timeline_of(labels.split(", "), season_length)
    assert timeline.calendar.following(numbers.max(), 1) == [following]


@pytest.mark.parametrize(
    ("labels", "code", "named"),
    [
        ("2018, 2019, 2021, 2022", "missing_periods", "for 2020 in"),
        ("2019, 2021", "missing_periods", "for 2020 in"),
        ("1900, 1901, 2000", "missing_periods", "1902 to 1999"),
        ("2020/21, 2021/22, 2024/25", "missing_periods", "2022/23, 2023/24"),
        ("2023-2024-1, 2023-2024-2, 2024-2025-2", "missing_periods", "2024-2025-1"),
        ("2024-01-31, 2024-03-31, 2024-04-30", "missing_periods", "2024-02-29"),
        ("2024-01-01, 2024-01-08, 2024-01-22", "missing_periods", "2024-01-15"),
        ("2024-01-01, 2024-01-29, 2024-02-26, 2024-04-22", "missing_periods", "2024-03"),
        ("2019, 2020, 2020, 2021", "repeated_periods", ": 2020 in"),
    ],
)
def test_gaps_and_repeats_are_named(labels, code, named):
    with pytest.raises(InvalidInputError, match=named) as raised:
        timeline_of(labels.split(", "))
    assert raised.value.code == code


@pytest.mark.parametrize(
    "labels",
    [
        "2020, Total, 2021",
        "2023-01, 2023-13, 2023-02",
        "2023Q1, 2023Q5, 2023Q2",
        "2023-01-01, 2023-02-30, 2023-03-01",
        "2020-2021, 2021-2023, 2022-2023",
        "2020, 2021-03, 2022",
        "2021S, 2021F, 2022S",
    ],
)
def test_the_label_that_is_no_period_is_singled_out(labels):
    with pytest.raises(PeriodError) as raised:
        read_periods(labels.split(", "), None)
    assert raised.value.index == 1


IN_ORDER = [
    "Jan 2024, Feb 2024, Mar 2024, Apr 2024",
    "November 2023, December 2023, January 2024, April 2024",
    "Jan, Feb, Mar, Apr",
    "Sept, Oct, Nov, Dec, Jan, Feb",
    "2013B, 2013J, 2014B, 2014J",
    "2023 Fall, Spring 2024, Fall 2024",
    "2023-24 Autumn, 2023-24 Spring, 2024-25 Autumn",
    "Year 9 Term 2, Year 9 Term 3, Year 10 Term 1",
    "高一上, 高一下, 高二上",
    "第一学期, 第二学期, 第五学期",
    "2023-12-30, 2024-01-02, 2024-03-01",
    "Class of 2019, Class of 2021, 2024",
    "Fall 22, Spring 23, Fall 23, Spring 24",
    "22秋, 23春, 23秋",
    "Sep-23, Oct-23, Jan-24, Feb-24",
    "Sep 9, Sep 23, Oct 7, Oct 21",
    "T1 22, T2 22, T1 23",
    "Week 9, Week 10, Week 22",
    "Sep 2023-24, Jan 2023-24, Sep 2024-25",
    "11月, 12月, 1月",
    "2023年九月, 2023年十月, 2023年十一月, 2024年一月",
    "MATH 1010 Fall 2022, MATH 1010 Spring 2023, MATH 1010 Fall 2023",
    "Grade 9 Spring 2022, Grade 9 Fall 2022, Grade 9 Spring 2023",
    "Semester I 2022, Semester II 2022, Semester I 2023",
    "Fall 2022 A, Fall 2022 B, Spring 2023 A",
    "2011-10, 2011-11, 2011-12, 2012-01",
]


@pytest.mark.parametrize("labels", IN_ORDER)
@given(data=st.data())
@settings(max_examples=10, derandomize=True, deadline=None)
def test_labels_are_put_in_time_order_however_they_are_listed(labels, data):
    labels = labels.split(", ")
    assert time_order(data.draw(st.permutations(labels)), as_listed=True) == labels


@pytest.mark.parametrize(
    "labels", ["Autumn, Spring, Summer", "Sep, Jan, May", "pilot, main", "2021S, 2021F, 2022S"]
)
def test_only_the_listing_can_order_some_labels(labels):
    labels = labels.split(", ")
    assert time_order(labels, as_listed=True) == labels
    assert time_order(labels, as_listed=False) is None


def test_months_listed_by_the_alphabet_are_not_taken_to_be_in_time_order():
    assert time_order(["Apr", "Jan", "Jul", "Oct"], as_listed=True) is None


@pytest.mark.parametrize(
    ("labels", "are_periods"),
    [
        *(("FY2020, FY2021", True), ("Q1 2023, Q2 2023", True), ("2023-W01, 2023-W52", True)),
        *(("Jan, May", True), ("2023-2024学年, 2024-2025学年", True), ("Ana, May", False)),
        *(("2023-1-1000, 2023-1-1001", False), ("2023/BIO/1", False), ("2023级1号", False)),
        *(("2001 Elm Street", False), ("Spr 1995, Aut-1995", True), ("2013B, 2013J", True)),
        *(("S2001, S2002", False), ("2023-001, 2023-002", False), ("1001-1, 1002-1", False)),
    ],
)
def test_ids_are_not_taken_for_periods(labels, are_periods):
    assert look_like_periods(labels.split(", ")) == are_periods

from datetime import UTC, datetime, timedelta

import pytest
from croniter import croniter
from hypothesis import given, settings
from hypothesis import strategies as st

from dovetail.controllers.objects.cron import BadSchedule, is_open, parse_schedule
from dovetail.controllers.objects.pools import Window

MONDAY = datetime(2024, 1, 1, tzinfo=UTC)
HOUR = 3600


@pytest.mark.parametrize(("minutes", "expected"), [(539, False), (540, True), (1019, True), (1020, False)])
def test_a_window_holds_its_start_and_not_its_end(minutes, expected):
    assert is_open(Window("0 9 * * mon-fri", 8 * HOUR), MONDAY + timedelta(minutes=minutes)) is expected


@pytest.mark.parametrize(
    ("schedule", "days"),
    [
        ("0 0 * * SAT,sun", [6, 7, 13, 14]),
        ("0 0 10 * mon", [1, 8, 10]),
        ("0 0 */2 * mon", [1, 3, 5, 7, 8, 9, 11, 13]),
        ("0 0 */1 * mon", [1, 8]),
        ("0 0 ? jan 2", [2, 9]),
        ("0 0 9/3 * *", [9, 12]),
        ("@weekly", [7, 14]),
        ("@monthly", [1]),
    ],
)
def test_the_days_on_which_a_schedule_fires(schedule, days):
    assert [day for day in range(1, 15) if is_open(Window(schedule, HOUR), MONDAY.replace(day=day))] == days


def test_a_date_that_never_comes_is_always_open_as_it_is_upstream():
    assert is_open(Window("0 0 30 2 *", HOUR), MONDAY)


@pytest.mark.parametrize(
    "schedule",
    ["a b c d e", "0 0 * * 7", "0 22-2 * * *", "*/0 * * * *", "0 0 0 * *", "0 0 L * *", "* * * * * *", "@daily x", ""],
)
def test_what_karpenter_cannot_parse(schedule):
    with pytest.raises(BadSchedule):
        is_open(Window(schedule, HOUR), MONDAY)


def _column(first, last):
    # The two disagree about a range that covers everything or holds one value, so neither is drawn.
    value = st.integers(first, last)
    span = st.lists(st.integers(first + 1, last), min_size=2, max_size=2, unique=True).map(sorted)
    items = value.map(str) | span.map(lambda ends: f"{ends[0]}-{ends[1]}")
    return st.just("*") | items | st.tuples(value, value).map(lambda pair: f"{pair[0]},{pair[1]}")


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.tuples(_column(0, 59) | st.just("*/15"), _column(0, 23), _column(1, 28), _column(1, 12), _column(0, 6)),
    st.datetimes(datetime(2020, 1, 1), datetime(2030, 1, 1)),
)
def test_the_next_firing_agrees_with_croniter(columns, moment):
    schedule, moment = " ".join(columns), moment.replace(microsecond=0, tzinfo=UTC)
    assert parse_schedule(schedule).first_after(moment) == croniter(schedule, moment).get_next(datetime)

"""Damaged dates and times give the value that they spell, or a clear refusal."""

import datetime as dt
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.files.dates import Calendar
from ingest.files.sheet import CellError

MOMENTS = st.builds(
    lambda moment, quarters: moment.replace(microsecond=0, tzinfo=dt.timezone(dt.timedelta(minutes=15 * quarters))),
    st.datetimes(dt.datetime.fromisoformat("1990-01-01"), dt.datetime.fromisoformat("2029-12-31")),
    st.integers(-48, 56),
)
THOROUGH = settings(max_examples=max(1000, settings().max_examples))


def read(parse, text):
    try:
        return parse(pd.Index([text], dtype=str))[0]
    except CellError as error:
        assert error.text == text and error.cause
        return None


def in_utc(moment):
    return np.datetime64(moment.astimezone(dt.UTC).replace(tzinfo=None))


@st.composite
def damaged(draw, text, alphabet):
    place = draw(st.integers(0, len(text)))
    return text[:place] + draw(st.text(alphabet, max_size=1)) + text[place + draw(st.integers(0, 1)) :]


@THOROUGH
@given(MOMENTS, st.data())
def test_an_instant_with_a_wrong_digit_is_what_it_now_spells_or_is_refused(moment, data):
    text = moment.isoformat()
    place = data.draw(st.sampled_from([found.start() for found in re.finditer(r"\d", text)]))
    text = text[:place] + data.draw(st.sampled_from("0123456789")) + text[place + 1 :]
    if (found := read(Calendar().instants, text)) is not None:
        spelled = dt.datetime.fromisoformat(text)
        assert found == in_utc(spelled)
        assert abs(spelled.utcoffset()) < dt.timedelta(hours=15) and 1900 <= spelled.year < 2100


@THOROUGH
@given(
    MOMENTS, st.sampled_from(["%Y-%m-%dT%H:%M:%S%z", "%a, %d %b %Y %H:%M:%S %z", "%d.%m.%Y %I:%M:%S %p %z"]), st.data()
)
def test_an_instant_with_a_stray_character_is_unchanged_or_refused(moment, spelling, data):
    text = moment.strftime(spelling)
    place = data.draw(st.integers(0, len(text)))
    found = read(Calendar().instants, text[:place] + data.draw(st.sampled_from("xOl?*_ #\t\u00a0")) + text[place:])
    assert found is None or found == in_utc(moment)


@THOROUGH
@given(MOMENTS, st.integers(1, 24))
def test_an_instant_cut_short_is_refused_unless_whole_hours_of_its_offset_remain(moment, length):
    found = read(Calendar().instants, moment.isoformat()[:length])
    assert found is None or (length == 22 and abs(found - in_utc(moment)) < np.timedelta64(1, "h"))


@THOROUGH
@given(MOMENTS, st.sampled_from(["%Y%m%d", "%a %d %B %Y"]), st.data())
def test_a_date_that_can_show_its_damage_is_never_another_date(moment, spelling, data):
    text = data.draw(damaged(moment.strftime(spelling), "xO?-/"))
    found = read(Calendar().dates, text)
    weekday_lost_a_digit = found is not None and "%a" in spelling and found.item().weekday() == moment.weekday()
    assert found is None or found == np.datetime64(moment.date()) or weekday_lost_a_digit


@THOROUGH
@given(st.text("0123456789-/.:, TZ+apmMar٣²", max_size=30), st.sampled_from([None, True, False]))
def test_any_text_is_a_date_in_range_or_is_refused(text, day_first):
    for parse in (Calendar(day_first).dates, Calendar(day_first).instants):
        found = read(parse, text)
        assert found is None or np.isnat(found) or 1899 <= found.item().year <= 2100


@pytest.mark.parametrize(
    "text",
    [
        "2026030112",
        "9999999999999",
        "2026-03-01T12:00:00+19:00",
        "2026-03-01T12:00+1",
        "2026-03-01T12:00+01:",
        "2026-03-01T12:00Z+05:00",
        "2026-03-01 13:00 AM UTC",
        "Tue, 01 Mar 2026 12:00 GMT",
        "2026-03-01T12:00Z" + " " * 80 + "or later",
    ],
)
def test_a_time_that_contradicts_itself_or_has_two_readings_is_refused(text):
    assert read(Calendar().instants, text) is None


@pytest.mark.parametrize("text", ["20260", "2026-03-01 00:00 to 2026-03-05"])
def test_a_part_of_a_date_or_a_range_is_refused(text):
    assert read(Calendar().dates, text) is None


@pytest.mark.parametrize("zone", ["+09", "+0900", "+9:00", "GMT+9", "UTC +09:00"])
def test_an_offset_may_be_spelled_in_any_usual_way(zone):
    assert read(Calendar().instants, f"2026-03-01 12:00 {zone}") == np.datetime64("2026-03-01T03:00")

"""Damaged titles, rules and NBM texts give the right value or a clear refusal, and nothing else."""

import contextlib
from math import inf

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ingest.forecasts import nbm
from ingest.markets import kalshi_events
from ingest.markets.events import Event, UnusableError
from ingest.markets.gamma import parse_event, parse_label
from ingest.transport.http import FeedError

MANY = settings(max_examples=max(400, settings().max_examples))
ANY_CHARACTER = '0123456789-−–.,:;°CFKx /|&="\n\r\t\x00٣'
# Without those that could turn one valid number or code into another, which no reader could notice.
NO_NUMBER = ',;:x /|"\n\r\t\x00é'


def damage(characters):
    """(where, as a share of the length; how many characters are lost; what is put in)."""
    return st.tuples(st.integers(0, 9999).map(lambda n: n / 10_000), st.integers(0, 1), st.text(characters, max_size=1))


def apply(text, harm):
    share, lost, added = harm
    start = int(share * len(text))
    return text[:start] + added + text[start + lost :]


def bounds(low):
    return [(-inf, low - 1), (low, low + 1), (low + 2, low + 3), (low + 4, inf)]


def polymarket(titles, description="highest temperature: https://www.weather.gov/wrh/timeseries?site=klga"):
    markets = [{"groupItemTitle": one, "outcomes": ["Yes", "No"], "clobTokenIds": ["1", "2"]} for one in titles]
    return parse_event(
        {"slug": "highest-temperature-in-nyc-on-may-2-2026", "description": description, "markets": markets}
    )


def kalshi(titles, rules=("Highest temperature, Central Park, Daily Climate Report",) * 4):
    markets = [
        {"ticker": f"T{n}", "event_ticker": "KXHIGHNY-26MAY02", "yes_sub_title": title, "rules_primary": rule}
        for n, (title, rule) in enumerate(zip(titles, rules, strict=True))
    ]
    return kalshi_events.parse_events(markets)[0]


def polymarket_titles(low):
    return [f"{low - 1}°F or below", f"{low}-{low + 1}°F", f"{low + 2}°F to {low + 3}°F", f"{low + 4}°F or higher"]


def kalshi_titles(low):
    return [f"{low - 1}° or below", f"{low}° to {low + 1}°", f"{low + 2}° to {low + 3}°", f"{low + 4}° or above"]


@pytest.mark.parametrize(("read", "titles_from"), [(polymarket, polymarket_titles), (kalshi, kalshi_titles)])
@MANY
@given(st.integers(-30, 110), st.integers(0, 3), damage(ANY_CHARACTER))
def test_a_damaged_title_never_moves_a_bin(read, titles_from, low, which, harm):
    titles = titles_from(low)
    assert isinstance(read(titles), Event)
    titles[which] = apply(titles[which], harm)
    if isinstance(event := read(titles), Event):
        assert (event.unit, [(one.low, one.high) for one in event.bins]) == ("F", bounds(low))
    else:
        assert "wording" in event.reason or "every degree" in event.reason or "two units" in event.reason


def test_a_range_in_two_units_is_refused():
    with pytest.raises(UnusableError):
        parse_label("20°C-21°F")


SOURCE = "https://aviationweather.gov/api/data/metar?ids=KLGA&format=raw"
FALLBACK = "Failing that, the highest temperature at https://www.wunderground.com/history/daily/us/ny/KLGA."
ROUTINE = f"A report whose line begins with SPECI is a special observation and does not count. {SOURCE} {FALLBACK}"


@MANY
@given(damage(ANY_CHARACTER))
@example((ROUTINE.index("aviation") / len(ROUTINE) + 0.01, 1, ""))
@example((ROUTINE.index("&format") / len(ROUTINE) + 0.001, 1, ","))
def test_a_damaged_polymarket_rule_never_gives_another_station_or_count(harm):
    assert polymarket(polymarket_titles(60), ROUTINE).counts == "routine_reports"
    if isinstance(event := polymarket(polymarket_titles(60), apply(ROUTINE, harm)), Event):
        assert (event.icao, event.counts) == ("KLGA", "routine_reports")
    else:
        assert "rule" in event.reason or "source" in event.reason


@MANY
@given(
    st.sampled_from(["New York (CLINYC), by The Weather Company", "Central Park: Climatological Report"]),
    st.integers(0, 3),
    damage(ANY_CHARACTER),
)
def test_a_damaged_kalshi_rule_never_gives_another_station(rule, which, harm):
    rule = f"The maximum temperature at {rule}"
    rules = [apply(rule, harm) if n == which else rule for n in range(4)]
    if isinstance(event := kalshi(kalshi_titles(60), rules), Event):
        assert event.icao == "KNYC"
    else:
        assert "rule" in event.reason


BULLETIN = """\
 KPHX    NBM V5.0 NBS GUIDANCE    7/01/2026  1200 UTC
 FHR  06 12 18 24 30 36 42 48 54 60
 TXN    108    87   110    88    99
 XND      2     3     4     2     3

 KSEA    NBM V5.0 NBS GUIDANCE    7/01/2026  1200 UTC
 FHR  06 12 18 24 30 36 42 48 54 60
 TXN     71    55    73    56    75
 XND      1     1     1     1     1
"""
ARCHIVE = """\
runtime,ftime,model,station,xnd,txn
2026-07-01 12:00:00,2026-07-02 00:00:00,NBS,KPHX,2.0,108.0
2026-07-01 12:00:00,2026-07-02 12:00:00,NBS,KPHX,3.0,87.0
2026-07-01 12:00:00,2026-07-03 00:00:00,NBS,KPHX,4.0,110.0
2026-07-01 12:00:00,2026-07-04 00:00:00,NBS,KPHX,3.0,99.0
"""
PHOENIX = {"07-01": (108, 2), "07-02": (110, 4), "07-03": (99, 3)}
READERS = [(BULLETIN, lambda body: nbm.parse_bulletin(body, ["KPHX"])), (ARCHIVE, nbm.parse_archive)]


def assert_right(values):
    """How many maxima there are. Each is right, though its spread may be lost."""
    rows = nbm.highs(values[values["station"] == "KPHX"])
    for row in rows.itertuples():
        high, spread = PHOENIX[f"{row.date:%m-%d}"]
        assert (f"{row.init_time:%Y-%m-%d %H}", row.value_c * 1.8 + 32) == ("2026-07-01 12", pytest.approx(high))
        assert not abs(row.variance**0.5 * 1.8 - spread) > 1e-9
    return len(rows)


@pytest.mark.parametrize(("text", "read"), READERS, ids=["bulletin", "archive"])
@MANY
@given(damage(NO_NUMBER))
def test_a_damaged_nbm_text_never_gives_a_wrong_maximum(text, read, harm):
    share, lost, added = harm
    # Nor can a reader notice a digit that has gone from a number, unless the rest moves.
    if text[int(share * len(text))].isdigit() and (text is ARCHIVE or added.isspace()):
        lost = 0
    with contextlib.suppress(FeedError):
        assert_right(read(apply(text, (share, lost, added)).encode()))


@pytest.mark.parametrize(("text", "read"), READERS, ids=["bulletin", "archive"])
def test_an_nbm_text_that_is_cut_short_or_lacks_a_line_never_gives_a_wrong_maximum(text, read):
    assert assert_right(read(text.encode())) == 3
    lines = text.splitlines(keepends=True)
    texts = [text[:end] for end in range(len(text))]
    texts += ["".join(lines[:start] + lines[start + lost :]) for start in range(len(lines)) for lost in (1, 2, 3, 4)]
    for damaged in texts:
        with contextlib.suppress(FeedError):
            assert_right(read(damaged.encode()))

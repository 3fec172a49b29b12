"""Importing the user's own trades, and the day's low."""

import numpy as np
import pytest

from emos.core.errors import InputError
from emos.core.stations import load_stations
from ingest.store import schema
from tests.support.fetching import stored
from tests.support.files import parse_table

STATIONS = load_stations()
BIN = "venue,station,date,low,high,unit"
LONDON = "polymarket,EGLC,2026-04-02,9,9,C"
FILLS = f"{BIN},time,side,shares,price"
AT = f"{LONDON},2026-04-01T10:00Z"
SEEN = "station,date,unit,tmax,tmin"


def test_identical_rows_are_two_fills_a_repeat_adds_nothing_and_undo_takes_them_back(emos, data, file):
    lines = [f"{AT},Yes,10,0.3,$0.15", f"{AT},Yes,10,0.3,$0.15", f"{AT},Yes,10,0.3,", f"{AT},NO,-4.5,0.6,0"]
    assert emos("import", file(f"{FILLS},fee", *lines), "--json").json[0]["added"] == 4
    assert emos("import", file(f"{FILLS},fee", *lines[::-1]), "--json").json[0]["unchanged"] == 4
    assert emos("import", file(FILLS, f"{AT},no,7,0.5")).code == 0
    assert emos("import", "--undo", "--json").json["removed"] == {"fills": 1}
    fills = stored(data, schema.FILLS).sort_values(["side", "repeat"])
    assert fills[["target", "side", "shares", "price", "repeat"]].to_numpy().tolist() == [
        ["tmax", "no", -4.5, 0.6, 0],
        *(["tmax", "yes", 10, 0.3, repeat] for repeat in range(3)),
    ]
    np.testing.assert_array_equal(fills["fee"], [0, 0.15, 0.15, np.nan])


def test_a_tickets_rows_import_once_they_have_a_time(file):
    header = "venue,station,target,date,low,high,unit,side,price,limit_price,shares,stake,expected_profit"
    row = "kalshi,KMDW,tmin,2026-04-02,,31,F,no,0.62,0.66,{},24.8,3.1"
    with pytest.raises(InputError, match=r"lacks the column time\. A table of fills"):
        parse_table(file(header, row.format(40)), STATIONS)
    parsed = parse_table(file(f"{header},time", *(row.format(n) + ",2026-04-01T10:00Z" for n in (40, 0, ""))), STATIONS)
    assert parsed.rows[["target", "low", "side", "shares", "price"]].to_numpy().tolist() == [
        ["tmin", -np.inf, "no", 40, 0.62]
    ]
    assert parsed.accounts[0].not_read == {"without a value": 1, "of no shares": 1}


def test_an_action_gives_the_sign_and_a_note_does_not(file):
    rows = [f"{AT},yes,{shares},0.3,{action}" for shares, action in ((5, "Buy"), (4, "SELL"), (-3, "sold"))]
    assert parse_table(file(f"{FILLS},Action", *rows), STATIONS).rows["shares"].tolist() == [5, -4, -3]
    noted = file(f"{FILLS},type,note", f"{AT},yes,5,0.3,buy,will sell at 0.5", f"{AT},yes,-5,0.5,sell,")
    assert parse_table(noted, STATIONS).rows["shares"].tolist() == [5, -5]


@pytest.mark.parametrize(
    ("further", "values", "words"),
    [
        ("", "yes,5,31", "price '31' .* cents"),
        ("", "yes,5,", "price is empty"),
        ("", "sell,5,0.3", "side 'sell' says which way"),
        ("", "Buy No,5,0.3", "says which way"),
        ("", "long,5,0.3", "is not yes or no"),
        ("", "yes,inf,0.3", "too large"),
        ("", 'yes,"1,000",0.3', "thousands mark"),
        ("", 'yes,1.250,"0,3"', "thousands mark"),
        ("", "yes,(5,0.3", "not a number"),
        (",action", "yes,-5,0.3,buy", "action says buy"),
        (",action", "yes,5,0.3,redeem", "is not buy or sell"),
        (",action", "yes,5,0.3,", "is not buy or sell"),
        (",Type", "yes,5,0.3,Market Sell", "Type marks a sale"),
        (",B/S", "yes,5,0.3,S", "B/S marks a sale"),
        (",is_buy", "yes,5,0.3,FALSE", "is_buy marks a sale"),
        (",fee", "yes,5,0.3,8", "not cents"),
        (",fee", "yes,5,0.3,-0.1", "fee is below 0"),
        (",target", "yes,5,0.3,rain", "is not tmax"),
    ],
)
def test_a_doubtful_fill_is_refused(file, further, values, words):
    with pytest.raises(InputError, match=f"row 2: .*{words}"):
        parse_table(file(FILLS + further, f"{AT},{values}"), STATIONS)


def test_a_thousands_mark_is_never_taken_for_a_decimal_one(file):
    def shares(*texts):
        return parse_table(file(FILLS, *(f'{AT},yes,"{text}",0.3' for text in texts)), STATIONS).rows["shares"].tolist()

    assert shares("12,500.5", "1 250", "1.125", "(40)") == [12500.5, 1250, 1.125, -40]
    for texts in (("1,250", "12,500.5"), ("1.250", "12.500,5"), ("(1,250)",)):
        with pytest.raises(InputError, match=r"row 2: .* thousands mark"):
            shares(*texts)


def test_a_row_gives_a_high_a_low_or_both(file):
    parsed = parse_table(file(SEEN, *(f"EGLC,2026-04-0{row}" for row in ("1,F,50,32", "2,C,,3", "3,C,M,"))), STATIONS)
    assert parsed.rows[["row", "target", "value_c"]].to_numpy().tolist() == [
        [2, "tmax", 10],
        [2, "tmin", 0],
        [3, "tmin", 3],
    ]
    assert (parsed.accounts[0].read, parsed.accounts[0].not_read) == (2, {"without a value": 1})


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ((SEEN, "EGLC,2026-04-01,C,3,9"), "tmin is above tmax"),
        ((f"{SEEN},source,available_at", "EGLC,2026-04-01,C,3,9,a,2026-03-31T10:00Z"), "tmin is above tmax"),
        ((SEEN, "EGLC,2026-04-01,C,3,-99"), "tmin -99 °C is an impossible"),
        (("station,date,unit,tmax,target", "EGLC,2026-04-01,C,3,low"), "target says tmin"),
    ],
)
def test_a_doubtful_low_is_refused(file, lines, words):
    with pytest.raises(InputError, match=f"row 2: {words}"):
        parse_table(file(*lines), STATIONS)


def test_a_low_is_checked_against_the_stored_high_and_undone_without_it(emos, data, file):
    run = "station,date,source,available_at,unit,{}\nEGLC,2026-04-01,a,2026-03-31T10:00Z,C,{}"
    assert emos("import", file(SEEN, "EGLC,2026-04-01,C,9,")).code == 0
    assert emos("import", file(SEEN, "EGLC,2026-04-01,C,,10")).refused("row 2", "above its high (already in the store)")
    for target, value in (("tmax", 9), ("tmin", 2)):
        assert emos("import", file(run.format(target, value))).code == 0
    assert sorted(stored(data, schema.FORECASTS)["target"]) == ["tmax", "tmin"]
    assert emos("import", "--undo").code == 0
    assert stored(data, schema.FORECASTS)[["target", "value_c"]].to_numpy().tolist() == [["tmax", 9]]


def test_the_ladders_of_a_days_high_and_low_may_overlap(emos, file):
    prices = file(f"{BIN},time,price,target", f"{AT},0.3,high", f"{AT.replace('9,9', '8,9')},0.2,Low")
    assert emos("import", prices, "--json").json[0]["added"] == 2

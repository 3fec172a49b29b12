"""The fair price, and the tests that say whether there is an edge. All data here is simulated."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from emos.core.ladders import as_matrix
from emos.core.quotes import quoted_ladders
from emos.core.timeline import DAY, HOUR, Schedule, day_range, in_utc, local_dates
from emos.evaluation.comparison import event_scores
from emos.evaluation.drift import drift, with_closing_lines
from emos.evaluation.ranking import ranked
from emos.evaluation.verdicts import Look
from emos.layers.implied import NU, implied
from emos.layers.pool import FAIR, fit_pool, pool_terms
from emos.simulation import Simulation
from tests.support.length import LONG
from tests.support.markets import EDGES, FIRST, simulated_bins
from tests.support.simulated import install

ONCE = Look(daily=False)
TRIALS = 400 if LONG else 30
SIMULATION = Simulation(stations=2, days=70, max_members=2, price_every_hours=1)


def one_ladder(price, doubt=0.0):
    return pd.DataFrame(
        {"event": 0, "low": EDGES[:-1] + 0.5, "high": EDGES[1:] - 0.5, "p_market": price, "doubt": doubt}
    )


@pytest.mark.parametrize(("centre", "scale"), [(19.3, 1.0), (20.0, 0.3), (24.5, 1.2), (17.0, 4.0)])
def test_a_ladder_priced_from_a_student_t_implies_it(centre, scale):
    found = implied(one_ladder(np.diff(stats.t.cdf(EDGES, NU, centre, scale))))
    assert (found.centre[0], found.scale[0]) == pytest.approx((centre, scale), abs=1e-3)


@pytest.mark.parametrize("sure", range(len(EDGES) - 1))
def test_a_ladder_with_one_sure_bin_still_implies_a_distribution(sure):
    probability = implied(one_ladder(np.eye(len(EDGES) - 1)[sure])).probability[0]
    assert probability.sum() == pytest.approx(1)
    assert probability[sure] > 0.95


def test_a_wide_or_stale_price_is_doubted_and_moves_the_implied_temperature_less():
    time = in_utc([FIRST] * 2 + [FIRST - 3 * HOUR])
    prices = pd.DataFrame({"venue": "v", "station": "s", "target": "tmax", "date": FIRST, "unit": "C", "time": time})
    prices = prices.assign(low=[-np.inf, 1, 2], high=[0, 1, np.inf], price=1 / 3, bid=[0.3, 0.2, np.nan], ask=0.3)
    events = prices[["venue", "station", "target", "date"]].head(1).assign(decided_at=time[0])
    assert quoted_ladders(prices.assign(bid_size=1.0, ask_size=1.0), events)["doubt"].tolist() == pytest.approx(
        [0, 0.5, 0.5]
    )

    odd = np.arange(len(EDGES) - 1) == 8
    price = np.diff(stats.t.cdf(EDGES, NU, 19, 1)) + 0.1 * odd
    trusted, doubted = (implied(one_ladder(price / price.sum(), doubt * odd)).centre[0] - 19 for doubt in (0, 0.9))
    assert 0 < doubted < 0.3 * trusted


def test_the_fair_price_takes_noise_out_of_midpoints_and_never_reads_the_model():
    bins = simulated_bins(0, 300, price_noise=0.5).assign(doubt=0.0)
    terms, won = pool_terms(bins), as_matrix(bins, "won")
    pool = fit_pool(terms[:1500], won[:1500], FAIR)
    gain = np.log(pool.apply(terms) / as_matrix(bins, "p_market"))[1500:][won[1500:] == 1].mean()
    assert gain > 0.02
    np.testing.assert_array_equal(pool.apply(pool_terms(bins.assign(p_raw=0.1))), pool.apply(terms))


def level_pair(random, days, stations):
    """A model and a market whose errors are as large as each other's, and alike within a date and from day to day."""

    def errors():
        shared = np.convolve(random.normal(size=days + 2), np.ones(3) / 3**0.5, "valid")
        return (0.6 * shared[:, None] + 0.8 * random.normal(size=(days, stations))).ravel()

    truth = errors()
    outcome = errors() < truth
    model, market = (stats.norm.cdf(truth + 0.5 * errors()) for _ in range(2))
    midway = (model + market) / 2
    events = pd.DataFrame({"date": np.repeat(np.arange(days), stations), "station": np.tile(np.arange(stations), days)})
    events["brier_lead"] = (market - outcome) ** 2 - (model - outcome) ** 2
    events["lead_variance"] = 4 * (model - market) ** 2 * midway * (1 - midway)
    # As on real records, most stations have been priced for a fortnight.
    return events[(events["station"] < 3) | (events["date"] >= days - 13)]


def judged(events, look):
    return look.judge(*(events[name].to_numpy() for name in ("brier_lead", "lead_variance", "date"))).answer


def test_with_no_edge_one_look_and_the_ranking_err_no_more_than_they_say():
    random, wrong = np.random.default_rng(0), []
    for _ in range(10 * TRIALS):
        events = level_pair(random, 100, 10)
        markets = [rows for _, rows in events.groupby("station")]
        standings = ranked(markets)
        wrong.append(
            {
                "pooled": judged(events, ONCE) != "cannot tell",
                "any station": any(judged(rows, ONCE.shared_among(10)) != "cannot tell" for rows in markets),
                "an interval": np.mean([not one.low < 0 < one.high for one in standings]),
                "the best": max(one.chance_ahead for one in standings) > 0.95,
            }
        )
    rates = pd.DataFrame(wrong).mean()
    print(rates.to_dict())
    assert (rates <= 0.05 + np.sqrt(0.05 * 0.95 / len(wrong))).all()


def test_a_lucky_fortnight_does_not_top_a_long_lead():
    events = level_pair(np.random.default_rng(1), 600, 10)
    events["brier_lead"] -= events.groupby("station")["brier_lead"].transform("mean")
    events["brier_lead"] += events["station"].map({0: 0.03, 9: 0.07}).fillna(-0.01)
    standings = ranked([rows for _, rows in events.groupby("station")])
    assert np.argmax([one.value for one in standings]) == 0
    assert standings[0].chance_ahead > 0.95 > standings[9].chance_ahead


def test_noisy_midpoints_do_not_pass_for_drift_though_they_fool_the_plain_regression():
    wrong, fooled = [], []
    for seed in range(TRIALS):
        bins = simulated_bins(seed, 60, stations=4, price_noise=0.3, lasting_noise=0.5)
        wrong.append(drift(bins, ONCE).answer != "cannot tell")
        fooled.append(drift(bins.assign(gap=bins["p_raw"] - bins["p_market"]), ONCE).answer == "yes")
    print(np.mean(wrong))
    assert np.mean(wrong) <= 0.05 + np.sqrt(0.05 * 0.95 / TRIALS)
    assert np.mean(fooled) > 0.9


def test_drift_finds_the_share_that_the_market_learns_and_the_outcomes_find_the_edge():
    bins = simulated_bins(0, 200, edge_nats=0.05, learned=0.3, price_noise=0.0)
    found, events = drift(bins, ONCE), event_scores(bins)
    assert found.answer == judged(events, ONCE) == "yes"
    assert found.low < 0.3 < found.high
    assert (events["log_loss_market"] - events["log_loss_model"]).mean() == pytest.approx(0.05, abs=0.015)


def test_the_closing_line_is_the_sides_price_at_eight_on_the_day_less_its_cost():
    ladder = pd.DataFrame({"venue": "v", "station": "SIM2", "target": "tmax", "date": FIRST, "unit": "C"}, [0, 1])
    ladder = ladder.assign(low=[-np.inf, 1], high=[0, np.inf], bid=np.nan, ask=np.nan, bid_size=np.nan, ask_size=np.nan)
    prices = pd.concat(
        ladder.assign(time=in_utc([FIRST + hour * HOUR] * 2), price=[price, 1 - price])
        for hour, price in ((7, 0.6), (9, 0.99))
    ).reset_index(drop=True)
    trades = ladder.iloc[[0, 0, 0]].assign(side=["yes", "no", "yes"], cost=0.45, date=[FIRST, FIRST, FIRST + DAY])
    found = with_closing_lines(trades, prices, SIMULATION.station_table())["closing_line_value"]
    assert found.tolist() == pytest.approx([0.15, -0.05, np.nan], nan_ok=True)


@pytest.mark.parametrize("zone", ["Pacific/Auckland", "America/Los_Angeles", "Asia/Kolkata", "Europe/London"])
@pytest.mark.parametrize("hour", [0, 9, 22])
def test_a_time_in_utc_falls_on_the_local_day_before_all_year(zone, hour):
    dates = day_range(dt.date(2026, 1, 1), dt.date(2026, 12, 31))
    moments = Schedule(dt.time(hour, tzinfo=dt.UTC)).decisions(dates, 1, zone)
    assert set(in_utc(moments).hour) == {hour}
    assert (local_dates(moments, zone) == dates - DAY).all()


def test_one_backtest_compares_times_of_day_and_each_equals_its_own_backtest(emos, data):
    install(SIMULATION, data)
    backtest = ["backtest", "--from", "2026-03-01", "--to", SIMULATION.last, "--station", "SIM2"]
    # London keeps UTC until the end of March.
    hours = emos(*backtest, "--at", "03:00", "--at", "21:30z", "--json").json["hours"]
    evening = emos(*backtest, "--at", "21:30", "--json").json["pooled"]
    assert [row["at"] for row in hours] == ["03:00 local", "21:30 UTC"]
    for name in ("crps", "brier_lead", "log_loss_gain_pooled"):
        assert hours[1][name] == pytest.approx(evening[name])
    assert hours[0]["crps"] != pytest.approx(hours[1]["crps"])
    assert "The best of 2 times flatters" in emos(*backtest, "--at", "12:00", "--at", "21:30Z").out
    assert emos(*backtest, "--at", "25:00Z").refused("09:00Z")

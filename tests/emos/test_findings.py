"""The audit's error rates and power, by simulation."""

import numpy as np
import pytest
from scipy import special

from emos.evaluation.findings import judge_against_market, judge_calibration
from tests.support.length import LONG

FILES = 4000 if LONG else 300


def independent(rows, draw):
    def make(random):
        said = draw(random, rows)
        return said, random.random(rows) < said, np.arange(rows)

    return make


def sharing_dates(dates, rows_a_date, correlation, draw):
    def make(random):
        date = np.arange(dates).repeat(rows_a_date)
        luck = np.sqrt(correlation) * random.normal(size=dates)[date]
        luck += np.sqrt(1 - correlation) * random.normal(size=len(date))
        said = draw(random, len(date))
        return said, special.ndtr(luck) < said, date

    return make


def events(count, classes):
    def make(random):
        said = random.dirichlet(np.full(classes, 0.5), count)
        winner = (random.random((count, 1)) > said.cumsum(axis=1)[:, :-1]).sum(axis=1)
        return said.ravel(), np.eye(classes)[winner].ravel(), np.arange(count).repeat(classes)

    return make


def always(probability):
    return lambda _, rows: np.full(rows, probability)


def anything(random, rows):
    return random.uniform(0.02, 0.98, rows)


def favourites(random, rows):
    return random.uniform(0.9, 0.995, rows)


CALIBRATED = {
    "30 rows": independent(30, anything),
    "400 rows": independent(400, anything),
    **{f"{rows} at 0.95": independent(rows, always(0.95)) for rows in (30, 58, 90, 365)},
    "40 at 0.99": independent(40, always(0.99)),
    "200 at 0.02": independent(200, always(0.02)),
    "favourites": independent(100, favourites),
    "dates that move as one": sharing_dates(30, 20, 1, always(0.5)),
    "dates that move as one at 0.95": sharing_dates(30, 20, 1, always(0.95)),
    "few alike dates": sharing_dates(10, 30, 0.5, anything),
    "alike dates of favourites": sharing_dates(20, 30, 0.6, favourites),
    "many alike dates at 0.95": sharing_dates(60, 15, 0.8, always(0.95)),
    "events of two": events(60, 2),
    "events of eleven": events(40, 11),
}


def answers(make, files, bend=lambda said: said):
    random = np.random.default_rng(0)
    for _ in range(files):
        truth, happened, groups = make(random)
        yield judge_calibration(bend(truth), happened.astype(float), [groups], len(truth))


@pytest.mark.parametrize("kind", CALIBRATED)
def test_a_calibrated_file_is_called_no_in_at_most_one_of_twenty(kind):
    rate = np.mean([found.answer == "no" for found in answers(CALIBRATED[kind], FILES)])
    assert rate <= 0.05


@pytest.mark.parametrize("kind", [kind for kind in CALIBRATED if "events" not in kind])
def test_a_forecaster_level_with_the_market_is_called_ahead_or_behind_in_at_most_one_of_twenty(kind):
    random, verdicts = np.random.default_rng(0), []
    for _ in range(2 * FILES):
        truth, happened, groups = CALIBRATED[kind](random)
        gap = np.minimum(truth, 1 - truth) / 2
        verdicts.append(judge_against_market(truth + gap, truth - gap, happened.astype(float), [groups]))
    rate = np.mean(np.array(verdicts) != "cannot tell")
    assert rate <= 0.05


@pytest.mark.parametrize(
    ("way", "bend"),
    [
        ("too high", lambda truth: special.expit(special.logit(truth) + 0.7)),
        ("too low", lambda truth: special.expit(special.logit(truth) - 0.7)),
        ("too extreme", lambda truth: special.expit(special.logit(truth) * 2)),
        ("too timid", lambda truth: special.expit(special.logit(truth) / 2)),
    ],
)
@pytest.mark.parametrize("make", [independent(400, anything), sharing_dates(50, 10, 0, anything)])
def test_a_real_error_is_found_and_named(way, bend, make):
    assert np.mean([bool(found.error) and found.error.way == way for found in answers(make, 50, bend)]) >= 0.9


def test_a_large_calibrated_file_is_called_yes_and_a_small_one_never():
    assert np.mean([found.answer == "yes" for found in answers(independent(2000, anything), 50)]) >= 0.9
    assert all(found.answer != "yes" for found in answers(independent(150, always(0.99)), 50))


def test_errors_that_cancel_are_found_in_their_band():
    said = np.repeat([0.1, 0.5, 0.9], 600)
    happened = np.concatenate([np.arange(600) < 600 * rate for rate in (0.175, 0.35, 0.975)]).astype(float)
    found = judge_calibration(said, happened, [np.arange(1800)], 1800)
    assert (found.answer, found.error.way, found.error.band) == ("no", "too high", (0.4, 0.6))
    assert found.error.points == pytest.approx(15)

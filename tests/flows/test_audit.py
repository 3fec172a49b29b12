import io
import re

import numpy as np
import pandas as pd
import pytest

from tests.support.browser import inspect_page


@pytest.fixture
def audit(emos, tmp_path):
    def run(text, *options):
        (tmp_path / "calls.csv").write_text(text, encoding="utf-8")
        return emos("audit", tmp_path / "calls.csv", *options)

    return run


def test_98_percent_that_wins_60_is_overconfident_with_negative_skill(audit, data):
    text = "predicted_prob,outcome\n" + "0.98,1\n0.98,1\n0.98,0\n0.98,1\n0.98,0\n" * 20
    found = audit(text, "--json").json
    assert (found["n"], found["confidence"], found["auc"], found["sample_too_small"]) == (
        100,
        "overconfident",
        0.5,
        True,
    )
    assert (found["brier"], found["ece"]) == pytest.approx((0.3844, 0.38))
    assert found["brier_skill"] < 0 < found["log_loss"]
    assert "overconfident" in audit(text).out
    assert not (data / "store").exists()


def test_an_untidy_file_gives_the_same_audit(audit):
    clean = audit("predicted_prob,outcome\n0.6,0\n0.7,0\n0.8,1\n0.9,1\n", "--json").json
    untidy = "\ufeffMy calls\n\nNote;Predicted Prob;OUTCOME\na;60%;No\nb;0,7;FALSE\n\nc;0,8;1,0\nd;.9;yes\n"
    found = audit(untidy, "--json").json
    assert {key for key in clean if found[key] != clean[key]} == {"not_read", "ignored_columns", "notes"}
    assert (found["not_read"], found["ignored_columns"]) == ({"above the header": 2, "blank": 1}, ["Note"])
    assert (clean["brier"], clean["auc"]) == pytest.approx((0.225, 1))
    assert audit(untidy + "e;0,5;\n", "--json").json["left_out"] == 1


def test_every_optional_column_is_used(audit, tmp_path):
    random = np.random.default_rng(0)
    truth = random.dirichlet([2, 2, 2], 1500)
    said = truth**0.4 / (truth**0.4).sum(axis=1, keepdims=True)
    won = np.eye(3)[(random.random((1500, 1)) > truth.cumsum(axis=1)).sum(axis=1)]
    table = pd.DataFrame({"predicted_prob": said.ravel(), "outcome": won.ravel(), "market_prob": truth.ravel()})
    table = table.assign(
        event=table.index // 3, date=pd.Timestamp("2026-01-01") + pd.to_timedelta(table.index // 15, "D")
    )
    table = table.assign(p_gfs=random.random(4500), p_ifs=random.random(4500)).iloc[::-1]
    found = audit(table.to_csv(index=False), "--json", "--tiers", 4, "--out", tmp_path).json
    assert found["events"] == 1500
    assert found["multiclass"]["brier"] == pytest.approx(3 * found["brier"])
    assert (found["confidence"], len(found["tiers"])) == ("underconfident", 4)
    assert found["market"]["brier_difference"]["low"] > 0
    assert found["recalibration"]["adopted"]
    assert "Worth adopting" in audit(table.to_csv(index=False)).out


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("predicted_prob,outcome\n60,1\n", "row 2: predicted_prob '60' is not between 0 and 1"),
        ("predicted_prob,outcome\n0.6,2\n", "row 2: outcome '2' is not 1 or 0"),
        ("predicted_prob,result\n0.6,1\n", "lacks the column outcome"),
        ("predicted_prob,outcome\n", "no row"),
        ("event,predicted_prob,outcome\na,0.5,1\na,0.5,1\n", "exactly one winner"),
        ("event,predicted_prob,outcome\na,0.5,1\na,0.1,0\n", "do not sum to 1"),
    ],
)
def test_a_doubtful_file_is_refused(audit, text, words):
    assert audit(text).refused(words)


def calls(said, truth, priced=None):
    random = np.random.default_rng(1)
    table = pd.DataFrame({"predicted_prob": said, "outcome": 1 * (random.random(len(said)) < truth)})
    table["date"] = pd.date_range("2024-01-01", periods=len(said))
    return table.assign(market_prob=pd.Series(truth)[:priced]).to_csv(index=False)


def test_forecasts_that_run_high_are_told_so_first(audit):
    truth = np.linspace(0.05, 0.65, 600)
    found = audit(calls(truth + 0.15, truth), "--json").json
    assert (found["calibrated"], found["error"]["way"], found["verdict"]) == ("no", "too high", "behind")
    assert found["error"]["points"] == pytest.approx(15, abs=4)
    first, second = audit(calls(truth + 0.15, truth)).out.splitlines()[:2]
    assert first.startswith("Not calibrated: the forecasts are too high by about 1")
    assert second.startswith("Behind the market")


def test_longshots_that_seldom_win_are_too_high_and_not_underconfident(audit):
    said = np.linspace(0.03, 0.45, 500)
    out = audit(calls(said, said / 3)).out
    assert "too high" in out.splitlines()[0]
    assert "underconfident" not in out


def test_calibrated_forecasts_beat_a_poor_market(audit):
    truth = np.linspace(0.02, 0.98, 2000)
    text = pd.read_csv(io.StringIO(calls(truth, truth))).assign(market_prob=0.5).to_csv(index=False)
    found = audit(text, "--json").json
    assert (found["calibrated"], found["verdict"], found["error"]) == ("yes", "ahead", None)


@pytest.mark.parametrize(
    "rows",
    [
        [f"q{number},2026-01-{1 + number % 3:02d},0.7,0" for number in range(90)],
        [f"q{number % 3},2026-{1 + number // 27:02d}-{1 + number % 27:02d},0.7,0" for number in range(90)],
    ],
    ids=["three dates", "three questions"],
)
def test_many_rows_about_few_things_raise_no_alarm(audit, rows):
    found = audit("\n".join(["event,date,predicted_prob,outcome", *rows]), "--json").json
    assert (found["calibrated"], found["confidence"]) == ("cannot tell", "no clear tendency")
    assert (found["confidence_minus_accuracy"]["low"], found["recalibration"]["gains"]) == (None, {})


@pytest.mark.parametrize("priced", [6, 900])
def test_the_page_shows_all_that_the_terminal_does(audit, tmp_path, priced):
    truth = np.random.default_rng(0).uniform(0.1, 0.9, 900)
    text = calls(truth, truth, priced).replace("market_prob", "market_prob,<img src=x>") + "0.5,,2026-01-01\n"
    out = audit(text, "--out", tmp_path / "audit").out
    page = " ".join(inspect_page(tmp_path / "audit" / "audit.html", width=400)[0].split())
    sentences = out.split("\n\n")[0].splitlines()
    assert sentences[2:] == ["Read 900 of 901 rows. Left out: 1 without a value.", "Columns ignored: <img src=x>."]
    assert ("on 6 rows, which is too few" in sentences[1]) == (priced == 6) == ("Lead over the market" not in page)
    assert [part for part in (*sentences, *re.findall(r"\d+\.\d+%?", out)) if part not in page] == []

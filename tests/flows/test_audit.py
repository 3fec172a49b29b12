import numpy as np
import pandas as pd
import pytest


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
    assert audit(untidy, "--json").json == clean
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

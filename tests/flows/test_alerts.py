import logging
import sys

import pytest

from flows.stages.alerts import Notice, tell
from flows.workspace import Workspace
from ingest.store import schema
from ingest.transport.notifier import notifiers
from tests.support.feeds.server import Answer
from tests.support.fetching import daily, fetch, stored
from tests.support.length import only_long
from tests.support.month import HOUR, TOKEN, alert_address, messages


@pytest.fixture
def look(servers, data):
    """Tell two addresses of some notices, an hour after the last time."""
    servers.configure(data, notify=[alert_address(servers), alert_address(servers, "other") + "?format=html"])

    def told(*notices):
        servers.fixed_now += HOUR
        workspace = Workspace.at(str(data))
        for notifier in notifiers(workspace.settings):
            tell(workspace.store, notifier, notices, servers.now())

    return told


def test_an_address_that_failed_is_tried_again_and_the_other_hears_nothing_twice(servers, data, look, caplog):
    caplog.set_level(logging.DEBUG, "apprise")
    servers.fail(TOKEN, Answer(f"no {TOKEN}".encode(), 500), times=1)
    for _ in range(3):
        look(Notice("one", "One."))
    assert messages(servers) == messages(servers, "other") == ["One."]
    assert len(servers.asked(TOKEN)) == 2
    assert TOKEN not in caplog.text + stored(data, schema.ALERTS).to_csv()


def test_a_move_is_measured_from_what_was_last_told(servers, look):
    for chance in (0.5, 0.56, 0.62, 0.55, 0.62, 0.3):
        look(Notice("held", "Yours", chance))
    assert messages(servers) == ["Yours: now 62%, was 50%.", "Yours: now 30%, was 62%."]


def test_a_message_is_short_and_its_text_stays_text(servers, look):
    look(*(Notice(str(number), "<b>\x1b[2J\nCity</b>") for number in range(25)))
    (plain,), (page,) = messages(servers), messages(servers, "other")
    assert plain.splitlines()[9:] == [
        "<b> [2J City</b>",
        "And 15 more: see `emos trades`, `emos positions` and `emos status`.",
    ]
    assert "<b>" not in page


@pytest.mark.parametrize("command", ["run", "serve"])
def test_a_bad_address_or_a_missing_extra_is_refused_before_anything_is_fetched(
    servers, data, emos, command, monkeypatch
):
    servers.configure(data, notify=[alert_address(servers), f"nonsense://{TOKEN}"])
    outcome = emos("--verbose", command)
    assert outcome.refused("Address 2 of `notify`")
    assert TOKEN not in outcome.err
    monkeypatch.setitem(sys.modules, "apprise", None)
    assert emos(command).refused("[alerts]")
    assert not servers.log


def two_degrees_warmer(right):
    """A token ends in its bin's place among eleven."""
    for book in right.body:
        book["asset_id"] = f"{book['asset_id'][:-2]}{(int(book['asset_id'][-2:]) + 2) % 11:02d}"
    return right


@only_long
def test_books_that_move_with_no_new_run_bring_a_trade_and_move_a_position(servers, data):
    servers.configure(data, sources=["icon"], paper={"min_edge": 0.005}, notify=[alert_address(servers)])
    servers.state["listed"] = ["EGLC"]
    fetch(servers, data, "2026-11-15", "2026-12-09", ["EGLC"], ["polymarket"])
    servers.fixed_now -= 2 * HOUR
    daily(servers, data)
    favourite = stored(data, schema.ISSUED_BINS).query("date == date.max()").nlargest(1, "p_pooled")
    fill = favourite.assign(side="yes", time=servers.now(), shares=10.0, price=0.3, fee=0.0, repeat=0)
    Workspace.at(str(data)).store.write("Buy", lambda change: change.upsert(schema.FILLS, fill))
    for moved in (False, True):
        servers.fixed_now += HOUR
        servers.state["inbox"] = []
        if moved:
            servers.fail("/clob/books", two_degrees_warmer)
        daily(servers, data)
    (message,) = messages(servers)
    assert message.startswith(f"Your yes on London high {fill['low'].item():.0f}°C, Sat 12 Dec, polymarket: now ")
    assert "\nBuy " in message
    assert message.endswith("The record has not shown that such trades pay.")
    assert stored(data, schema.ISSUED)["decided_at"].nunique() == 1

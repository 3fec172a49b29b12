import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest

from flows.display.console import show, table

EMOS = Path(sys.executable).with_name("emos")
INTERVAL = "+0.012 [-0.004, +0.031]"


@pytest.mark.parametrize("columns", range(45, 125, 7))
def test_nothing_is_wider_than_columns_and_no_interval_is_broken(capsys, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    rows = [[f"KLAS Las Vegas {row}", "cannot tell", INTERVAL, INTERVAL, "1,234", INTERVAL] for row in "ab"]
    show(table("Leads", ["Station", "Verdict", "Lead [95% interval]", "Gain", "Events", "Drift"], rows))
    show(" ".join(f"{'x' * length} {INTERVAL}." for length in range(1, 9)))
    shown = capsys.readouterr().out
    assert max(map(len, shown.splitlines())) <= columns
    assert (shown.count(INTERVAL), shown.count("1,234"), shown.count("…")) == (14, 2, 0)


def test_no_color_leaves_no_colour_in_a_terminal():
    def in_a_terminal(**variables):
        ours, theirs = pty.openpty()
        code = "from flows.display.console import show; from rich.text import Text; show(Text('warm', 'red'))"
        environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
        subprocess.run([sys.executable, "-c", code], stdout=theirs, env=environment | {"TERM": "xterm"} | variables)
        return os.read(ours, 1000)

    assert b"\x1b[31m" in in_a_terminal()
    assert in_a_terminal(NO_COLOR="1") == b"warm\r\n"


@pytest.mark.parametrize(
    ("arguments", "option"),
    [
        ("backtest --from 2026-01-01 --to 2026-01-02 --lead 1 --lead=2", "--lead"),
        ("forecast --recipe classic --recipe equal", "--recipe"),
        ("audit x.csv --day-first --month-first", "--day-first or --month-first"),
        ("--data a --data b status", "--data"),
    ],
)
def test_an_option_that_cannot_repeat_says_so(emos, arguments, option):
    assert emos(*arguments.split()).refused(f"{option} can be given only once")


def test_options_that_repeat_still_do(emos):
    assert len(emos("stations", "--station", "EGLC", "--station", "RKSI", "--json", "--json").json) == 2


def test_help_groups_every_command_by_job_and_the_version_is_shown(emos):
    shown = emos("--help").out
    assert re.findall(r"^(\S.*):$", shown, re.MULTILINE) == [
        "Options",
        "Every day",
        "Trading",
        "Judging forecasts",
        "Data",
    ]
    assert "..." not in shown.partition("Options:")[2]
    assert re.fullmatch(r"emos \d+\.\d+\.\d+\S*\n", emos("--version").out)


@pytest.mark.parametrize(("typed", "offered"), [("emos backt", "backtest"), ("emos run --station lond", "london")])
def test_the_shell_completes_commands_and_stations(typed, offered):
    asked = {"_EMOS_COMPLETE": "complete_bash", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    assert subprocess.run([EMOS], env=os.environ | asked, capture_output=True, text=True).stdout.split() == [offered]

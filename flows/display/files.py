"""Writing a report's files, without ever replacing a file of the user's."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from emos.core.errors import InputError

_OPENING_BYTES = 4096
# How each file begins when emos has written it.
_OPENINGS = {
    "report.html": rb"<!doctype html>.*<title>emos: ",
    "audit.html": rb"<!doctype html>.*<title>emos: ",
    "report.json": rb'{\n "ladders": ',
    "audit.json": rb'{\n.*"n": \d+,\n "events": ',
    "fits.json": rb'{\n( "simulated": true,\n)? "fits": ',
    "forecasts.csv": rb"station,date,decided_at,mu_c,sigma_c,nu,",
    "predictors.csv": rb"station,truth,date,lead,",
    "bins.csv": rb"venue,station,date,low,high,unit,p_raw,",
    "trades.csv": rb"venue,station,date,low,high,unit,p_model,p_market,p_pooled,",
    "control_trades.csv": rb"venue,station,date,low,high,unit,p_model,p_market,p_pooled,",
    "stations.csv": rb"station,city,truth,venue,",
    "ladders.csv": rb"station,venue,date,lead,unit",
    "baselines.csv": rb"station,venue(,target)?(,baseline,|,simulated\n|\n)",
    "hours.csv": rb"at(,station_days,crps,|(,target)?(,simulated)?\n)",
    "recipes.csv": rb"recipe(,lead,station_days,|(,target)?(,simulated)?\n)",
}


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    """Each file is replaced whole, so a reader or a crash never meets half of one."""
    if theirs := [name for name in files if _is_someone_elses(folder / name)]:
        raise InputError(
            f"{folder} holds {', '.join(theirs)}, which emos did not write and will not replace. Nothing was "
            "written. Choose another folder with --out, or move that file."
        )
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        draft = folder / f".{name}.{os.getpid()}"
        try:
            draft.write_text(text, encoding="utf-8", newline="")
            draft.replace(folder / name)
        finally:
            draft.unlink(missing_ok=True)


def _is_someone_elses(path: Path) -> bool:
    if not path.exists():
        return False
    with path.open("rb") as file:
        opening = file.read(_OPENING_BYTES)
    return bool(opening.strip()) and not re.match(_OPENINGS[path.name], opening, re.DOTALL)

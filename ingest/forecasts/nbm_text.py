"""Reading the NBM's two texts, IEM's archive and NOAA's bulletin. A damaged one is refused whole."""

import csv
import datetime as dt
import io
import re
from collections.abc import Collection, Iterator
from itertools import chain, pairwise

import pandas as pd

from emos.core.records import INSTANT
from ingest.transport.answers import ContractError

_COLUMNS = ["station", "runtime", "ftime", "txn", "xnd", "tmp"]
_DEGREES = _COLUMNS[3:]
_HEADER = re.compile(r"\s*(\w+)\s+NBM .*GUIDANCE\s+(\d\d?)/(\d\d?)/(20\d\d)\s+(\d\d)00 UTC")
_ROWS = {"TXN": "txn", "N/X": "txn", "X/N": "txn", "TXNMN": "txn", "XND": "xnd", "TXNSD": "xnd", "TMP": "tmp"}
_CELL_WIDTH = 3
_CELL = re.compile(r" *-?\d+")
_HOURS = re.compile(r"\d{1,3}(?=(?:\d{3})*(?!\d))")
_LONGEST_LEAD = dt.timedelta(days=12)
# IEM writes a column that holds only midnights as plain dates.
_TIME = r"20\d\d-\d\d-\d\d( \d\d:00:00)?"
_WHOLE_DEGREES = r"(-?\d{1,3}(\.0)?)?"


def parse_archive(body: bytes) -> pd.DataFrame:
    """A column that is empty throughout is left out of the answer, so they are read by name."""
    text = body.decode("ascii", "replace")
    try:
        header, *lines = [line for line in csv.reader(io.StringIO(text), quoting=csv.QUOTE_NONE) if line] or [[]]
    except csv.Error as error:
        raise ContractError(str(error)) from None
    if not {"station", "runtime", "ftime"} <= set(header) or len(set(header)) < len(header):
        raise ContractError(f"no single columns station, runtime and ftime in {text[:80]!r}")
    if any(len(line) != len(header) for line in lines) or (lines and not text.endswith("\n")):
        raise ContractError("a row is cut short, or runs into another")
    rows = pd.DataFrame(lines, columns=header, dtype=str).reindex(columns=_COLUMNS, fill_value="").astype(str)
    for name, pattern in ({"runtime": _TIME, "ftime": _TIME} | dict.fromkeys(_DEGREES, _WHOLE_DEGREES)).items():
        if len(odd := rows.loc[~rows[name].str.fullmatch(pattern), name]):
            raise ContractError(f"{name} is {odd.iloc[0]!r}")
    for name in ("runtime", "ftime"):
        rows[name] = pd.to_datetime(rows[name], format="ISO8601", utc=True, errors="coerce").astype(INSTANT)
    if not (rows["ftime"] - rows["runtime"]).between(dt.timedelta(0), _LONGEST_LEAD).all():
        raise ContractError("a time is impossible, or too far from its run")
    return rows.assign(**{name: pd.to_numeric(rows[name]).astype(float) for name in _DEGREES})


def parse_bulletin(body: bytes, codes: Collection[str]) -> pd.DataFrame:
    rows = [row for icao, run, block in _blocks(body, codes) for row in _rows(icao, run, block)]
    table = pd.DataFrame(rows, columns=_COLUMNS)
    return table.astype({"runtime": INSTANT, "ftime": INSTANT} | dict.fromkeys(_DEGREES, "float64"))


def _blocks(body: bytes, codes: Collection[str]) -> Iterator[tuple[str, dt.datetime, dict[str, str]]]:
    """Each wanted station's run, and its lines by their label."""
    lines = io.TextIOWrapper(io.BytesIO(body), "ascii", "replace", newline="\n")
    header, block = None, dict[str, str]()
    for line in chain(lines, [""]):
        if "GUIDANCE" in line or not line.strip():
            if header:
                yield header[1], _run_of(header), block
            header, block = _HEADER.match(line), {}
            header = header if header and header[1] in codes else None
        elif header and (label := _ROWS.get(word := line.split()[0], word)) in ("FHR", *_DEGREES):
            if label in block:
                raise ContractError(f"{header[1]} has two rows {word}")
            block[label] = line.rstrip().replace(word, " " * len(word), 1)


def _run_of(header: re.Match[str]) -> dt.datetime:
    month, day, year, hour = map(int, header.groups()[1:])
    try:
        return dt.datetime(year, month, day, hour, tzinfo=dt.UTC)
    except ValueError as error:
        raise ContractError(f"the run of {header[1]}: {error}") from None


def _rows(icao: str, run: dt.datetime, block: dict[str, str]) -> Iterator[tuple[object, ...]]:
    columns = {hours.end(): int(hours[0]) for hours in _HOURS.finditer(block.get("FHR", ""))}
    if any(later <= earlier for earlier, later in pairwise(columns.values())):
        raise ContractError(f"the hours of {icao} are out of order")
    extremes, spreads, temperatures = (_cells(icao, block.get(name, ""), columns) for name in _DEGREES)
    for end in sorted({*extremes, *temperatures}):
        time = run + dt.timedelta(hours=columns[end])
        if end in extremes and time.hour % 12:
            raise ContractError(f"{icao} has an extreme under {time:%H}z")
        yield icao, run, time, extremes.get(end), spreads.get(end), temperatures.get(end)


def _cells(icao: str, line: str, ends: Collection[int]) -> dict[int, int]:
    """Cells can touch or be blank, so they are cut where the FHR row's end. Whole cells of climatology may follow."""
    line = line.rstrip("| ")
    last = max(ends, default=0)
    cells = {end: line.ljust(last)[max(0, end - _CELL_WIDTH) : end] for end in ends}
    between = "".join(line[start : max(start, end - _CELL_WIDTH)] for start, end in pairwise((0, *ends)))
    filled = {end: cell for end, cell in cells.items() if cell.strip()}
    if between.strip("| ") or len(line[last:]) % _CELL_WIDTH or not all(map(_CELL.fullmatch, filled.values())):
        raise ContractError(f"a row of {icao} is out of line with its hours")
    return {end: int(cell) for end, cell in filled.items()}

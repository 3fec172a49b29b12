"""ECMWF's mirrors and NOAA's buckets: indexes, and files that are served by single byte ranges."""

import datetime as dt
import json
import re
from itertools import accumulate

from tests.support.feeds import messages
from tests.support.feeds.server import Answer, feed

_ECMWF = re.compile(r"(\d{8})/(\d\d)z/([a-z-]+)/0p25/(\w+)/\1(?:\2)0000-([1-9]\d*|0)h-\4-(\w\w)\.(index|grib2)")
_GFS = re.compile(r"gfs\.(\d{8})/(\d\d)/atmos/(gfs)\.t\2z\.pgrb2\.0p25\.f(\d{3})(\.idx)?")
_GEFS = re.compile(r"gefs\.(\d{8})/(\d\d)/atmos/pgrb2sp25/(gec00|gep\d\d)\.t\2z\.pgrb2s\.0p25\.f(\d{3})(\.idx)?")
_CYCLE_50R1 = dt.datetime(2026, 5, 12, 6, tzinfo=dt.UTC)
_NO_SUCH_KEY = Answer(b"<Error><Code>NoSuchKey</Code></Error>", 404)


def _init(date, hour):
    return dt.datetime.strptime(f"{date}{hour}Z", "%Y%m%d%H%z")


def _ecmwf_members(model, stream, kind, init):
    """None stands for a deterministic message."""
    early_cycle = model == "ifs" and init.hour % 12 and init < _CYCLE_50R1
    return {
        ("ifs", "scda" if early_cycle else "oper", "fc"): [None],
        ("ifs", "enfo", "ef"): list(range(init >= _CYCLE_50R1, 51)),
        ("aifs-single", "oper", "fc"): [None],
        ("aifs-ens", "enfo", "cf"): [0],
        ("aifs-ens", "enfo", "pf"): list(range(1, 51)),
    }.get((model, stream, kind))


@feed("ecmwf-a", "ecmwf-b")
def ecmwf(servers, request):
    if not (found := _ECMWF.fullmatch(request.path)):
        return _NO_SUCH_KEY
    date, hour, model, stream, step, kind, ending = found.groups()
    init, step = _init(date, hour), int(step)
    members = _ecmwf_members(model, stream, kind, init)
    if not members or step % (3 if model == "ifs" else 6) or servers.now() < init + dt.timedelta(hours=6):
        return _NO_SUCH_KEY
    members = [member for member in members if (model, member) not in servers.state.get("missing_members", ())]
    fields = [(name, member) for member in members for name in ("2d", "2t")] + [("lsm", None)] * (kind == "fc")
    file = _File(servers, "ecmwf", model, init, step, fields)
    if ending == "grib2":
        return file.serve(request)
    common = {"domain": "g", "date": date, "time": f"{hour}00", "expver": "0001", "class": "od", "stream": stream}
    lines = [
        json.dumps(
            common
            | {"type": "pf" if member else "fc" if member is None else "cf", "step": str(step), "levtype": "sfc"}
            | ({"number": str(member)} if member else {})
            | {"param": name, "_offset": offset, "_length": length}
        )
        for (name, member), offset, length in zip(fields, file.indexed_offsets, file.lengths, strict=False)
    ]
    # A real ensemble's index lists some 170 fields for each member.
    padding = [line for line in lines if '"2d"' in line] * 168 * servers.state.get("rough", False)
    return Answer("\n".join(padding + lines).encode() + b"\n")


@feed("gfs", "gefs")
def noaa(servers, request):
    if not (found := (_GFS if request.feed == "gfs" else _GEFS).fullmatch(request.path)):
        return _NO_SUCH_KEY
    date, hour, name, step, is_index = found.groups()
    init, step, member = _init(date, hour), int(step), None if name == "gfs" else int(name[3:])
    missing = (request.feed, member) in servers.state.get("missing_members", ())
    if missing or servers.now() < init + dt.timedelta(hours=5) or (member is not None and (step % 3 or member > 30)):
        return _NO_SUCH_KEY
    names = ["2d", "2t", "2d", "lsm"] if member is None else ["2d", "2t", "2d"]
    file = _File(servers, "noaa", request.feed, init, step, [(one, member) for one in names])
    if not is_index:
        return file.serve(request)
    labels = ["TMP:2 mb", "TMP:2 m above ground", "APTMP:2 m above ground", "LAND:surface"]
    ensemble = "" if member is None else f"ENS=+{member}" if member else "ENS=low-res ctl"
    lines = [
        f"{number + 1}:{file.indexed_offsets[number]}:d={date}{hour}:{labels[number]}:{step} hour fcst:{ensemble}\n"
        for number in range(len(names))
    ]
    return Answer("".join(lines).encode())


class _File:
    def __init__(self, servers, centre, model, init, step, fields):
        rough = servers.state.get("rough", False)
        self._message = lambda name, member: messages.message(centre, model, name, init, step, member, rough)
        self._fields = fields
        self.lengths = [len(messages.template(centre, name, init, step, member, rough)[0]) for name, member in fields]
        self._offsets = [0, *accumulate(self.lengths)]
        self.indexed_offsets = [offset + servers.state.get("stale_index_bytes", 0) for offset in self._offsets]

    def serve(self, request):
        size = self._offsets[-1]
        if request.headers.get("Range") is None:
            return Answer(b"", 200, {"Content-Length": size, "Accept-Ranges": "bytes"}, cut_off=True)
        found = re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers["Range"])
        if not found or int(found[1]) >= size:
            return Answer(b"InvalidRange", 416)
        start, end = int(found[1]), min(int(found[2] or size), size - 1) + 1
        parts = [
            self._message(*field)[max(0, start - offset) : end - offset]
            for field, offset, length in zip(self._fields, self._offsets, self.lengths, strict=False)
            if offset < end and offset + length > start
        ]
        return Answer(b"".join(parts), 206, {"Content-Range": f"bytes {start}-{end - 1}/{size}"})

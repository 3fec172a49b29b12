"""Whom a report must credit, going by what was fetched."""

import datetime as dt

from ingest.store import Snapshot, schema


def credits(snapshot: Snapshot, now: dt.datetime) -> list[str]:
    fetched = snapshot.read(schema.FETCHED, ["source", "route"], reduce=lambda rows: rows.drop_duplicates())
    used = " ".join(f"{source}: {route};" for source, route in fetched.itertuples(index=False))
    texts = {
        ("ifs",): (
            f"Based on data © {now.year} European Centre for Medium-Range Weather Forecasts (ECMWF), www.ecmwf.int, "
            "CC BY 4.0, modified by interpolation to stations and statistical correction. ECMWF does not accept any "
            "liability whatsoever for any error or omission in the data, their availability, or for any loss or "
            "damage arising from their use."
        ),
        (
            "gfs",
            "gefs",
            "hrrr",
            "rrfs",
            "nbm",
            "metar",
            "cli:",
        ): "Forecasts and reports from NOAA's National Weather Service.",
        ("dynamical.org",): "Station series from dynamical.org, CC BY 4.0.",
        ("Open-Meteo",): "Weather data by Open-Meteo.com, CC BY 4.0, from the national services that run each model.",
        ("ukmo", "ukv"): "UK Met Office data, CC BY-SA 4.0.",
        ("IEM",): "Archived reports from the Iowa Environmental Mesonet of Iowa State University.",
        ("hko:",): "Daily highs and lows from the Hong Kong Observatory's Daily Extract, www.hko.gov.hk.",
        ("polymarket",): "Prices and results from Polymarket.",
        ("kalshi",): "Prices and results from Kalshi.",
    }
    found = [text for names, text in texts.items() if any(name in used for name in names)]
    return found + ["Imported data keeps the terms and credit of whoever supplied it."] * bool(
        snapshot.count(schema.MEMBERS)
    )

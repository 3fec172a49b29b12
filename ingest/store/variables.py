"""The arrays in a source's group, with their CF attributes. A new weather variable is one entry here."""

from dataclasses import dataclass, field

import numpy as np

AXES = ("station", "init_time", "step", "member")
TEMPERATURE = "temperature_2m"
CF_TIME = {"units": "microseconds since 1970-01-01", "calendar": "proleptic_gregorian"}
# NaT, as an integer.
NEVER = int(np.iinfo("int64").min)


@dataclass(frozen=True)
class Variable:
    """`missing` is what the array holds where nothing is stored."""

    axes: tuple[str, ...]
    dtype: str
    missing: float | str
    attributes: dict[str, str] = field(default_factory=dict)


def _weather(standard_name: str, units: str, axes: tuple[str, ...] = AXES[:3]) -> Variable:
    return Variable(axes, "float32", np.nan, {"standard_name": standard_name, "units": units})


WEATHER = {
    TEMPERATURE: _weather("air_temperature", "degree_Celsius", AXES),
    "cloud_cover": _weather("cloud_area_fraction", "%"),
    "shortwave_radiation": _weather("surface_downwelling_shortwave_flux_in_air", "W m-2"),
    "wind_speed_10m": _weather("wind_speed", "m s-1"),
    "dew_point_2m": _weather("dew_point_temperature", "degree_Celsius"),
    "precipitation": _weather("lwe_precipitation_rate", "mm h-1"),
}
COORDINATES = {
    "station": Variable(("station",), "str", "", {"long_name": "ICAO code"}),
    "init_time": Variable(("init_time",), "int64", NEVER, {"standard_name": "forecast_reference_time"} | CF_TIME),
    # `dtype` has xarray decode the hours as durations.
    "step": Variable(
        ("step",), "int64", -1, {"standard_name": "forecast_period", "units": "hours", "dtype": "timedelta64[ns]"}
    ),
    "member": Variable(("member",), "int64", -1, {"standard_name": "realization"}),
}
OF_EACH_RUN = {
    "available_at": Variable(AXES[:2], "int64", NEVER, {"long_name": "when the run became public"} | CF_TIME),
    "route": Variable(AXES[:2], "int16", -1, {"long_name": "position in the group's list of routes"}),
    "step_hours": Variable(AXES[:2], "int16", 0, {"long_name": "hours between the run's samples"}),
}
VARIABLES = COORDINATES | OF_EACH_RUN | WEATHER


def microseconds(moment: np.datetime64) -> int:
    """As `CF_TIME` counts them."""
    return int(moment.astype("datetime64[us]").astype("int64"))

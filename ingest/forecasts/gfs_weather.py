"""GFS's cloud, radiation, wind, humidity and rain at dynamical.org, as the variables that the store keeps."""

from collections.abc import Mapping

import numpy as np

from emos.core.arrays import Array

_CLOUD = "total_cloud_cover_atmosphere"
_RADIATION = "downward_short_wave_radiation_flux_surface"
_EASTWARD, _NORTHWARD = "wind_u_10m", "wind_v_10m"
_HUMIDITY = "relative_humidity_2m"
_RAIN_MM_PER_SECOND = "precipitation_surface"
VARIABLES = (_CLOUD, _RADIATION, _EASTWARD, _NORTHWARD, _HUMIDITY, _RAIN_MM_PER_SECOND)

_WINDOW_HOURS = 6
_MAGNUS_SLOPE, _MAGNUS_C = 17.625, 243.04


def as_stored(series: Mapping[str, Array], celsius: Array) -> dict[str, Array]:
    """Each array is hourly from the run's start."""
    return {
        "cloud_cover": _hourly_means(series[_CLOUD]).clip(0, 100),
        "shortwave_radiation": _hourly_means(series[_RADIATION]).clip(min=0),
        "wind_speed_10m": np.hypot(series[_EASTWARD], series[_NORTHWARD]),
        "dew_point_2m": _dew_point_c(celsius, series[_HUMIDITY]),
        "precipitation": series[_RAIN_MM_PER_SECOND] * 3600,
    }


def _hourly_means(window_means: Array) -> Array:
    """NOAA gives the mean since a window began, and begins a new one every six hours."""
    hours_into_window = (np.arange(len(window_means)) - 1) % _WINDOW_HOURS + 1
    totals = window_means * hours_into_window
    return np.where(hours_into_window == 1, totals, np.diff(totals, prepend=np.nan))


def _dew_point_c(celsius: Array, humidity_percent: Array) -> Array:
    """The Magnus formula."""
    gamma = np.log(humidity_percent.clip(1, 100) / 100) + _MAGNUS_SLOPE * celsius / (_MAGNUS_C + celsius)
    return np.asarray(_MAGNUS_C * gamma / (_MAGNUS_SLOPE - gamma))

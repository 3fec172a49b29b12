"""Local servers that speak each feed's protocol over HTTP, strictly, about a simulated world."""

from tests.support.feeds import dynamical, grib_hosts, markets, observations, open_meteo, united_states
from tests.support.feeds.server import Servers

__all__ = ["Servers", "dynamical", "grib_hosts", "markets", "observations", "open_meteo", "united_states"]

"""Local servers that speak each feed's protocol over HTTP, strictly, about a simulated world."""

from tests.support.feeds import grib_hosts, markets, observations, point_feeds, united_states
from tests.support.feeds.server import Servers

__all__ = ["Servers", "grib_hosts", "markets", "observations", "point_feeds", "united_states"]

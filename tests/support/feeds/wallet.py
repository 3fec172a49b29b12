"""Polymarket's `/v2/trades`, as its SDK describes it, and Gamma's events by slug."""

import datetime as dt

from tests.support.feeds.server import Answer, Servers

_RECENT = dt.timedelta(days=30)


class WalletServers(Servers):
    """`trades` are the rows of every wallet, each with a `maker` mark that is never sent."""

    def __init__(self, now, page=1000):
        super().__init__(now)
        self.trades, self.events, self.page = [], {}, page

    def answer(self, request):
        self.log.append(request)
        if request.feed == "gamma" and request.path.startswith("events/slug/"):
            event = self.events.get(request.path.removeprefix("events/slug/"))
            return Answer(event) if event else Answer({"type": "not found error", "error": "slug not found"}, 404)
        if (request.feed, request.path) != ("data-api", "v2/trades"):
            return Answer({"error": "gone"}, 410)
        if (limit := int(request.one("limit", "100"))) > 1000:
            return Answer({"error": "limit is at most 1000"}, 400)
        # The SDK sends a start of 1 for the full history. How far back the default goes is not published.
        start = int(request.one("start", (self.now() - _RECENT).timestamp()))
        rows = [
            {name: value for name, value in trade.items() if name != "maker"}
            for trade in sorted(self.trades, key=lambda trade: -trade["timestamp"])
            if trade["proxy_wallet"] == request.one("user").lower() and trade["timestamp"] >= start
            if not trade["maker"] or request.one("taker_only") == "false"
        ]
        first = int(request.one("cursor", "0"))
        end = first + min(limit, self.page)
        more = end < len(rows)
        return Answer(
            {"data": rows[first:end], "pagination": {"has_more": more, "next_cursor": str(end) if more else None}}
        )

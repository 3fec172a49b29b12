"""How long a busy host is waited for. All the requests to it wait together, and share one allowance."""

import threading
import time

# Where the host does not say how long, in units of `retry_wait_seconds`: about four minutes by default.
_PAUSES = (1, 2, 4, 8, 16, *[30] * 7)
# So that a long fetch outlasts many short spells, while a host that never answers is given up.
_EARNED_BY_AN_ANSWER_SECONDS = 2
_SECONDS_BETWEEN_NOTICES = 30


class Patience:
    def __init__(self, allowed_seconds: float, unit_seconds: float) -> None:
        self.left_seconds = allowed_seconds
        self._allowed_seconds, self._unit_seconds = allowed_seconds, unit_seconds
        self._pauses = iter(_PAUSES)
        self._busy_until = self._quiet_until = 0.0
        self._lock = threading.Lock()

    def wait(self) -> None:
        while (seconds := self._busy_until - time.monotonic()) > 0:
            time.sleep(seconds)

    def answered(self) -> None:
        with self._lock:
            self._pauses = iter(_PAUSES)
            self.left_seconds = min(self._allowed_seconds, self.left_seconds + _EARNED_BY_AN_ANSWER_SECONDS)

    def extend(self, asked_at: float, retry_after_seconds: float) -> bool:
        """Hold every request back after a busy answer. False when that would take too long."""
        with self._lock:
            seconds = retry_after_seconds
            # A request that was already under way when the last pause began tells nothing new.
            if not seconds and asked_at >= self._busy_until:
                if (pause := next(self._pauses, None)) is None:
                    return False
                seconds = pause * self._unit_seconds
            until = max(self._busy_until, time.monotonic() + seconds)
            spent_seconds = until - max(asked_at, self._busy_until)
            if spent_seconds > self.left_seconds:
                return False
            self.left_seconds -= spent_seconds
            self._busy_until = until
            return True

    def notice_is_due(self) -> bool:
        with self._lock:
            if due := time.monotonic() >= self._quiet_until:
                self._quiet_until = time.monotonic() + _SECONDS_BETWEEN_NOTICES
            return due

"""Sending a message by Apprise. Its addresses hold passwords, so each is only ever named by its number."""

import logging

from emos.core.errors import EmosError, InputError
from ingest.settings import Settings

log = logging.getLogger(__name__)


class Notifier:
    """One address of `notify`, counted from 1."""

    def __init__(self, number: int, address: str) -> None:
        try:
            import apprise
        except ImportError:
            raise EmosError("`notify` needs the optional extra: install emos with [alerts].") from None
        # Its messages quote addresses and answers, and Prefect would print them.
        logging.getLogger("apprise").disabled = True
        self.number, self._service = number, apprise.Apprise()
        if not self._service.add(address) or len(self._service) != 1:
            raise InputError(
                f"Address {number} of `notify` is not one that Apprise knows, such as ntfy://TOPIC or "
                "tgram://TOKEN/CHAT. It is not shown, since it may hold a password."
            )

    def send(self, title: str, text: str) -> bool:
        """Told that it is text, Apprise escapes it for a service that takes HTML or Markdown."""
        try:
            return bool(self._service.notify(text, title, body_format="text"))
        except Exception as error:  # Whatever it says may quote the address.
            log.debug(f"Apprise raised {type(error).__name__}.")
            return False


def notifiers(settings: Settings) -> list[Notifier]:
    return [Notifier(number, address.get_secret_value()) for number, address in enumerate(settings.notify, 1)]

"""Where people and programs reach this deployment."""

from dataclasses import dataclass

from sentinel_gate.config.settings import Settings

CONFIRMATION_PAGE = "/confirm"
CONNECT_PAGE = "/connect"


@dataclass(frozen=True)
class Urls:
    base: str
    console_enabled: bool

    @classmethod
    def of(cls, settings: Settings, listening_on: str) -> "Urls":
        return cls((settings.public_url or listening_on).rstrip("/"), settings.console.enabled)

    def approval(self, id: str) -> str:
        """For programs."""
        return f"{self.base}/v1/approvals/{id}"

    def approval_page(self, id: str) -> str:
        """For people."""
        return f"{self.base}/approvals/?id={id}" if self.console_enabled else self.approval(id)

    def confirmation_page(self, code: str) -> str:
        """For an end user. The code stands in the fragment, which a browser sends to no server, and so to no log."""
        return f"{self.base}{CONFIRMATION_PAGE}#{code}"

    def connect_page(self, code: str) -> str:
        """For an end user, to connect their account at an upstream."""
        return f"{self.base}{CONNECT_PAGE}?code={code}"

    def connect_callback(self, issuer: str) -> str:
        """Each authorization server has a redirect URI of its own, so that one cannot answer for another."""
        return f"{self.base}{CONNECT_PAGE}/callback/{issuer}"

    @property
    def client_metadata(self) -> str:
        return f"{self.base}{CONNECT_PAGE}/client.json"

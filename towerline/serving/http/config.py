"""How a server runs, and the limits that it keeps."""

import ipaddress
from dataclasses import dataclass, field

from towerline.errors import InputError

TOKEN_VARIABLE = "TOWERLINE_TOKEN"
MIN_TOKEN_LENGTH = 16
MAX_BODY_BYTES = 1 << 20
MAX_BATCH = 256
MAX_EVENTS = 1_000


@dataclass(frozen=True)
class ServerConfig:
    host: str = "127.0.0.1"
    port: int = 8080
    token: str | None = field(default=None, repr=False)
    poll_seconds: float = 1.0
    max_waiting: int = 512
    """How many requests may queue for the graph before the next one gets a 503."""

    def __post_init__(self) -> None:
        if not self.token and not is_loopback(self.host):
            raise InputError(
                f"--host {self.host!r} can be reached from other machines, so it needs a token: set {TOKEN_VARIABLE} "
                f"to a secret of at least {MIN_TOKEN_LENGTH} characters"
            )
        if self.token and len(self.token) < MIN_TOKEN_LENGTH:
            raise InputError(f"{TOKEN_VARIABLE} is too short: use at least {MIN_TOKEN_LENGTH} characters")


def is_loopback(host: str) -> bool:
    """Whether a name or address means this machine. No name but `localhost` is looked up or trusted."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"

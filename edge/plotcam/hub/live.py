"""What only a running hub knows. `service` owns it, and shares it with the collector and pages."""

import threading
from dataclasses import dataclass, field
from typing import NamedTuple


class LinkState(NamedTuple):
    broker: str | None = None
    is_up: bool = False
    trouble: str | None = None


NO_LINK = LinkState()


@dataclass
class LiveState:
    link: LinkState = NO_LINK
    # Set once the broker has accepted the hub's subscription.
    subscribed: threading.Event = field(default_factory=threading.Event)

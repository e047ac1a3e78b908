"""The kinds of event."""

from typing import Literal, get_args

Event = Literal[
    "view",
    "click",
    "like",
    "bookmark",
    "follow",
    "comment",
    "share",
    "complete",
    "purchase",
    "rating",
    "dismiss",
    "impression",
]
# Models index kinds by their place here, so a new kind goes at the end.
EVENTS: tuple[Event, ...] = get_args(Event)
IMPRESSION, DISMISS, RATING, CLICK, VIEW = map(EVENTS.index, ("impression", "dismiss", "rating", "click", "view"))

"""How a route answers a form: with `done`, or by raising PlotcamError.

static/forms.js sends each `<form method="post">` once, and shows a refusal beside it with all that
was typed still in place. A route never answers a form with a page, which a reload would send again.
"""

import re
import secrets
from collections import OrderedDict
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from starlette.datastructures import URL
from starlette.responses import RedirectResponse

from plotcam.hub.web.current import current_request

Tone = Literal["good", "warn"]

_MAX_OUTCOMES = 200
_OUR_PATH = re.compile(r"/(?![/\\])[!-~]*")  # browsers read //host and /\host as other sites


class Outcome(NamedTuple):
    section: str  # the id of the part of the page that shows it
    message: str
    tone: Tone


class Outcomes:
    """What recent forms came to. A URL holds only a token, so no link can put words on a page."""

    def __init__(self) -> None:
        self._by_token: OrderedDict[str, Outcome] = OrderedDict()

    def keep(self, outcome: Outcome) -> str:
        token = secrets.token_urlsafe(6)
        self._by_token[token] = outcome
        if len(self._by_token) > _MAX_OUTCOMES:
            self._by_token.popitem(last=False)
        return token

    def take(self, token: str) -> Outcome | None:
        """Only once, so that a reload does not seem to have saved something again."""
        return self._by_token.pop(token, None)


def done(url: str, message: str = "", tone: Tone = "good") -> RedirectResponse:
    """Go on to `url`. The message appears at the top, or for `url#name` at `outcome("name")`."""
    if message:
        outcomes: Outcomes = current_request.get().app.state.outcomes
        token = outcomes.keep(Outcome(urlsplit(url).fragment, message, tone))
        url = str(URL(url).include_query_params(done=token))
    return RedirectResponse(url, 303)


def our_page(url: str) -> str:
    """A form may say where to go next, but not lead off this hub."""
    return url if _OUR_PATH.fullmatch(url) else "/"


def last_outcome() -> Outcome | None:
    """Of the form that led to this page."""
    request = current_request.get()
    if not hasattr(request.state, "outcome"):  # each section of the page asks
        outcomes: Outcomes = request.app.state.outcomes
        request.state.outcome = outcomes.take(request.query_params.get("done", ""))
    outcome: Outcome | None = request.state.outcome
    return outcome

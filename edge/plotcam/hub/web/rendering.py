"""Turning a template into a response, and figures into words."""

from datetime import date, datetime, timedelta
from urllib.parse import urlencode

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

from plotcam.core.advice import explained
from plotcam.core.wording import counted, some_of
from plotcam.hub.db.store import Store
from plotcam.hub.trial.location import site_of
from plotcam.hub.web.charts import short_date
from plotcam.hub.web.colours import wilt_class
from plotcam.hub.web.current import current_request
from plotcam.hub.web.forms import last_outcome

UNKNOWN = "\N{EN DASH}"


def render(
    template: str, store: Store | None = None, *, status: int = 200, **context: object
) -> HTMLResponse:
    """Without `store` the page tells nothing about the field, as suits a stranger."""
    if store and (trouble := store.trouble):
        context.setdefault("trouble", sentence(trouble))
    page = render_text(template, store, **context)
    # Never stored, or Back would show old figures, and show them after signing out.
    return HTMLResponse(page, status, {"cache-control": "no-store"})


def render_text(template: str, store: Store | None, **context: object) -> str:
    site, now = (site_of(store), store.now()) if store else (None, None)
    return _TEMPLATES.get_template(f"{template}.html").render(context, site=site, now=now)


def compile_templates() -> None:
    for name in _TEMPLATES.list_templates():
        _TEMPLATES.get_template(name)


def link(path: str, **query: object) -> str:
    given = {name: value for name, value in query.items() if value is not None}
    return f"{path}?{urlencode(given, doseq=True)}" if given else path


def number(value: float | None, decimals: int = 1, sign: str = "", unit: str = "") -> str:
    if value is None:
        return UNKNOWN
    return f"{value:{sign}z,.{decimals}f}".replace("-", "\N{MINUS SIGN}") + unit


def percent(share: float | None) -> str:
    return number(share and 100 * share, 0, unit=" %")


def long_date(day: date) -> str:
    return f"{day:%a} {short_date(day)} {day.year}"


@pass_context
def clock(page: Context, at: datetime | None) -> str:
    return UNKNOWN if at is None else f"{at.astimezone(page['site'].zone):%H:%M}"


@pass_context
def moment(page: Context, at: datetime | None) -> str:
    """A local time, with its year unless that is this one."""
    if at is None:
        return UNKNOWN
    return f"{_day(page, at)}, {clock(page, at)}"


@pass_context
def period(page: Context, start: datetime, end: datetime | None) -> str:
    """Whole days are written as days, the last of them included."""
    ends = [start, end] if end else [start]
    if any(clock(page, at) != "00:00" for at in ends):
        return " to ".join(moment(page, at) for at in ends)
    last = end - timedelta(seconds=1) if end else start
    return " to ".join(dict.fromkeys([_day(page, start), _day(page, last)]))


def _day(page: Context, at: datetime) -> str:
    local = at.astimezone(page["site"].zone)
    return short_date(local) + ("" if local.year == page["now"].year else f" {local.year}")


def words(code: str) -> str:
    return code.replace("_", " ")


def sentence(text: str) -> str:
    """Messages are written to follow `plotcam: `; on a page they stand alone."""
    first_word = text.partition(" ")[0]
    opening = text[:1].upper() if first_word.isalpha() else text[:1]
    return opening + text[1:] + ("" if text.endswith(".") else ".")


def _has_password() -> bool:
    return current_request.get().app.state.sessions is not None


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals.update(
    has_password=_has_password, last_outcome=last_outcome, link=link, section=None
)
_TEMPLATES.filters.update(
    clock=clock,
    counted=counted,
    explained=explained,
    long_date=long_date,
    moment=moment,
    number=number,
    percent=percent,
    period=period,
    sentence=sentence,
    some_of=some_of,
    short_date=short_date,
    wilt_class=wilt_class,
    words=words,
)

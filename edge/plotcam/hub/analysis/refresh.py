"""The one rule of freshness.

A write marks the days and rankings that it outdates, and remakes nothing. Whatever leaves the hub
as a result, through a command, an export or the API's rankings, first waits until they are remade.
Pages do not wait: they show what was last made, and a running hub renews that in the background.
A ranking that a correction has made wrong is never shown, even on a page.
IDC photos follow the same rule: they are rated again when the model or their white balance changes.
"""

import math
from collections.abc import Callable

from plotcam.hub.analysis.days import DayMaker
from plotcam.hub.analysis.storms import find_storms
from plotcam.hub.db.days import change_site, replace_days, stale_days
from plotcam.hub.db.idc_photos import has_rated_photos
from plotcam.hub.db.rankings import keep_fit, kept_fit, revision
from plotcam.hub.db.seasons import season_views
from plotcam.hub.db.store import Store
from plotcam.hub.db.storms import stale_storm_days
from plotcam.hub.trial.location import observe_site, read_written_times, site_of
from plotcam.hub.trial.seasons import settle_seasons

PAGE_PATIENCE_S = 2  # how long a page may spend on rating photos again

_DAYS_PER_COMMIT = 200
_STORM_DAYS_PER_COMMIT = 10


def refresh_days(store: Store) -> None:
    """Bring every day up to date."""
    while refresh_some_days(store):
        pass


def refresh_some_days(store: Store) -> bool:
    """Do one short commit's worth. Return whether there was anything to do."""
    settle_seasons(store)
    are_sites_current = all(observe_site(view) == site_of(view) for view in season_views(store))
    if are_sites_current and not stale_days(store, 1) and not stale_storm_days(store, 1):
        return False
    with store.writing():
        for view in season_views(store):
            if (site := observe_site(view)) != site_of(view):
                change_site(view, site)
                read_written_times(store)
        # A day's traits wait until its storms are known.
        find_storms(store, stale_storm_days(store, _STORM_DAYS_PER_COMMIT))
        if stale_storm_days(store, 1) or (are_sites_current and not stale_days(store, 1)):
            return True
        stale, maker = stale_days(store, _DAYS_PER_COMMIT), DayMaker(store)
        local_days = {(plot, day) for plot, utc_day in stale for day in maker.local_days(utc_day)}
        replace_days(store, {key: list(maker.make(*key)) for key in sorted(local_days)}, stale)
    return True


def refresh_photo_ratings(store: Store, within_s: float = math.inf) -> int:
    """Rate again the IDC photos that need it, and return how many there was no time for."""
    if not has_rated_photos(store):
        return 0
    from plotcam.hub.analysis.photo_ratings import rate_again  # loads OpenCV, which is slow

    return rate_again(store, within_s)


def fresh_fit(store: Store, query: str, fit: Callable[[], str], *, for_page: bool = False) -> str:
    """A ranking that is as fresh as the rule asks."""
    if for_page and (body := kept_fit(store, query)):
        return body
    refresh_days(store)
    return current_fit(store, query, fit)


def current_fit(store: Store, query: str, fit: Callable[[], str]) -> str:
    """The ranking of the days as they stand: the one kept under `query`, or a new `fit`."""
    current = revision(store)
    if not (body := kept_fit(store, query, current)):
        keep_fit(store, query, current, body := fit())
    return body

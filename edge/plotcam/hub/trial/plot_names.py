"""The names that a plot goes by in other people's files, and which plot such a name means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping

from plotcam.core.errors import PlotcamError
from plotcam.core.wording import some_of
from plotcam.hub.db.plots import Plot

# What may tell apart plots that share a number, the widest first.
GROUPS = ("site", "trial", "rep", "block", "treatment", "subplot")
# A plot that is in another of these is another plot. In the rest, it may have been corrected.
PLACES = GROUPS[:2]

_REFUSED_BY_FIELD_BOOK = re.compile(r"[/\\]")
_ZERO_DECIMAL = re.compile(r"^([0-9]+)[.,]0$")


class PlotFinder:
    """Finds a plot by its id or number, or failing those, by its id in Field Book or BrAPI."""

    def __init__(self, plots: Iterable[Plot]) -> None:
        self._by_name: dict[str, list[Plot]] = defaultdict(list)
        self._by_foreign_id: dict[str, list[Plot]] = defaultdict(list)
        plots = list(plots)
        for plot, in_field_book in zip(plots, field_book_ids(plots), strict=True):
            for name in filter(None, {plot.id, plot.number}):
                self._by_name[name].append(plot)
            for name in filter(None, {in_field_book, plot.unit_db_id}):
                self._by_foreign_id[name].append(plot)

    def called(self, name: str) -> list[Plot]:
        return self._by_name.get(name) or self._by_foreign_id.get(name, [])

    def matches(self, name: str, groups: Mapping[str, str | None]) -> list[Plot]:
        """Those of that name that lie in the given site, block and so on."""
        found = self.called(name)
        for group in filter(groups.get, GROUPS):
            wanted = spelling_key(groups[group] or "")
            if group in PLACES or len(found) > 1:
                found = [p for p in found if spelling_key(group_of(p, group) or wanted) == wanted]
        return found

    def find(self, name: str, groups: Mapping[str, str | None]) -> Plot | None:
        """An id beats another plot's number, unless it is only the same number at another site."""
        found = self.matches(name, groups)
        own = [plot for plot in found if plot.id == name]
        if own and (own[0].number or len({plot.site for plot in found}) == 1):
            return own[0]
        if len(found) > 1:
            raise PlotcamError(
                f"plot {name} could be {some_of([plot.id for plot in found], 3)}: "
                "add a column that tells them apart, such as the site"
            )
        return found[0] if found else None


def group_of(plot: Plot, group: str) -> str | None:
    """A trial and a subplot have no field of their own, and are kept among the other columns."""
    name: str | None = getattr(plot, group, None)
    return name or plot.extras.get(group)


def joined_id(*parts: str | None) -> str:
    """Not with a hyphen, since a spreadsheet would turn 2-1 into a date."""
    return "_".join(filter(None, parts))


def field_book_ids(plots: list[Plot]) -> list[str]:
    """Field Book names files after ids, and so refuses a slash in one."""
    taken, ids = {plot.id for plot in plots}, []
    for plot in plots:
        id = _REFUSED_BY_FIELD_BOOK.sub("_", plot.id)
        while id != plot.id and id in taken:
            id += "_"
        taken.add(id)
        ids.append(id)
    return ids


def spelling_key(name: str) -> str:
    """The same for `Dry` and `dry.`, and for 2 and 2.0."""
    return without_zero_decimal(unicodedata.normalize("NFKC", name)).casefold().rstrip(".")


def without_zero_decimal(name: str) -> str:
    return _ZERO_DECIMAL.sub(r"\1", name)

"""Whether a table of ratings mends one that was imported before, or stands beside it.

No rating is erased on a guess. A table mends an earlier one only if nearly all of it is the same,
and where it could be either, the user is asked.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, tzinfo
from enum import StrEnum
from functools import cached_property
from pathlib import PurePosixPath
from urllib.parse import unquote

from plotcam.core.errors import PlotcamError
from plotcam.core.scales import RaterScale
from plotcam.core.wording import counted
from plotcam.hub.db.imported_ratings import ImportedRating
from plotcam.hub.imports.rating_table.traits import trait_key

UNNAMED_RATER = "unnamed"

_SLIP_SHARE = 0.1  # of a table's ratings. Two visits, or two raters, never agree as well
_SLIPS_IN_ANY_TABLE = 2
_VAGUE_TRAITS = {"rating", "score", "value"}


class Intent(StrEnum):
    """What the user says that a table is, where the hub would have to guess."""

    REPLACE = "replace"
    ADD = "add"


class UnclearIntentError(PlotcamError):
    pass


@dataclass
class Revision:
    ratings: list[ImportedRating] = field(default_factory=list)  # each with the id that it mends
    removed_ids: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def only_adds(self) -> bool:
        return not any(one.id for one in self.ratings)

    def untouched(self, held: Iterable[ImportedRating]) -> list[ImportedRating]:
        gone = {*self.removed_ids, *(one.id for one in self.ratings)}
        return [one for one in held if one.id not in gone]


@dataclass(frozen=True, eq=False)
class _Row:
    rating: ImportedRating
    zone: tzinfo

    @cached_property
    def when(self) -> datetime | None:
        if self.rating.written_at:
            at = datetime.fromisoformat(self.rating.written_at)
            return at.replace(tzinfo=at.tzinfo or self.zone, microsecond=0).astimezone(self.zone)
        return datetime.fromtimestamp(self.rating.at, self.zone) if self.rating.at else None

    @cached_property
    def value(self) -> float:
        return self.rating.written_value

    @property
    def plot(self) -> str:
        return self.rating.plot

    @property
    def day(self) -> date | None:
        return self.when.date() if self.when else None

    @property
    def who(self) -> object:
        return self.rating.photo or (self.rating.rater or UNNAMED_RATER).casefold()

    @property
    def is_unmistakable(self) -> bool:
        """No other rating has its plot, time and rater: it names one, or a device timed it."""
        if self.when is None:
            return False
        return self.who != UNNAMED_RATER or self.when.time() != time(*self.when.timetuple()[3:5])


_Key = Callable[[_Row], Hashable]


def _all(row: _Row) -> Hashable:
    return row.plot, row.when, row.who, row.value


def _occasion(row: _Row) -> Hashable:
    return row.plot, row.when, row.who


def _cells(row: _Row) -> Hashable:
    return row.plot, row.value


def _cells_and_day(row: _Row) -> Hashable:
    """What --at, --rater and --day-first leave as it is."""
    return row.plot, row.value, row.day and (row.day.year, frozenset(row.day.timetuple()[1:3]))


_ALL_BUT_ONE: tuple[_Key, ...] = (
    lambda row: (row.when, row.who, row.value),
    lambda row: (row.plot, row.when, row.value),
    lambda row: (row.plot, row.who, row.value),
)


def revised(
    new: Sequence[ImportedRating],
    held: Iterable[ImportedRating],
    zone: tzinfo,
    intent: Intent | None,
) -> Revision:
    """What storing one trait of one table does to the ratings that are `held`."""
    rows = [_Row(rating, zone) for rating in new]
    by_source = defaultdict(list)
    for rating in held:
        by_source[rating.source].append(_Row(rating, zone))
    earlier = [_Earlier(own, rows) for own in by_source.values() if intent != Intent.ADD]
    earlier = [table for table in earlier[::-1] if table.has_same_trait]
    earlier.sort(key=lambda table: (table.agreeing < len(rows), not table.is_same_file))
    revision, unpaired = Revision(), dict.fromkeys(rows)
    for table in earlier:
        if unpaired:
            table.revise(unpaired, intent, revision)
    revision.ratings += [row.rating for row in unpaired]
    return revision


class _Earlier:
    """The ratings that one earlier import gave, beside all of the new table's."""

    def __init__(self, old: list[_Row], new: list[_Row]) -> None:
        self._old, self._new = old, new
        self._size = min(len(old), len(new))
        theirs, ours = old[0].rating, new[0].rating
        self._name = theirs.source
        # Release 0.1.0 and browsers give a file's name, and no path.
        file_name = unquote(PurePosixPath(ours.origin or "").name)
        self.is_same_file = theirs.origin == ours.origin or (
            theirs.trait is None and theirs.origin == file_name
        )
        names = [one.trait for one in (theirs, ours) if one.trait]
        traits = set(map(trait_key, names))
        # `IDC 1-5` and `IDC 1-9` may be dates, and not one trait on two scales.
        scales = set(filter(None, map(RaterScale.stated_in, names)))
        self.has_same_trait = (len(traits) < 2 and len(scales) < 2) or (
            not self.is_same_file and bool(traits & _VAGUE_TRAITS)
        )

    @cached_property
    def agreeing(self) -> int:
        return self._shared(_all)

    def revise(self, unpaired: dict[_Row, None], intent: Intent | None, revision: Revision) -> None:
        """Take out of `unpaired` the new rows that stand for old ones."""
        lacking = self._old
        if intent == Intent.REPLACE and self._is_replaceable():
            for key in (_all, _occasion, _cells):
                lacking = _pair(lacking, unpaired, key, revision)
            revision.removed_ids += filter(None, (row.rating.id for row in lacking))
        elif self._has_other_options():
            _pair(lacking, unpaired, _cells, revision)
        elif self._is_mended():
            for key in (_all, _occasion):
                lacking = _pair(lacking, unpaired, key, revision)
            self._settle(lacking, unpaired, revision)
        else:
            lacking = [row for row in lacking if row.is_unmistakable]
            for key in (_all, _occasion):
                lacking = _pair(lacking, unpaired, key, revision)
            self._note_likeness(unpaired, revision)

    def _is_replaceable(self) -> bool:
        """Not another day's, unless this is the same table with its date mended."""
        is_redated = self.is_same_file and self._shared(_cells) == len(self._old)
        return is_redated or bool(self._shared(lambda row: (row.plot, row.day, row.who)))

    def _has_other_options(self) -> bool:
        """The same file and cells, with another time of day or rater, or a date that it lacked."""
        was_undated = all(row.when is None for row in self._old)
        return (
            self.is_same_file
            and self.agreeing < len(self._old)
            and self._shared(_cells if was_undated else _cells_and_day) == len(self._old)
        )

    def _is_mended(self) -> bool:
        size, agreeing = self._size, self.agreeing
        slips, is_dated = size - agreeing, any(row.when for row in self._new)
        if self.is_same_file:
            if 2 * self._shared(_occasion) < size:
                return False
            if is_dated or size == 1 or (agreeing and slips <= _most_slips(size)):
                return True
        elif is_dated:
            if 2 * agreeing < size:
                return False
            if slips <= _SLIP_SHARE * size or all(row.is_unmistakable for row in self._new):
                return True
        elif size < 1 / _SLIP_SHARE or slips > _SLIP_SHARE * size:
            return False
        raise UnclearIntentError(
            f"{agreeing:,} of these {len(self._new):,} ratings are the same as those of "
            f"{self._name}, for the same plots. If this table mends that one, give --replace. "
            "If it is another visit's or rater's, give --at, --rater or --add"
        )

    def _settle(self, lacking: list[_Row], unpaired: dict[_Row, None], revision: Revision) -> None:
        """A few ratings that the table no longer has were slips. Many were only left out of it."""
        rated, lost = Counter(row.day for row in self._old), Counter(row.day for row in lacking)
        slips = [row for row in lacking if lost[row.day] <= _most_slips(rated[row.day])]
        kept = len(lacking) - len(slips)
        for key in _ALL_BUT_ONE:
            slips = _pair(slips, unpaired, key, revision)
        days = {row.day for row in self._new}
        removed = [row.rating.id for row in slips if self.is_same_file and row.day in days]
        revision.removed_ids += filter(None, removed)
        if kept := kept + len(slips) - len(removed):
            revision.notes.append(
                f"Kept {counted(kept, 'rating')} of {self._name} that this table lacks. "
                "--replace removes such ratings."
            )

    def _note_likeness(self, unpaired: dict[_Row, None], revision: Revision) -> None:
        occasions = set(map(_occasion, self._old))
        if self.is_same_file and self._shared(_cells) == len(self._old):
            likeness = "has the same values on another day"
        elif any(_occasion(row) in occasions for row in unpaired):
            likeness = "rated some of the same plots, with no date or rater to tell them apart"
        else:
            return
        revision.notes.append(
            f"Both count, though {self._name} {likeness}. "
            "If this table mends that one, undo this import and give --replace."
        )

    def _shared(self, key: _Key) -> int:
        return (Counter(map(key, self._old)) & Counter(map(key, self._new))).total()


def _most_slips(ratings: int) -> float:
    return max(_SLIPS_IN_ANY_TABLE, _SLIP_SHARE * ratings)


def _pair(old: list[_Row], unpaired: dict[_Row, None], key: _Key, revision: Revision) -> list[_Row]:
    """Give each new row the id of an old one with its key. Return the old rows that are left."""
    waiting = defaultdict(list)
    for row in reversed(old):
        waiting[key(row)].append(row)
    for row in list(unpaired):
        if partners := waiting.get(key(row)):
            revision.ratings.append(row.rating._replace(id=partners.pop().rating.id))
            del unpaired[row]
    left = {row for rows in waiting.values() for row in rows}
    return [row for row in old if row in left]

"""Which of a layout's columns is which: by what they hold, where their headers leave a doubt."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations

from plotcam.core.tables.headers import LAYOUT_COLUMNS, PLAIN_TREATMENT, PLOT_NUMBER, header_key
from plotcam.core.tables.read import Table, TableFile, read_table
from plotcam.core.tables.values import is_blank
from plotcam.hub.db.plots import Plot
from plotcam.hub.trial.plot_names import GROUPS, spelling_key, without_zero_decimal

UNUSED = "none"  # as a header that the user gives, it says that no column is that one

_NUMBER = re.compile(r"[0-9]+([.,]0)?")
_WATER_WORDS = re.compile(
    r"dry|wet|drought|irrig|rain|water|stress|control|deficit|shelter|optim|^(ww|ws|wd|ds|ctrl)$",
    re.IGNORECASE,
)
_MOST_TREATMENTS = 3  # if they are bare numbers, or each has one genotype
_LEAST_SHARE_ONE_TO_ONE = 0.9  # a few slips do not make a name a treatment
_CHECK_MARK = re.compile(r"[1-9][0-9]*|x|y|yes|t|true|c|check|control", re.IGNORECASE)
_TEST_MARK = re.compile(r"0|n|no|f|false|test|entry|filler", re.IGNORECASE)


def read_layout(
    file: TableFile,
    named: Mapping[str, str],
    remembered: Mapping[str, str],
    sheet: str | None,
    known: Sequence[Plot],
    id_from_place: bool,
) -> Table:
    """Headers that the user has `named` now must be there. Those `remembered` may be."""
    unused = {name for name, header in named.items() if header.lower() == UNUSED}
    unused |= {"plot", "number"} if id_from_place else set()
    named = {name: header for name, header in named.items() if name not in unused}
    spoken_for = set(map(header_key, remembered.values()))
    columns = {
        name: [
            *filter(None, [remembered.get(name)]),
            *(word for word in words if header_key(word) not in spoken_for),
        ]
        for name, words in LAYOUT_COLUMNS.items()
        if name not in unused
    }
    required = ["row", "column"] if id_from_place else ["plot"]
    table = read_table(file, columns, required, named, sheet)
    fixed = unused | named.keys()
    fixed |= {name for name, header in remembered.items() if table.places([header])}
    chooser = _Chooser(table, fixed)
    chooser.choose_genotype(known)
    chooser.drop_misleading()
    chooser.choose_plot()
    return table.with_positions(
        {n: chooser.positions[n] for n in columns if n in chooser.positions}
    )


def restart_groups(table: Table, at: int) -> tuple[str, ...] | None:
    """The groups, such as the site, in each of which a column's values start again and are unique.

    Empty if they are unique as they are, and None if no groups account for their repeats.
    """
    told_by = sorted({at, *table.positions.values()})
    rows = list({tuple(r.cells[i] for i in told_by): r for r in table}.values())  # each once
    names = [row.cells[at] for row in rows]
    if len(set(names)) == len(names):
        return ()
    uses, groups = Counter(names), list(filter(table.has, GROUPS))
    for size in range(1, len(groups) + 1):
        for chosen in combinations(groups, size):
            by_group = defaultdict(list)
            for row, name in zip(rows, names, strict=True):
                by_group[tuple(spelling_key(row[group]) for group in chosen)].append(name)
            are_unique = all(len(set(own)) == len(own) for own in by_group.values())
            # One number that is typed twice is a slip, whichever blocks the two are in.
            if are_unique and any(
                2 * sum(uses[name] > 1 for name in own) > len(own) > (len(rows) > len(by_group))
                for own in by_group.values()
            ):
                return chosen
    return None


def is_check(cell: str) -> bool | None:
    """FielDHub numbers its checks, and gives the other entries 0."""
    if _CHECK_MARK.fullmatch(cell):
        return True
    return False if _TEST_MARK.fullmatch(cell) else None


class _Chooser:
    """Revises the columns that the headers gave, except those that the user has `fixed`."""

    def __init__(self, table: Table, fixed: Collection[str]) -> None:
        self._table, self._fixed = table, fixed
        self.positions = dict(table.positions)

    def choose_genotype(self, known: Sequence[Plot]) -> None:
        """Design programs call the lines under test treatments, and number them as entries."""
        if "genotype" in self._fixed:
            return
        treatments = [at for at in self._free(PLAIN_TREATMENT) if not self._is_about_water(at)]
        others = [at for at in self._free(LAYOUT_COLUMNS["genotype"]) if self._levels(at)]
        if not others:
            others = [at for at in treatments if self._names_lines(at, known)]
        if not others:
            return
        chosen = others[0]
        if self._is_numbered(chosen):
            names = (at for at in others + treatments if not self._is_numbered(at))
            chosen = next((at for at in names if self._are_one_to_one(at, others[0])), chosen)
        self.positions["genotype"] = chosen
        if (at := self.positions.get("treatment")) in treatments and (
            at == chosen
            or (len(self._levels(at)) > _MOST_TREATMENTS and self._are_one_to_one(at, chosen))
        ):
            del self.positions["treatment"]

    def drop_misleading(self) -> None:
        if self._is_open("check") and any(
            is_check(level) is None for level in self._levels(self.positions["check"])
        ):
            del self.positions["check"]
        # In Field Book's database export, the location is where the phone was.
        is_from_field_book = len(self._table.places(["trait", "value", "person"])) == 3
        if is_from_field_book and self._is_open("site") and self._header("site") == "location":
            del self.positions["site"]
        if "site" not in {*self.positions, *self._fixed} and "trial" in self.positions:
            self.positions["site"] = self.positions.pop("trial")  # each has its own blocks and rows

    def choose_plot(self) -> None:
        """The first column that tells all plots apart, by itself or else within groups."""
        if not self._is_open("plot"):
            return
        candidates = [at for at in self._free(LAYOUT_COLUMNS["plot"]) if self._levels(at)]
        if (db_id := self._breedbase_plot_id()) is not None:
            candidates.remove(db_id)
            self.positions["unit_db_id"] = db_id
        if not candidates:
            return
        design = {name: at for name, at in self.positions.items() if at not in candidates}
        table = self._table.with_positions(design)
        # A column that only counts the rows would hide a number that was typed twice.
        first, *rest = candidates
        rest = [at for at in rest if not self._counts_rows(at)]
        groups = {at: restart_groups(table, at) for at in (first, *rest)}
        ranked = sorted(groups, key=lambda at: (groups[at] is None, bool(groups[at])))
        self.positions["plot"] = chosen = ranked[0]
        if "number" not in self._fixed:
            self.positions.pop("number", None)
            if numbers := [at for at in self._free(PLOT_NUMBER) if at != chosen]:
                self.positions["number"] = numbers[0]
        for at in self._table.places(LAYOUT_COLUMNS["unit_db_id"]):
            self.positions.setdefault("unit_db_id", at)

    def _breedbase_plot_id(self) -> int | None:
        """In BreedBase's layouts, `plot_id` is the server's own number for `plot_name`."""
        places = self._table.places(["plot_id", "plot_name", "accession_name"])
        is_breedbase = len(places) == 3 and places[0] == self.positions["plot"]
        return places[0] if is_breedbase and self._is_numbered(places[0]) else None

    def _is_about_water(self, at: int) -> bool:
        """Among many lines, one may well be called Rainier, or Control."""
        levels = self._levels(at)
        watery = sum(bool(_WATER_WORDS.search(level)) for level in levels)
        return watery > (len(levels) / 2 if len(levels) > _MOST_TREATMENTS else 0)

    def _names_lines(self, at: int, known: Sequence[Plot]) -> bool:
        """Of a "treatment" in a file that has no other column for the lines."""
        levels = self._levels(at)
        if levels & {plot.treatment for plot in known}:
            return False
        if genotypes := {plot.genotype for plot in known if plot.genotype}:
            return bool(levels & genotypes) or len(levels) > _MOST_TREATMENTS
        return len(levels) > (_MOST_TREATMENTS if self._is_numbered(at) else 1)

    def _are_one_to_one(self, one: int, other: int) -> bool:
        pairs = {(row.cells[one], row.cells[other]) for row in self._table if row.cells[other]}
        fewest = min(len(self._levels(one)), len(self._levels(other)))
        return fewest >= _LEAST_SHARE_ONE_TO_ONE * len(pairs)

    def _counts_rows(self, at: int) -> bool:
        numbers = set(map(without_zero_decimal, self._levels(at)))
        return numbers == {str(n) for n in range(1, len(self._table.records) + 1)}

    def _is_numbered(self, at: int) -> bool:
        return all(map(_NUMBER.fullmatch, self._levels(at)))

    def _levels(self, at: int) -> set[str]:
        return {cell for cell in {row.cells[at] for row in self._table} if not is_blank(cell)}

    def _free(self, words: Sequence[str]) -> list[int]:
        taken = {self.positions.get(name) for name in self._fixed}
        return [at for at in self._table.places(words) if at not in taken]

    def _is_open(self, name: str) -> bool:
        return name in self.positions and name not in self._fixed

    def _header(self, name: str) -> str:
        return header_key(self._table.header[self.positions[name]])

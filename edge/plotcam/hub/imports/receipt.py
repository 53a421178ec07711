"""What an import read, what it assumed and what it changed, for the command and the page alike."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Literal, get_args

import msgspec
from msgspec import Struct

from plotcam.core.tables.read import Table
from plotcam.core.wording import counted, some_of
from plotcam.hub.db.imports import stored_imports
from plotcam.hub.db.journal import JOURNALLED, Change
from plotcam.hub.db.store import Store

Verb = Literal["added", "changed", "removed"]

_EXAMPLES_KEPT = 8
_PROBLEMS_KEPT = 20
_HEADERS_SHOWN = 30


class Receipt(Struct, kw_only=True):
    """An importer fills in what it read and assumed. Its batch counts the changes."""

    kind: str  # as in `plotcam hub import KIND`
    source: str
    at: datetime
    id: int | None = None  # None in a dry run
    is_undone: bool = False
    read: str = ""  # such as "12 plots"
    columns: dict[str, str] = {}  # the header that each of our names was found under
    ignored: list[str] = []  # the other headers
    assumed: dict[str, str] = {}  # such as the "Scale" and the "Time zone"
    counts: dict[Verb, dict[str, int]] = {}  # of rows, by noun
    overwritten: int = 0  # rows that lost a value, or were removed
    examples: list[str] = []  # of those
    notes: list[str] = []
    problems: list[str] = []  # what could not be imported; the first few
    problem_count: int = 0
    has_failed: bool = False  # so the command exits with status 1

    def note_columns(self, table: Table) -> None:
        """List the table's columns as used or ignored, and the rows that were no records."""
        self.columns = {name: table.header[at] for name, at in table.positions.items()}
        used = table.positions.values()
        self.ignored = [name for at, name in enumerate(table.header) if name and at not in used]
        if lines := [str(remark.line) for remark in table.remarks]:
            self.notes.append(f"Passed over as a footnote or total: line {some_of(lines)}.")

    def note_problem(self, problem: str) -> None:
        self.problem_count += 1
        if len(self.problems) < _PROBLEMS_KEPT:
            self.problems.append(problem)

    def count(self, verb: Verb, noun: str, more: int = 1) -> None:
        if more:
            counts = self.counts.setdefault(verb, {})
            counts[noun] = counts.get(noun, 0) + more

    def count_changes(self, changes: Iterable[Change]) -> None:
        for change in changes:
            noun, _, label, *_ = JOURNALLED[change.table]
            if noun is None:
                continue
            if change.before is None:
                self.count("added", noun)
            elif change.after is None:
                self.count("removed", noun)
                self._note_loss(label and f"{label.format_map(change.before)}: removed")
            elif differences := change.differences():
                self.count("changed", noun)
                if lost := ", ".join(_lost_values(differences)):
                    self._note_loss(label and f"{label.format_map(change.before)}: {lost}")

    def lines(self) -> Iterator[tuple[str, str]]:
        """Each with its label. One that goes on from the line above has none."""
        columns = ", ".join(f"{name}={header}" for name, header in self.columns.items())
        ignored = some_of(self.ignored, _HEADERS_SHOWN)
        facts = {"Read": self.read, "Columns": columns, "Ignored": ignored, **self.assumed}
        yield from ((label, text) for label, text in facts.items() if text)
        yield from ((verb.capitalize(), self.counted(verb)) for verb in get_args(Verb))
        yield from _labelled("Overwritten", self.examples, self.overwritten if self.examples else 0)
        yield from _labelled("Note", self.notes, len(self.notes))
        yield from _labelled("Left out", self.problems, self.problem_count)

    def counted(self, verb: Verb) -> str:
        counts = sorted(self.counts.get(verb, {}).items())
        return ", ".join(counted(count, noun) for noun, count in counts) or "nothing"

    def _note_loss(self, example: str) -> None:
        self.overwritten += 1
        if example and len(self.examples) < _EXAMPLES_KEPT:
            self.examples.append(example)


def receipts(store: Store, limit: int = -1) -> list[Receipt]:
    """Of the hub's imports, the newest first."""
    found = []
    for id, text, undone_at in stored_imports(store, limit):
        receipt = msgspec.json.decode(text, type=Receipt)
        receipt.id, receipt.is_undone = id, undone_at is not None
        found.append(receipt)
    return found


def _lost_values(differences: dict[str, tuple[object, object]]) -> Iterator[str]:
    for column, (old, new) in differences.items():
        if column == "extras":
            kept = msgspec.json.decode(str(new))
            pairs = {k: (v, kept.get(k)) for k, v in msgspec.json.decode(str(old)).items()}
            yield from (_arrow(k, *pair) for k, pair in pairs.items() if len(set(pair)) > 1)
        elif old is not None:
            yield _arrow(column, old, new)


def _arrow(column: str, old: object, new: object) -> str:
    return f"{column} {_shown(old)} \N{RIGHTWARDS ARROW} {_shown(new)}"


def _shown(value: object) -> str:
    return "none" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def _labelled(label: str, texts: list[str], total: int) -> Iterator[tuple[str, str]]:
    more = [f"and {total - len(texts):,} more"] if total > len(texts) else []
    for number, text in enumerate(texts + more):
        yield "" if number else label, text

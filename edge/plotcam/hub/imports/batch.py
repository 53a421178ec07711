"""Every import is a batch: it has a receipt, can be tried without effect, and can be taken back.

An importer reads its file, and then writes through the usual `db` functions:

    with recorded(store, "plots", file, terms) as batch:
        batch.receipt.note_columns(table)
        store_plots(batch.store, ...)
    return batch.receipt

The tables that it writes to must be in `db.journal.JOURNALLED`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import tzinfo
from typing import Self

import msgspec

from plotcam.core.filenames import printable
from plotcam.hub.db.imports import next_import_id, save_import
from plotcam.hub.db.journal import Journal, transaction
from plotcam.hub.db.store import Store
from plotcam.hub.imports.receipt import Receipt
from plotcam.hub.trial.location import known_zone, named_zone, set_timezone
from plotcam.hub.trial.seasons import in_named_season, settle_seasons


@dataclass(frozen=True, kw_only=True)
class Terms:
    """What any import may be told. The zone that it sets and the season it starts go with it."""

    dry_run: bool = False
    timezone: str | None = None  # the field's, which the hub then keeps
    season: str | None = None
    # Sees the receipt before each step is stored. If it raises, that step is not.
    check: Callable[[Receipt], None] = lambda _: None


USUAL_TERMS = Terms()


class Batch:
    """An import in as many transactions as it likes, so a long one holds up no other writer."""

    def __init__(self, store: Store, kind: str, source: object, terms: Terms) -> None:
        self.store = store  # with the import's season in view, once a step has begun
        self.terms = terms
        self.receipt = Receipt(kind=kind, source=printable(str(source)), at=store.now())
        self._journal = Journal(store)
        self._has_met_terms = False

    def __enter__(self) -> Self:
        self._journal.open()
        return self

    def __exit__(self, *_: object) -> None:
        self._journal.close()

    @contextmanager
    def step(self) -> Iterator[None]:
        """One transaction, which also saves the receipt as it stands. A dry run rolls it back."""
        with transaction(self.store, dry_run=self.terms.dry_run):
            with self._journal.noting() as changes:
                self._meet_terms()
                yield
                settle_seasons(self.store)
            self.receipt.count_changes(changes)
            if not self.terms.dry_run:
                self.terms.check(self.receipt)
                text = msgspec.json.encode(self.receipt).decode()
                self.receipt.id = save_import(self.store, self.receipt.id, text, changes)

    def name(self) -> str:
        """By which users know it. Within a step."""
        return f"import {self.receipt.id or next_import_id(self.store)}"

    def zone(self) -> tzinfo | None:
        """The one in which to read times that have no offset, which the receipt then states."""
        given = self.terms.timezone
        if zone := named_zone(given) if given else known_zone(self.store):
            self.receipt.assumed["Time zone"] = f"{zone}, for times with no offset"
        return zone

    def _meet_terms(self) -> None:
        if self._has_met_terms:
            return
        if self.terms.timezone:
            earlier = known_zone(self.store)
            set_timezone(self.store, self.terms.timezone)
            if earlier and str(earlier) != self.terms.timezone:
                self.receipt.notes.append(
                    f"The field's time zone changes from {earlier} to {self.terms.timezone}."
                )
        self.store = in_named_season(self.store, self.terms.season, may_start=True)
        self._has_met_terms = True


@contextmanager
def recorded(store: Store, kind: str, source: object, terms: Terms) -> Iterator[Batch]:
    """A batch of one step: all of it is stored, or none."""
    with Batch(store, kind, source, terms) as batch, batch.step():
        yield batch

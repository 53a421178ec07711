"""Saying a file's plots in the terms of the layout that the hub has: its ids and its spellings."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any

from plotcam.core.errors import PlotcamError
from plotcam.core.tables.headers import header_key
from plotcam.core.wording import some_of
from plotcam.hub.db.plots import Plot, checked_plot
from plotcam.hub.trial.plot_names import (
    GROUPS,
    PLACES,
    PlotFinder,
    group_of,
    joined_id,
    spelling_key,
    without_zero_decimal,
)

_FACTORS = ("treatment", "site", "rep", "block")
_MOST_ALIKE_BY_CHANCE = 6  # plots
_LEAST_LIKENESS = 0.75  # North and Nroth have 0.8, North and South 0.6


def with_known_ids(plots: Sequence[Plot], known: Sequence[Plot], notes: list[str]) -> list[Plot]:
    """Give each plot the id that it has already, and none the id of another site's plot."""
    finder = PlotFinder(known)
    if _renames_a_place(plots, known):
        return list(plots)
    by_own_id = [_by_id(plot, finder) for plot in plots]
    # Ids may be longer than those by which the same trial was imported before, or be another's.
    by_other_name = [_by_other_name(plot, finder) for plot in plots]
    is_numbered = any(
        old and old.id == new.number for new, old in zip(plots, by_other_name, strict=True)
    )
    if not _is_same_trial(zip(plots, by_other_name, strict=True)):
        notes += _namesakes_note(zip(by_own_id, by_other_name, strict=True))
        by_other_name = [None] * len(plots)
    found, taken = [], {plot.id for plot in known}
    for plot, own, other in zip(plots, by_own_id, by_other_name, strict=True):
        # A server's number for a plot may by chance be the hub's id for another.
        if is_numbered and own and other in (None, own):
            _refuse_chance_db_id(plot, own)
        if same := (other or own) if plot.id == plot.unit_db_id else (own or other):
            found.append(replace(plot, id=same.id, number=_number_beside(same.id, plot)))
        elif plot.id in taken or finder.called(plot.id):
            id = checked_plot(joined_id(*(group_of(plot, place) for place in PLACES), plot.id))
            found.append(replace(plot, id=id, number=plot.number or plot.id))
        else:
            found.append(plot)
    pairs = zip(plots, found, strict=True)
    if longer := [new.id for old, new in pairs if new.id != old.id and new.id not in taken]:
        notes.append(
            f"Another site or trial has these ids, so they become {some_of(longer, 3)}. "
            "If it was only renamed, undo this import and give --replace."
        )
    if twice := [id for id, count in Counter(plot.id for plot in found).items() if count > 1]:
        raise PlotcamError(f"two of the file's plots are both the hub's plot {twice[0]}")
    return found


def in_usual_spelling(plots: Sequence[Plot], known: Sequence[Plot], notes: list[str]) -> list[Plot]:
    """`Dry` and `dry.` are one treatment. Case does tell genotypes apart: `Dt1` is not `dt1`."""
    usual: dict[str, Any] = {
        factor: _usual_spellings(
            [getattr(plot, factor) for plot in plots], [getattr(plot, factor) for plot in known]
        )
        for factor in _FACTORS
    }
    if merged := [
        f"{written} as {name}"
        for names in usual.values()
        for written, name in names.items()
        if without_zero_decimal(written) != name
    ]:
        notes.append(f"Read as one name: {some_of(merged)}.")
    return [
        replace(
            plot,
            genotype=plot.genotype and _plain_genotype(plot.genotype),
            **{factor: usual[factor].get(getattr(plot, factor)) for factor in _FACTORS},
        )
        for plot in plots
    ]


def near_twins(plots: Iterable[Plot]) -> list[str]:
    """Genotypes that differ only in case, spaces or punctuation."""
    alike = defaultdict(list)
    for name in dict.fromkeys(plot.genotype for plot in plots if plot.genotype):
        alike[header_key(unicodedata.normalize("NFKC", name))].append(name)
    return [" / ".join(names) for names in alike.values() if len(names) > 1]


def _by_id(plot: Plot, finder: PlotFinder) -> Plot | None:
    if plot.number is None:
        return finder.find(plot.id, _groups_of(plot))
    # It has a number besides, so its id is no other plot's number.
    found = finder.matches(plot.id, _groups_of(plot))
    return next((one for one in found if one.number != plot.id), None)


def _by_other_name(plot: Plot, finder: PlotFinder) -> Plot | None:
    for name in filter(None, (plot.number, plot.unit_db_id)):
        if len(found := finder.matches(name, _groups_of(plot))) == 1:
            return found[0]
    return None


def _groups_of(plot: Plot) -> dict[str, str | None]:
    return {group: group_of(plot, group) for group in GROUPS}


def _number_beside(id: str, plot: Plot) -> str | None:
    return None if plot.number == id else plot.number


def _is_same_trial(pairs: Iterable[tuple[Plot, Plot | None]]) -> bool:
    """A plot that has a long id of its own in both is two plots, however alike they are."""
    agree = [
        old.id in (new.id, new.number, new.unit_db_id)
        and (old.genotype == new.genotype or None in (old.genotype, new.genotype))
        for new, old in pairs
        if old
    ]
    return 2 * sum(agree) > len(agree)


def _refuse_chance_db_id(plot: Plot, own: Plot) -> None:
    if plot.number and plot.id == plot.unit_db_id != own.unit_db_id and not own.number:
        raise PlotcamError(
            f"plot {plot.number} has the DbId {plot.id}, which is also a plot of the hub: "
            "say which column names the plots, with --column plot=HEADER"
        )


def _namesakes_note(pairs: Iterable[tuple[Plot | None, Plot | None]]) -> list[str]:
    """Of the hub's plots, known only by number, that another trial's would stand beside."""
    ids = [other.id for own, other in pairs if other and not (own or other.number)]
    note = (
        f"Added as another trial, since the hub's plots {some_of(ids, 3)} have other genotypes. "
        "To correct those instead, undo this import and give --column plot=HEADER of the numbers."
    )
    return [note] if ids else []


def _renames_a_place(plots: Sequence[Plot], known: Sequence[Plot]) -> bool:
    """Sites do not share a randomisation, so the same lines on the same plots are one site.

    A few plots can be the same by chance, so then the site's name must be nearly the same too.
    """
    earlier = {plot.id: plot for plot in known}
    pairs = [(plot, earlier.get(plot.id) or Plot(plot.id)) for plot in plots]
    return all(
        new.genotype
        and new.genotype == old.genotype
        and (len(plots) > _MOST_ALIKE_BY_CHANCE or _is_respelt(old.site, new.site))
        for new, old in pairs
    )


def _is_respelt(old: str | None, new: str | None) -> bool:
    return not (old and new) or SequenceMatcher(None, old, new).ratio() >= _LEAST_LIKENESS


def _plain_genotype(name: str) -> str:
    """Without what only the program that saved the file can have added."""
    return without_zero_decimal(unicodedata.normalize("NFC", " ".join(name.split())))


def _usual_spellings(names: list[str | None], known: list[str | None]) -> dict[str, str]:
    """For each name, the spelling that the hub knows, or else the file's commonest."""
    counts = Counter(filter(None, names))
    usual = {
        spelling_key(name): without_zero_decimal(name) for name, _ in reversed(counts.most_common())
    }
    usual |= {spelling_key(name): name for name in set(known) if name}
    return {name: usual[spelling_key(name)] for name in counts}

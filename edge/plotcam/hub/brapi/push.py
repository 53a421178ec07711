"""Sending observations, so that the server has each once however often this is run.

BrAPI promises no such thing, and BreedBase echoes what it has not stored. So: read what the server
holds, add what it lacks, update what differs, and read it all back.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, tzinfo
from typing import NamedTuple

from plotcam.core.errors import PlotcamError
from plotcam.core.wording import counted, some_of
from plotcam.hub.analysis.ranking import IDC
from plotcam.hub.brapi.client import BrapiError, Item, Server, text_in
from plotcam.hub.brapi.studies import find_study, plots_of_study
from plotcam.hub.db.plots import Plot, layout
from plotcam.hub.db.store import Store
from plotcam.hub.exports.idc_visits import idc_visit_notes
from plotcam.hub.exports.observations import COLLECTOR, Observation, observations
from plotcam.hub.exports.options import ExportOptions
from plotcam.hub.trial.location import site_of
from plotcam.hub.trial.plot_names import PlotFinder

_PER_REQUEST = 200
_BREEDBASE_VARIABLE = re.compile(r".+\|\w+:\d+")  # name|ontology:accession


@dataclass
class PushReport:
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


class _Held(NamedTuple):
    db_id: str | None
    at: datetime | None
    value: str | None
    is_ours: bool


class _Variable(NamedTuple):
    db_id: str
    name: str


_Holdings = Mapping[tuple[str | None, str | None, date | None], list[_Held]]  # unit, variable, day


def push_observations(
    store: Store, server: Server, options: ExportOptions, *, dry_run: bool = False
) -> PushReport:
    """`options.variable_ids` may give a variable's name in place of its id."""
    every = list(observations(store, options))
    if not every:
        raise PlotcamError("the hub has no value of those traits to send")
    if any(one.is_simulated for one in every):
        raise PlotcamError("these scores are simulated, and do not belong in a breeding database")
    variables = _variables(server, options.variable_ids)
    report = PushReport()
    if any(one.trait == IDC for one in every):
        report.notes = idc_visit_notes(store, options.resolved(store))
    units = _units(server, {one.plot.id: one.plot for one in every}, layout(store), options, report)
    wanted = [one._replace(plot=units[one.plot.id]) for one in every if one.plot.id in units]
    sender = _Sender(server, variables, wanted, site_of(store).zone)
    new, changed = sender.differences()
    report.added, report.changed = len(new), len(changed)
    report.unchanged = len(wanted) - len(new) - len(changed)
    if not dry_run and (new or changed):
        sender.send(new, changed)
        lost, stale = sender.differences()
        report.added, report.changed = len(new) - len(lost), len(changed) - len(stale)
        if lost or stale:
            report.problems.append(
                f"{server} accepted {counted(len(lost) + len(stale), 'observation')} and did not "
                "keep them. BreedBase keeps one value for each plot, unless a curator sets the "
                "trait's trait_repeat_type to multiple or time_series"
            )
    return report


class _Sender:
    def __init__(
        self,
        server: Server,
        variables: Mapping[str, _Variable],
        wanted: Sequence[Observation],
        zone: tzinfo,
    ) -> None:
        self._server, self._variables, self._wanted, self._zone = server, variables, wanted, zone

    def differences(self) -> tuple[list[Observation], list[tuple[Observation, _Held]]]:
        """What the server lacks, and what it has another value of."""
        holdings, new, changed = self._holdings(), [], []
        for one in self._wanted:
            # Solar noon moves when the field's place is corrected, so one of ours that day will do.
            candidates = [h for h in self._of_day(holdings, one) if h.at == one.at or h.is_ours]
            if one.at is None:  # with no time to go by, it may be a person's rating
                candidates = [h for h in candidates if h.is_ours or _is_same(h.value, one.value)]
            if not candidates:
                new.append(one)
            elif not any(_is_same(held.value, one.value) for held in candidates):
                changed.append((one, candidates[0]))
        return new, changed

    def send(self, new: list[Observation], changed: list[tuple[Observation, _Held]]) -> None:
        try:
            for start in range(0, len(new), _PER_REQUEST):
                body = list(map(self._request, new[start : start + _PER_REQUEST]))
                self._server.send("POST", "observations", body)
            if changed:
                self._update_one_warily(*changed[0])
            for start in range(1, len(changed), _PER_REQUEST):
                self._update(changed[start : start + _PER_REQUEST])
        except BrapiError as error:
            raise BrapiError(f"{error}. Another push sends only what is still lacking") from error

    def _update_one_warily(self, one: Observation, held: _Held) -> None:
        before = len(self._of_day(self._holdings(), one))
        self._update([(one, held)])
        if len(self._of_day(self._holdings(), one)) > before:
            raise PlotcamError(
                f"{self._server} stored an update as a second observation, so no more were sent. "
                f"Delete the older {one.trait} of plot {one.plot.id} on {one.day} there"
            )

    def _update(self, changed: Iterable[tuple[Observation, _Held]]) -> None:
        body = {}
        for one, held in changed:
            request = self._request(one._replace(at=held.at if one.at else None))
            if one.at and _BREEDBASE_VARIABLE.fullmatch(self._variables[one.trait].name):
                # It finds the value to update by the text of its time, and not by its id.
                request["observationTimeStamp"] = f"{held.at:%F %T}+0000"
            body[held.db_id] = request
        self._server.send("PUT", "observations", body)

    def _request(self, one: Observation) -> Item:
        variable = self._variables[one.trait]
        request = one.as_request(ExportOptions(variable_ids={one.trait: variable.db_id}))
        return request | {"observationVariableName": variable.name}

    def _holdings(self) -> _Holdings:
        found = defaultdict(list)
        for study in sorted({one.plot.study_db_id or "" for one in self._wanted}):
            for variable in self._variables.values():
                for item in self._server.items(
                    "observations", studyDbId=study, observationVariableDbId=variable.db_id
                ):
                    held = _held(item)
                    day = held.at.astimezone(self._zone).date() if held.at else None
                    ids = (
                        text_in(item, "observationUnitDbId"),
                        text_in(item, "observationVariableDbId"),
                    )
                    found[*ids, day].append(held)
        return found

    def _of_day(self, holdings: _Holdings, one: Observation) -> list[_Held]:
        key = one.plot.unit_db_id, self._variables[one.trait].db_id
        if one.at:
            return holdings.get((*key, one.at.astimezone(self._zone).date()), [])
        return holdings.get((*key, None), [])


def _variables(server: Server, wanted: Mapping[str, str]) -> dict[str, _Variable]:
    """By trait. BreedBase ignores filters by name, so all are read."""
    known = [
        _Variable(id, text_in(item, "observationVariableName") or id)
        for item in server.items("variables")
        if (id := text_in(item, "observationVariableDbId"))
    ]
    found = {}
    for trait, given in wanted.items():
        matches = [one for one in known if one.db_id == given] or [
            one for one in known if given.casefold() in (n := one.name.casefold(), *n.split("|"))
        ]
        if len(matches) != 1:
            alike = matches or [v for v in known if re.search("wilt|chloro|idc", v.name.lower())]
            listed = some_of([f"{one.db_id} ({one.name})" for one in alike], 10)
            raise BrapiError(
                f"{server} has {len(matches) or 'no'} variables called {given!r}"
                + (f"; give one's id, such as {listed}" if listed else "")
            )
        found[trait] = matches[0]
    if len(set(found.values())) < len(found):
        raise PlotcamError("two traits cannot be sent as one variable")
    return found


def _units(
    server: Server,
    plots: Mapping[str, Plot],
    listed: Sequence[Plot],
    options: ExportOptions,
    report: PushReport,
) -> dict[str, Plot]:
    """The server's plot for each of ours. An id that is another server's must not be trusted."""
    own_studies = sorted({plot.study_db_id for plot in listed if plot.study_db_id})
    names = own_studies if own_studies and not options.study_id else [options.study_id]
    studies = [find_study(server, name) for name in names]
    theirs = [unit for study in studies for unit in plots_of_study(server, study)]
    by_db_id, finder = {unit.unit_db_id: unit for unit in theirs}, PlotFinder(theirs)
    ids, found, lacking = {study.db_id for study in studies}, {}, []
    for plot in plots.values():
        if plot.study_db_id in set(own_studies) - ids:
            continue
        candidates = [by_db_id[plot.unit_db_id]] if plot.unit_db_id in by_db_id else []
        candidates = candidates or finder.called(plot.id)
        if len(candidates) == 1 and _is_same_plot(plot, candidates[0]):
            found[plot.id] = candidates[0]
        else:
            lacking.append(plot.id)
    where = f"study {', '.join(map(str, studies))} on {server}"
    if not found:
        raise BrapiError(f"no plot with results has the name and genotype of one in {where}")
    if lacking:
        report.problems.append(
            f"{where} has no plot with the name and genotype of {some_of(lacking)}"
        )
    return found


def _is_same_plot(ours: Plot, theirs: Plot) -> bool:
    if ours.genotype and theirs.genotype:
        return ours.genotype == theirs.genotype
    return ours.id in (theirs.id, theirs.number, theirs.unit_db_id)


def _held(item: Item) -> _Held:
    at = None
    if written := text_in(item, "observationTimeStamp"):
        try:
            at = datetime.fromisoformat(written)
        except ValueError as error:
            raise BrapiError(f"the server has an observation at {written!r}: no time") from error
        at = at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)
    is_ours = text_in(item, "collector") == COLLECTOR
    return _Held(text_in(item, "observationDbId"), at, text_in(item, "value"), is_ours)


def _is_same(written: str | None, value: float) -> bool:
    try:
        return float(written or "") == value
    except ValueError:
        return False

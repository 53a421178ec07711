"""Results as BrAPI 2.1 observations: each trait of each plot and day, and each IDC visit."""

from collections.abc import Iterator, Mapping
from datetime import date, datetime
from functools import cache
from typing import NamedTuple

from plotcam.core.tables.write import cell_text, json_array
from plotcam.core.wording import counted
from plotcam.hub.analysis.ranking import IDC, checked_trait
from plotcam.hub.db.plots import Plot
from plotcam.hub.db.store import Store
from plotcam.hub.exports.idc_visits import idc_visit_notes, idc_visits
from plotcam.hub.exports.options import ExportOptions
from plotcam.hub.exports.rankings import day_notes
from plotcam.hub.exports.results import DAY_TRAITS, ranked_days
from plotcam.hub.times import moment
from plotcam.hub.trial.layout import plots
from plotcam.hub.trial.location import site_of

COLLECTOR = "plotcam"

_TRAITS = (*DAY_TRAITS, IDC)


class Observation(NamedTuple):
    plot: Plot
    trait: str
    day: date | None
    at: datetime | None  # that day's solar noon, in UTC since BreedBase discards an offset
    value: float
    details: Mapping[str, str]
    is_simulated: bool = False

    def as_request(self, options: ExportOptions) -> dict[str, object]:
        reference = f"{self.plot.id}/{self.day or 'undated'}/{self.trait}"
        fields = {
            "observationUnitDbId": self.plot.unit_db_id,
            "observationUnitName": self.plot.id,
            "germplasmName": self.plot.genotype,
            "studyDbId": options.study_id or self.plot.study_db_id,
            "observationTimeStamp": self.at,
            "collector": COLLECTOR,
            "additionalInfo": self.details,
            "observationVariableDbId": options.variable_ids.get(self.trait),
            "observationVariableName": IDC if self.trait == IDC else f"wilt_{self.trait}",
            "value": str(float(self.value)),  # BreedBase never gives back a bare "0"
            "externalReferences": [{"referenceId": reference, "referenceSource": COLLECTOR}],
        }
        return {key: value for key, value in fields.items() if value is not None}


def observations(store: Store, options: ExportOptions) -> Iterator[Observation]:
    """Of the traits that have a variable's id, or with no such ids, of all."""
    options = options.resolved(store)
    traits = [checked_trait(trait, _TRAITS) for trait in options.variable_ids or _TRAITS]
    wilt_traits = [trait for trait in traits if trait != IDC]
    days = ranked_days(store, options.for_wilt(store)) if wilt_traits else ()
    visits = idc_visits(store, options) if IDC in traits else []
    site = site_of(store)

    @cache
    def noon(day: date | None) -> datetime | None:
        return moment(round(site.noon(day) / 60) * 60) if day else None

    def every() -> Iterator[Observation]:
        for plot, day in days:
            details = _as_text(model=day.model, frames_used=day.usable, simulated=day.simulated)
            at = noon(day.day)
            for trait in wilt_traits:
                if (value := getattr(day, trait)) is not None:
                    yield Observation(plot, trait, day.day, at, value, details, day.simulated)
        for one in visits:
            basis = {"model": one.model, "anchor": one.anchor, "stretch": one.stretch}
            known = {name: value for name, value in basis.items() if value}
            yield Observation(one.plot, IDC, one.day, noon(one.day), one.value, known)

    return every()


def _as_text(**details: object) -> dict[str, str]:
    return {name: cell_text(value) for name, value in details.items()}


def brapi_chunks(store: Store, options: ExportOptions) -> Iterator[str]:
    """The body of a `POST /observations`."""
    return json_array(one.as_request(options) for one in observations(store, options))


def brapi_notes(store: Store, options: ExportOptions) -> list[str]:
    notes = [*day_notes(store, options.for_wilt(store)), *idc_visit_notes(store, options)]
    if lacking := sum(plot.unit_db_id is None for plot in plots(store)):
        notes.append(
            f"The hub has no observationUnitDbId for {counted(lacking, 'plot')}, and BreedBase "
            "needs one. Import a layout that has them, or use 'plotcam hub brapi push'."
        )
    return notes

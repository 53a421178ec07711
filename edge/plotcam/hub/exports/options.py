"""What narrows or shapes an export. Each export uses the options that apply to it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Self

from plotcam.core.errors import PlotcamError
from plotcam.core.tables.write import Row
from plotcam.hub.analysis.model_choice import score_sets
from plotcam.hub.analysis.ranking import TRAITS, site_called
from plotcam.hub.db.idc_ratings import idc_models
from plotcam.hub.db.placement import Placement
from plotcam.hub.db.plots import layout
from plotcam.hub.db.store import Store

Table = tuple[Sequence[str], Iterable[Row]]


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    trait: str = TRAITS[0]
    model: str | None = None
    since: date | None = None
    until: date | None = None  # included
    plot: str | None = None
    site: str | None = None  # to rank alone
    covariates: Sequence[str] = ()
    study_id: str | None = None  # BrAPI's ids belong to the server that will take the file
    variable_ids: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.since and self.until and self.since > self.until:
            raise PlotcamError(f"the period ends on {self.until}, before it starts on {self.since}")

    def resolved(self, store: Store) -> Self:
        """With the layout's spelling of the site, and its id for a plot that is named by number."""
        return replace(
            self,
            plot=self.plot and Placement(store).resolve(self.plot),
            site=site_called(self.site, layout(store)) if self.site else None,
        )

    def for_wilt(self, store: Store) -> Self:
        """One `model` serves an export that has both wilt and IDC, and can be of only one."""
        return replace(self, model=None) if self.model in idc_models(store) else self

    def for_idc(self, store: Store) -> Self:
        is_of_wilt = any(one.model == self.model for one in score_sets(store))
        return replace(self, model=None) if is_of_wilt else self

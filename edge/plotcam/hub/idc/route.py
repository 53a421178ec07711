"""The trial's plots as a photographer meets them: in walking order, and by any of their names."""

from itertools import pairwise

from plotcam.core.errors import PlotcamError
from plotcam.core.filenames import parse_name
from plotcam.core.images import exif_plot
from plotcam.hub.db.plots import aliases, checked_plot, layout
from plotcam.hub.db.store import Store
from plotcam.hub.trial.layout import in_walking_order


class Route:
    def __init__(self, store: Store) -> None:
        self.stops = in_walking_order(layout(store))
        self.ids = [stop.id for stop in self.stops]
        self._following = dict(pairwise(self.ids))
        self._by_name = aliases(store) | {id: id for id in self.ids}

    def after(self, plot: str | None) -> str | None:
        """None after the last plot."""
        return self._following.get(plot or "")

    def resolve(self, plot: str) -> str:
        """The id of a plot that the user chose. With no layout, any will do."""
        if self.ids and plot not in self._by_name:
            raise PlotcamError(f"the layout has no plot {plot!r}")
        return self._by_name.get(plot) or checked_plot(plot)

    def named_by(self, content: bytes, name: str) -> str | None:
        """Any name can pass for an id, so it counts only if the layout bears it out."""
        named = filter(None, (exif_plot(content), parse_name(name, self._by_name).plot))
        return next(filter(None, map(self._by_name.get, named)) if self.ids else named, None)

"""Which scale a table is on, so that ratings on two scales never pass for one."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from plotcam.core.errors import PlotcamError
from plotcam.core.scales import EXPERTS_WILT, IDC_BY_EYE, OUR_IDC, OUR_WILT, RaterScale
from plotcam.hub.db.imported_ratings import ImportedRating
from plotcam.hub.db.seasons import in_season_of, season_id, season_in_view
from plotcam.hub.db.store import Store
from plotcam.hub.imports.receipt import Receipt
from plotcam.hub.times import epoch


def stated_scale(given: RaterScale | None, trait: str, receipt: Receipt) -> RaterScale | None:
    """The user's, or else the one in the trait's name."""
    if given is None:
        return RaterScale.to_read(trait)
    if RaterScale.stated_in(trait) not in (None, given):
        receipt.notes.append(f"The name {trait!r} states another scale than {given}.")
    return given


def peers_among(
    held: Sequence[ImportedRating], store: Store, times: Sequence[datetime | None]
) -> list[ImportedRating]:
    """People's ratings of the season that a table with these times belongs to."""
    first = next(filter(None, times), None)
    own = in_season_of(store, epoch(first)) if first else store
    period, is_in_view = season_in_view(own).times, season_id(own) == season_id(store)
    return [one for one in held if not one.photo and (one.at in period if one.at else is_in_view)]


def seasons_idc_scale(peers: Sequence[ImportedRating]) -> RaterScale | None:
    """For a table that states none: that of the season's other ratings by eye, if they have one."""
    if len(scales := {peer.scale for peer in peers if peer.scale}) > 1:
        raise PlotcamError("this season's ratings are on several scales: give this table's --scale")
    return RaterScale.parse(scales.pop()) if scales else None


def refuse_doubtful_wilt_scale(
    new: Sequence[ImportedRating], peers: Sequence[ImportedRating]
) -> None:
    """For a table that states no scale, and would fit that of the season's others as well."""
    values = _written(new)
    for text, source in {peer.scale: peer.source for peer in peers if peer.scale}.items():
        scale = RaterScale.parse(text)
        if scale not in (OUR_WILT, EXPERTS_WILT) and all(map(scale.holds, values)):
            raise _could_be_either(OUR_WILT, scale, source)


def refuse_doubtful_idc_scale(
    new: Sequence[ImportedRating], peers: Sequence[ImportedRating]
) -> None:
    """For a table that was given the scale of its `peers`, though a shorter one would hold it."""
    scale = RaterScale.parse(str(new[0].scale))
    for shorter in (OUR_IDC, IDC_BY_EYE):
        if max(shorter) < max(scale) and all(map(shorter.holds, _written(new))):
            raise _could_be_either(shorter, scale, next(one.source for one in peers if one.scale))


def refuse_mixed_idc_scales(new: Sequence[ImportedRating], kept: Sequence[ImportedRating]) -> None:
    """Ratings that stay as written can be pooled only with those that look to be on their scale."""
    as_written = defaultdict(list)
    for one in kept:
        if not one.scale:
            as_written[one.source].append(one)
    scale = RaterScale.parse(new[0].scale) if new[0].scale else _shortest_scale(new)
    is_converted = bool(new[0].scale) and scale != OUR_IDC
    for source, old in as_written.items():
        if is_converted or _shortest_scale(old) != scale:
            raise PlotcamError(
                f"{source} stated no scale, and was kept as written, with ratings up to "
                f"{max(_written(old)):g}. These might be ranked on another scale than "
                "they. Import that table again with --scale first, or undo it"
            )


def _shortest_scale(table: Sequence[ImportedRating]) -> RaterScale:
    return OUR_IDC if all(map(OUR_IDC.holds, _written(table))) else IDC_BY_EYE


def _written(ratings: Sequence[ImportedRating]) -> list[float]:
    return [one.written_value for one in ratings]


def _could_be_either(one: RaterScale, other: RaterScale, source: str) -> PlotcamError:
    return PlotcamError(
        f"this table states no scale, and could be on {one}, or on {other} as {source} is: "
        "give its --scale"
    )

"""Rated canopies, from a table that names photos or already holds their colour shares."""

import tempfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from plotcam.core.errors import PlotcamError
from plotcam.core.filenames import NamePattern, parse_name
from plotcam.core.images import find_pictures
from plotcam.core.scales import OUR_IDC, RaterScale, grading_note, nearest_grade
from plotcam.core.tables.headers import CANOPY_LABEL_COLUMNS
from plotcam.core.tables.read import Record, Table, read_table
from plotcam.idc import Result, Shares, rate_photos
from plotcam.idc.anchors import anchors_summary
from plotcam.idc.leaves import Leaves

_TABLE_NAMES = ("labels.csv", "class_label.xlsx")
_ARCHIVE_NAME = "images.zip"
_MAX_UNPACKED_BYTES = 100_000_000_000
_MAX_EXPANSION = 20  # photos hardly compress
_ZENODO_ENDING = "-p"


class Canopy(NamedTuple):
    name: str
    rating: int
    shares: Shares  # its hue is NaN if the table has shares but no hue
    plot: str | None
    genotype: str | None
    date: str | None
    leaves: Leaves | None = None  # None if it came from a table of shares


class _Measured(NamedTuple):
    shares: Shares
    leaves: Leaves | None = None


def read_canopies(
    path: Path,
    say: Callable[[str], None],
    *,
    photos: Path | None = None,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    scale: RaterScale | None = None,
    pattern: NamePattern | None = None,
    share_scale: float = 1,
    true_colour: bool = False,
) -> list[Canopy]:
    """`path` is a table, or a folder that holds one. What is left out is told to `say`."""
    path = _table_in(path) if path.is_dir() else path
    table = read_table(path, CANOPY_LABEL_COLUMNS, ["rating"], columns, sheet)
    if "rating" not in (columns or {}) and _holds_a_models_ratings(table):
        raise PlotcamError(
            f"'plotcam idc' wrote {path}, so its rating column may be a model's own: "
            "name the column of your ratings with --column rating=HEADER"
        )
    records = [record for record in table if record.text("rating")]
    if not records:
        raise PlotcamError(f"{path} has no ratings")
    ratings = _grades(table, records, scale, say)
    groups = [_groups(record, pattern) for record in records]
    if table.has("yellow_pct") and table.has("brown_pct") and not photos:
        measured = [_stated_shares(record, share_scale) for record in records]
    else:
        with _unpacked(photos or _photos_beside(path, table)) as folder:
            measured = _measure(_photos_of(table, records, folder), say, true_colour)
    faults = Counter(found for found in measured if isinstance(found, str))
    if faults:
        reasons = ", ".join(f"{count} {fault}" for fault, count in faults.most_common())
        say(f"Left out {faults.total()} of {len(records)} rated rows: {reasons}")
    return [
        Canopy(record["file"] or record["plot"], rating, found.shares, *group, found.leaves)
        for record, rating, found, group in zip(records, ratings, measured, groups, strict=True)
        if isinstance(found, _Measured)
    ]


def _table_in(folder: Path) -> Path:
    for name in _TABLE_NAMES:
        if (folder / name).is_file():
            return folder / name
    raise PlotcamError(f"{folder} holds no {' or '.join(_TABLE_NAMES)}: name the table itself")


def _holds_a_models_ratings(table: Table) -> bool:
    is_ours = table.positions["rating"] in table.places(["rating", "score"])
    return is_ours and bool(table.places(["model"]))


def _grades(
    table: Table, records: Sequence[Record], scale: RaterScale | None, say: Callable[[str], None]
) -> list[int]:
    scale = scale or table.rating_scale() or OUR_IDC
    ratings = [scale.converted(record.rating_on(scale), OUR_IDC) for record in records]
    if note := grading_note(scale, OUR_IDC, ratings):
        say(note)
    return list(map(nearest_grade, ratings))


def _groups(
    record: Record, pattern: NamePattern | None
) -> tuple[str | None, str | None, str | None]:
    """The plot, genotype and date: from their columns, or picked out of the canopy's name."""
    groups = {name: record.identifier(name) for name in ("plot", "genotype")}
    groups["date"] = record.text("date")
    if pattern:
        try:
            groups |= (found := pattern.groups(record["file"] or record["plot"]))
        except ValueError as error:
            raise record.error(str(error)) from error
        if "year" in found:
            groups["date"] = "-".join(found[part] for part in ("year", "month", "day"))
    return groups["plot"], groups["genotype"], groups["date"]


def _stated_shares(record: Record, scale: float) -> _Measured | str:
    yellow, brown, hue = (record.number(column) for column in Shares._fields)
    if yellow is None or brown is None:
        return "without shares"
    if not (0 <= yellow <= 100 and 0 <= brown <= 100):
        raise record.error("shares must be percentages, from 0 to 100")
    return _Measured(Shares(yellow * scale, brown * scale, float("nan") if hue is None else hue))


def _photos_beside(path: Path, table: Table) -> Path:
    archive = path.with_name(_ARCHIVE_NAME)
    return archive if archive.is_file() and not table.has("file") else path.parent


@contextmanager
def _unpacked(photos: Path) -> Iterator[Path]:
    if photos.is_dir():
        yield photos
        return
    with tempfile.TemporaryDirectory(prefix="plotcam-") as folder:
        try:
            with zipfile.ZipFile(photos) as archive:
                size = sum(member.file_size for member in archive.infolist())
                if size > min(_MAX_UNPACKED_BYTES, _MAX_EXPANSION * photos.stat().st_size):
                    raise PlotcamError(f"{photos} would unpack to {size:,} bytes: unpack it first")
                archive.extractall(folder)
        except (zipfile.BadZipFile, RuntimeError) as error:
            raise PlotcamError(f"cannot unpack {photos}: {error}") from error
        yield Path(folder)


def _photos_of(table: Table, records: Sequence[Record], folder: Path) -> list[Path | None]:
    """Each record's photo: the file that it names, or else the one named after its plot."""
    if not table.has("file") and not table.has("plot"):
        raise PlotcamError(f"{table.source} needs a file column, a plot column, or colour shares")
    column = "file" if table.has("file") else "plot"
    names = Counter(record[column] for record in records)
    candidates: dict[str | None, list[Path]] = {}
    for path in find_pictures([folder]):
        stem = path.stem.removesuffix(_ZENODO_ENDING)
        plot = stem if stem in names else parse_name(path, names).plot
        candidates.setdefault(path.name if column == "file" else plot, []).append(path)

    def photo_of(record: Record) -> Path | None:
        name = record[column].replace("\\", "/")
        if column == "file" and (folder / name).is_file():
            return folder / name
        found = candidates.get(name, [])
        if len(found) > 1 or (column == "plot" and names[name] > 1):
            raise record.error(
                f"{column} {name} has several photos or ratings: put each path in a file column"
            )
        return found[0] if found else None

    return [photo_of(record) for record in records]


def _measure(
    photos: Sequence[Path | None], say: Callable[[str], None], true_colour: bool
) -> list[_Measured | str]:
    """Shares, or why there are none. Unrated neighbours are read too: charts are among them."""
    rated = [photo for photo in photos if photo]
    folders = dict.fromkeys(photo.parent for photo in rated)
    nearby = [
        path for folder in folders for path in find_pictures([folder]) if path.parent == folder
    ]
    results = dict(rate_photos([*rated, *nearby], None, true_colour=true_colour))
    if summary := anchors_summary(results[one].anchor for one in rated if results[one].shares):
        say(summary)
    return [_found(results[photo]) if photo else "without a photo" for photo in photos]


def _found(result: Result) -> _Measured | str:
    return _Measured(result.shares, result.leaves) if result.shares else result.quality.value

"""What people call the columns of each kind of table."""

import re
from collections.abc import Mapping, Sequence

# Our name for each column, and the headers that mean it. If a table has several, the first wins.
Columns = Mapping[str, Sequence[str]]


def header_key(text: str) -> str:
    """What is left of a header without case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", text).casefold()


# The results that the hub adds to a Field Book file, which come back in the app's exports.
OWN_RESULT = re.compile(
    r"(wilt|idc)_((midday_mean|p90|hours_wilted)_)?"
    r"(rank|season_mean|last|last_day|last_anchor|simulated|trait)"
)

# fmt: off
PLOT_NUMBER = (
    "plot", "plot_no", "plot_number", "plot_num", "plot_nr", "plots", "plot_name", "plot_code",
)
PLAIN_TREATMENT = ("treatment", "treatments", "trt", "treat", "treatment_name")
_PLOT = (
    "plot_id", "unique_id", "observationUnitName", "plot_name", "observationUnitDbId", *PLOT_NUMBER,
    "recid", "record_id", "parcela", "parcelle", "id",
)
_RANGE = ("range", "range_no", "range_number", "range_id")
_TRAIT = ("trait", "variable", "observationVariableName")
# Plot numbers may start again in each of these.
_GROUPS: Columns = {
    "site": ("site", "site_name", "environment", "env", "location", "location_name", "loc"),
    "trial": ("trial", "trial_name", "study_name", "study", "experiment", "expt"),
    "rep": (
        "rep", "replicate", "replication", "rep_no", "rep_number", "rep_id", "repetition", "r",
    ),
    "block": ("block", "blk", "block_no", "block_number", "block_id", "bloc", "iblock"),
    "subplot": ("subplot", "splots", "subplot_number"),
}

# For `plotcam hub import`.

LAYOUT_COLUMNS: Columns = {
    "plot": _PLOT,
    "genotype": (
        "genotype", "genotype_name", "geno", "gen", "germplasm", "germplasm_name", "line",
        "line_name", "variety", "variety_name", "cultivar", "strain", "accession",
        "accession_name", "seed_name", "entry_name", "hybrid", "designation", "genotype_id",
        "line_id", "genotypes", "lines", "varieties", "entry", "entry_no", "entry_number", "name",
        "pedigree",
    ),
    "treatment": (
        "water_treatment", "irrigation_treatment", "drought_treatment", "water_trt", "water_regime",
        *PLAIN_TREATMENT, "regime", "irrigation", "water", "watering",
    ),
    **_GROUPS,
    "row": ("row", "row_no", "row_number", "row_num", "row_id", "field_row", "pass"),
    "column": (
        "column", "col", "column_no", "column_number", "column_id", "col_no", "col_number",
        "col_num", "col_id", "field_column", *_RANGE,
    ),
    "range": _RANGE,  # with a column and no row, this is the row
    "number": PLOT_NUMBER,
    "check": ("check", "checks", "is_check", "is_a_control", "entry_type"),
    "camera": ("camera", "camera_name", "camera_id", "cam"),
    "unit_db_id": ("observationUnitDbId",),
    "study_db_id": ("studyDbId",),
}

_RATING_COLUMNS: Columns = {
    "plot": _PLOT,
    "number": PLOT_NUMBER,
    **_GROUPS,
    "trait": _TRAIT,
    "time": ("timestamp", "observationTimeStamp", "datetime", "taken_at", "time"),
    "rater": ("person", "rater", "collector", "observer", "scorer"),
}

WILT_RATING_COLUMNS: Columns = {
    **_RATING_COLUMNS,
    "rating": ("value", "rating", "wilt", "score"),
    "date": ("date", "day"),
}

IDC_RATING_COLUMNS: Columns = {
    **_RATING_COLUMNS,
    "rating": ("idc", "idc_rating", "idc_score", "rating", "score", "field_visual_rating", "value"),
    "date": (),
    "unrounded": ("score",),
    **dict.fromkeys(("yellow_pct", "brown_pct", "hue_deg", "file", "model"), ()),
    **dict.fromkeys(("rating_low", "rating_high", "anchor", "stretch", "detail"), ()),
}

# For `plotcam provision`, which also takes the keys of a camera's config.

CAMERA_COLUMNS: Columns = {
    "camera": ("camera", "camera_name", "camera_id", "cam", "hostname", "name"),
    "plot": _PLOT,
    "region": ("region", "view"),
    "latitude": ("latitude", "lat"),
    "longitude": ("longitude", "lon", "long", "lng"),
    "timezone": ("timezone", "zone", "tz"),
    "file": ("model",),
}

# For `plotcam train`.

FRAME_LABEL_COLUMNS: Columns = {
    "file": ("file", "filename", "fullID", "path", "image", "frame", "photo", "picture"),
    "rating": ("rating", "annotation", "label", "class", "wilt", "wilting", "score"),
    "plot": ("plot", "plot id", "treatment_camera"),
    "time": ("time", "taken_at", "timestamp", "datetime", "date"),
    "fold": ("fold",),
    "rater": ("rater", "person", "annotator"),
}

CANOPY_LABEL_COLUMNS: Columns = {
    "file": ("file", "filename", "file name", "photo", "image", "path"),
    "rating": ("field visual rating", "fvr", "rating", "idc score", "idc", "score", "label"),
    "plot": ("plot id", "plot", "plot no", "plot number"),
    "genotype": ("genotype", "line", "variety", "accession", "entry"),
    "date": ("date", "day", "time point"),
    "yellow_pct": ("yellow pct", "percyellow", "yellow"),
    "brown_pct": ("brown pct", "percbrown", "brown"),
    "hue_deg": ("hue deg", "hue"),
}
# fmt: on

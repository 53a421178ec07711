"""The set-up page's imports. One that would overwrite anything shows its receipt first."""

import secrets
from collections import OrderedDict
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple

from fastapi import APIRouter, File, Response, UploadFile
from pydantic import BaseModel, Field

from plotcam.core.errors import PlotcamError
from plotcam.core.scales import RaterScale
from plotcam.core.tables.headers import IDC_RATING_COLUMNS, LAYOUT_COLUMNS, WILT_RATING_COLUMNS
from plotcam.core.tables.read import MissingColumnError, Upload
from plotcam.hub.imports.batch import Terms
from plotcam.hub.imports.idc import import_idc_ratings
from plotcam.hub.imports.plots import import_layout
from plotcam.hub.imports.rating_table.revisions import Intent
from plotcam.hub.imports.ratings import DEFAULT_WITHIN_MIN, import_ratings
from plotcam.hub.imports.receipt import Receipt
from plotcam.hub.imports.undo import undo_import
from plotcam.hub.imports.weather import WEATHER_COLUMNS, import_weather
from plotcam.hub.imports.weather.stamps import DateOrder
from plotcam.hub.web.current import current_request
from plotcam.hub.web.forms import done
from plotcam.hub.web.parameters import MayBeBlank, RowId, Text, TheStore

router = APIRouter(prefix="/setup")

MAX_TABLE_BYTES = 20_000_000
UPLOAD_LIMITS_BYTES = {
    f"{router.prefix}/{name}": MAX_TABLE_BYTES for name in ("layout", "ratings", "weather")
}

_MAX_WAITING = 4  # each holds its file in memory
_RECEIPTS = "/setup#imports"

Importer = Callable[..., Receipt]  # takes only `terms`, by name


class Waiting(NamedTuple):
    """An import whose receipt the user has yet to accept."""

    token: str
    importer: Importer
    terms: Terms
    receipt: Receipt


@dataclass
class _NotAcceptedError(Exception):
    receipt: Receipt


class WaitingImports(OrderedDict[str, Waiting]):
    def keep(self, importer: Importer, terms: Terms, receipt: Receipt) -> str:
        token = secrets.token_urlsafe(6)
        self[token] = Waiting(token, importer, terms, receipt)
        if len(self) > _MAX_WAITING:
            self.popitem(last=False)
        return token


class TableForm(BaseModel, extra="allow"):
    """Its other fields give the headers of columns, by our name for each."""

    file: UploadFile
    sheet: Text = None
    season: Text = None
    dry_run: bool = False

    def upload(self) -> Upload:
        return Upload(self.file.filename or "the file", self.file.file.read())

    def headers(self, names: Collection[str]) -> dict[str, str]:
        given = {name: str(text).strip() for name, text in (self.model_extra or {}).items()}
        return {name: given[name] for name in names if given.get(name)}

    def terms(self) -> Terms:
        return Terms(dry_run=self.dry_run, season=self.season)


class LayoutForm(TableForm):
    replace: bool = False
    id_from_place: bool = False


class RatingsForm(TableForm):
    kind: Literal["wilt", "idc"]
    chosen_trait: Text = None
    scale: Text = None
    at: Text = None
    unnamed_rater: Text = None
    within_min: Annotated[int, Field(ge=1, le=720)] = DEFAULT_WITHIN_MIN
    day_first: Annotated[bool | None, MayBeBlank] = None
    intent: Annotated[Intent | None, MayBeBlank] = None


class WeatherForm(TableForm):
    zone: Text = None
    date_order: Annotated[DateOrder | None, MayBeBlank] = None

    def terms(self) -> Terms:
        return Terms(dry_run=self.dry_run, timezone=self.zone)


@router.post("/layout")
def upload_layout(store: TheStore, form: Annotated[LayoutForm, File()]) -> Response:
    table = form.upload(), form.headers(LAYOUT_COLUMNS), form.sheet
    options = form.model_dump(include={"replace", "id_from_place"})
    return submit(partial(import_layout, store, *table, **options), form.terms())


@router.post("/ratings")
def upload_ratings(store: TheStore, form: Annotated[RatingsForm, File()]) -> Response:
    options: dict[str, Any] = form.model_dump(include={"sheet", "at", "day_first", "intent"})
    options |= {"trait": form.chosen_trait, "rater": form.unnamed_rater}
    options["scale"] = form.scale and RaterScale.parse(form.scale)
    if form.kind == "idc":
        importer = partial(import_idc_ratings, overrides=form.headers(IDC_RATING_COLUMNS))
    else:
        headers = form.headers(WILT_RATING_COLUMNS)
        importer = partial(import_ratings, overrides=headers, within_min=form.within_min)
    return submit(partial(importer, store, form.upload(), **options), form.terms())


@router.post("/weather")
def upload_weather(store: TheStore, form: Annotated[WeatherForm, File()]) -> Response:
    options = {
        "overrides": form.headers(WEATHER_COLUMNS),
        **form.model_dump(include={"sheet", "date_order"}),
    }
    return submit(partial(import_weather, store, form.upload(), **options), form.terms())


@router.post("/waiting/{token}/accept")
def accept(token: str) -> Response:
    if (one := waiting_imports().pop(token, None)) is None:
        raise PlotcamError("that import is no longer waiting: send its file again")
    return submit(one.importer, replace(one.terms, dry_run=False), accepted=one.receipt)


@router.post("/waiting/{token}/cancel")
def cancel(token: str) -> Response:
    waiting_imports().pop(token, None)
    return done(_RECEIPTS, "Nothing was imported.")


@router.post("/imports/{id}/undo")
def undo(store: TheStore, id: RowId) -> Response:
    return done(_RECEIPTS, " ".join([f"Undid import {id}.", *undo_import(store, id).notes]))


def submit(importer: Importer, terms: Terms, accepted: Receipt | None = None) -> Response:
    """Import, unless that overwrites something other than what the user has `accepted`."""

    def check(receipt: Receipt) -> None:
        if receipt.overwritten and not (accepted and _losses(accepted) == _losses(receipt)):
            raise _NotAcceptedError(receipt)

    try:
        receipt = importer(terms=replace(terms, check=check))
    except MissingColumnError as error:
        raise PlotcamError(f"{error}. Name it under “More options”") from error
    except _NotAcceptedError as error:
        return _show_first(importer, terms, error.receipt)
    if terms.dry_run:
        return _show_first(importer, terms, receipt)
    if receipt.problems:
        return done(_RECEIPTS, "Saved, but not all of it: see what was left out.", "warn")
    return done(_RECEIPTS, "Saved.")


def _show_first(importer: Importer, terms: Terms, receipt: Receipt) -> Response:
    return done(f"/setup?waiting={waiting_imports().keep(importer, terms, receipt)}#imports")


def waiting_imports() -> WaitingImports:
    waiting: WaitingImports = current_request.get().app.state.waiting_imports
    return waiting


def _losses(receipt: Receipt) -> tuple[int, list[str]]:
    return receipt.overwritten, receipt.examples

"""Exports, streamed: as files, and any table as JSON."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Path, Response
from fastapi.responses import StreamingResponse

from plotcam.core.tables.write import json_chunks
from plotcam.hub.exports import DOWNLOADS, TABLES, ExportOptions, export_table
from plotcam.hub.web.parameters import RankingChoice, Text, TheSeason
from plotcam.hub.web.traits import TraitName

router = APIRouter(prefix="/api/v1", tags=["Exports"])


def _options(
    choice: RankingChoice, trait: TraitName | Literal["idc"] = "midday_mean", plot: Text = None
) -> ExportOptions:
    return replace(choice, trait=trait, plot=plot)


Options = Annotated[ExportOptions, Depends(_options)]


@router.get("/downloads/{name}", response_class=StreamingResponse)
def download(
    store: TheSeason, name: Annotated[str, Path(description=", ".join(DOWNLOADS))], options: Options
) -> Response:
    """An export as a file."""
    if (file := DOWNLOADS.get(name)) is None:
        raise HTTPException(404, f"There is no such download. Choose from {', '.join(DOWNLOADS)}.")
    headers = {"content-disposition": f'attachment; filename="{file.file_name}"'}
    return StreamingResponse(_started(file.chunks(store, options)), 200, headers, file.media_type)


@router.get("/tables/{name}", response_model=list[dict[str, object]])
def get_table(
    store: TheSeason, name: Annotated[str, Path(description=", ".join(TABLES))], options: Options
) -> Response:
    """The rows of a CSV export, as an array of objects."""
    chunks = json_chunks(*export_table(store, name, options))
    return StreamingResponse(_started(chunks), media_type="application/json")


def _started(chunks: Iterable[str | bytes]) -> Iterator[str | bytes]:
    """Make the first chunk now: once the answer has begun, a failure can no longer be explained."""
    rest = iter(chunks)
    return chain(list(islice(rest, 1)), rest)

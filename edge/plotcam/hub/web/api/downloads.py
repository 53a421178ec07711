"""Exports, streamed: as files, and any table as JSON."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Path, Response
from fastapi.responses import HTMLResponse, StreamingResponse

from plotcam.core.tables.write import json_chunks
from plotcam.hub.exports import DOWNLOADS, TABLES, ExportOptions, export_table
from plotcam.hub.web.parameters import RankingChoice, Text, TheSeason
from plotcam.hub.web.report import report_html
from plotcam.hub.web.traits import RankedTrait

router = APIRouter(prefix="/api/v1", tags=["Exports"])

_BLOCK_BYTES = 500_000


def _options(
    choice: RankingChoice, trait: Literal["idc"] | RankedTrait = "midday_mean", plot: Text = None
) -> ExportOptions:
    return replace(choice, trait=trait, plot=plot)


Options = Annotated[ExportOptions, Depends(_options)]


@router.get("/downloads/report", response_class=HTMLResponse)
def download_report(store: TheSeason, options: Options) -> Response:
    """The season's results as one HTML file."""
    return HTMLResponse(report_html(store, options), 200, _saved_as("report.html"))


@router.get("/downloads/{name}", response_class=StreamingResponse)
def download(
    store: TheSeason, name: Annotated[str, Path(description=", ".join(DOWNLOADS))], options: Options
) -> Response:
    """An export as a file."""
    if (file := DOWNLOADS.get(name)) is None:
        raise HTTPException(404, f"There is no such download. Choose from {', '.join(DOWNLOADS)}.")
    headers = _saved_as(file.file_name)
    return StreamingResponse(_streamed(file.chunks(store, options)), 200, headers, file.media_type)


@router.get("/tables/{name}", response_model=list[dict[str, object]])
def get_table(
    store: TheSeason, name: Annotated[str, Path(description=", ".join(TABLES))], options: Options
) -> Response:
    """The rows of a CSV export, as an array of objects."""
    chunks = json_chunks(*export_table(store, name, options))
    return StreamingResponse(_streamed(chunks), media_type="application/json")


def _saved_as(file_name: str) -> dict[str, str]:
    return {"content-disposition": f'attachment; filename="{file_name}"'}


def _streamed(chunks: Iterable[str | bytes]) -> Iterator[bytes]:
    """Make the first block now: once the answer has begun, a failure can no longer be explained."""
    blocks = _blocks(chunks)
    return chain([next(blocks)], blocks)


def _blocks(chunks: Iterable[str | bytes]) -> Iterator[bytes]:
    """Few and large, since each is handed from thread to thread on its way out."""
    block = io.BytesIO()
    for chunk in chunks:
        block.write(chunk.encode() if isinstance(chunk, str) else chunk)
        if block.tell() >= _BLOCK_BYTES:
            yield block.getvalue()
            block = io.BytesIO()
    yield block.getvalue()

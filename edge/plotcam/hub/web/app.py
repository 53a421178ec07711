"""The application: its routes behind its guard."""

import asyncio
from pathlib import Path

from fastapi import FastAPI, Response
from starlette.middleware.gzip import GZipMiddleware
from starlette.staticfiles import StaticFiles

from plotcam.hub.db.store import Store
from plotcam.hub.live import LiveState
from plotcam.hub.web import colours, errors
from plotcam.hub.web.access import Access
from plotcam.hub.web.api import downloads, idc, pictures, rating, results, trial
from plotcam.hub.web.forms import Outcomes
from plotcam.hub.web.guard import Guard
from plotcam.hub.web.once import Once
from plotcam.hub.web.pages import (
    camera,
    camera_settings,
    field,
    idc_batch,
    imports,
    morning,
    plot,
    ranking,
    rate,
    reference,
    setup,
    sign_in,
)
from plotcam.hub.web.pages import idc as idc_pages
from plotcam.hub.web.sessions import Sessions

_PAGES = (
    field,
    plot,
    morning,
    camera,
    camera_settings,
    ranking,
    rate,
    idc_pages,
    idc_batch,
    setup,
    imports,
    reference,
)
_API = (results, trial, downloads, pictures, rating, idc)
_UPLOAD_LIMITS_BYTES = imports.UPLOAD_LIMITS_BYTES | idc.UPLOAD_LIMITS_BYTES


def create_app(
    store: Store, access: Access | None = None, live: LiveState | None = None
) -> FastAPI:
    access = access or Access()
    # FastAPI's own documentation pages load scripts from the internet: /api stands in for them.
    app = FastAPI(title="plotcam hub", version="1", docs_url=None, redoc_url=None)
    app.state.store = store
    app.state.live = live or LiveState()
    app.state.decoder = asyncio.Lock()
    app.state.outcomes = Outcomes()
    app.state.waiting_imports = imports.WaitingImports()
    app.state.sessions = Sessions(store, access.password) if access.password else None
    for page in (*_PAGES, sign_in) if access.password else _PAGES:
        app.include_router(page.router, include_in_schema=False)
    for part in _API:
        app.include_router(part.router)
    app.add_api_route("/static/scales.css", _scales, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in errors.REPORTED:
        app.add_exception_handler(kind, errors.report)
    app.add_middleware(Once)
    app.add_middleware(GZipMiddleware, compresslevel=3)
    app.add_middleware(Guard, access, app.state.sessions, _UPLOAD_LIMITS_BYTES)
    return app


async def _scales() -> Response:
    return Response(colours.style_sheet(), media_type="text/css")

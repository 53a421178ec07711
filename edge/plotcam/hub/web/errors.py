"""One sentence that names the cause: as a page for a person, as JSON for a program."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.exceptions import HTTPException

from plotcam.core.errors import PlotcamError
from plotcam.hub.db.store import StoreError
from plotcam.hub.web.rendering import render, sentence

REPORTED = (HTTPException, PlotcamError, RequestValidationError)


def wants_page(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "")


def referring_path(request: Request) -> str | None:
    """The page of this hub that the request came from."""
    _, host, path = request.headers.get("referer", "").partition(f"//{request.url.netloc}/")
    return "/" + path.lstrip("/\\") if host else None


def report(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException(status_code=405) if request.method == "GET" and _is_form(request):
            return RedirectResponse("/" + request.url.path.split("/")[1], 303)
        case HTTPException():
            status, detail, headers = error.status_code, error.detail, error.headers
        case RequestValidationError():
            status, detail, headers = 422, "; ".join(map(_cause, error.errors())), None
        case StoreError():
            status, detail, headers = 503, sentence(str(error)), None
        case _:
            status, detail, headers = 400, sentence(str(error)), None
    if wants_page(request):
        heading = HTTPStatus(status).phrase.capitalize()
        back = referring_path(request)
        return render("error", status=status, heading=heading, detail=detail, back=back)
    return JSONResponse({"detail": detail}, status, headers)


def _is_form(request: Request) -> bool:
    """A form's address lies under its page's. A browser asks for it when it reopens a tab."""
    return wants_page(request) and request.url.path.count("/") > 1


def _cause(fault: Mapping[str, Any]) -> str:
    is_unknown = fault["type"] == "extra_forbidden"
    return f"{fault['loc'][-1]}: {'no such key; see /api' if is_unknown else fault['msg']}"

"""One sentence that names the cause: as a page for a person, as JSON for a program."""

from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from plotcam.core.errors import PlotcamError
from plotcam.hub.db.store import StoreError
from plotcam.hub.web.rendering import render, sentence

REPORTED = (HTTPException, PlotcamError, RequestValidationError)


def wants_page(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "")


def report(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            status, detail, headers = error.status_code, error.detail, error.headers
        case RequestValidationError():
            causes = (f"{cause['loc'][-1]}: {cause['msg']}" for cause in error.errors())
            status, detail, headers = 422, "; ".join(causes), None
        case StoreError():
            status, detail, headers = 503, sentence(str(error)), None
        case _:
            status, detail, headers = 400, sentence(str(error)), None
    if wants_page(request):
        heading = HTTPStatus(status).phrase.capitalize()
        return render("error", status=status, heading=heading, detail=detail)
    return JSONResponse({"detail": detail}, status, headers)

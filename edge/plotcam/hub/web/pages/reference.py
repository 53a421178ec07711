"""The API's description, for people."""

from collections import defaultdict

from fastapi import APIRouter, Request, Response

from plotcam.hub.web.parameters import TheStore
from plotcam.hub.web.rendering import render

router = APIRouter()


@router.get("/api")
def reference_page(request: Request, store: TheStore) -> Response:
    topics = defaultdict(list)
    for path, operations in request.app.openapi()["paths"].items():
        for method, operation in operations.items():
            topics[operation["tags"][0]].append({"method": method, "path": path, **operation})
    return render("reference", store, topics=topics)

"""Trading the password for a session."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from plotcam.hub.web.access import SESSION_S, TooManyGuessesError
from plotcam.hub.web.guard import SIGN_IN_PATH, client, session_cookie
from plotcam.hub.web.rendering import render

router = APIRouter()

_OUR_PATH = re.compile(r"/(?![/\\])[!-~]*")  # browsers read //host and /\host as other sites


@router.get(SIGN_IN_PATH)
async def sign_in_page(then: str = "/") -> Response:
    return render("sign_in", then=then)


@router.post(SIGN_IN_PATH)
async def sign_in(
    request: Request, password: Annotated[str, Form()] = "", then: Annotated[str, Form()] = "/"
) -> Response:
    sessions = request.app.state.sessions
    try:
        if not sessions.accepts_password(password, client(request)):
            return render("sign_in", status=403, then=then, trouble="That is not the password.")
    except TooManyGuessesError as error:
        return render("sign_in", status=429, then=then, trouble=str(error))
    response = RedirectResponse(then if _OUR_PATH.fullmatch(then) else "/", 303)
    response.set_cookie(
        session_cookie(request),
        sessions.new_token(),
        max_age=SESSION_S,
        httponly=True,
        samesite="lax",
        secure=request.url.scheme == "https",
    )
    return response

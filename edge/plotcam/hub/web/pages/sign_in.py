"""Trading the password for a session, and ending one."""

from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response

from plotcam.hub.web.forms import done, our_page
from plotcam.hub.web.guard import SIGN_IN_PATH, SIGN_OUT_PATH, client, session_cookie
from plotcam.hub.web.rendering import render
from plotcam.hub.web.sessions import SESSION_S, Sessions, TooManyGuessesError

router = APIRouter()

_UNSENT = "You were signed out, so nothing was saved. Sign in, then send it again."


@router.get(SIGN_IN_PATH)
async def sign_in_page(request: Request, then: str = "/", unsent: bool = False) -> Response:
    sessions: Sessions = request.app.state.sessions
    if sessions.accepts_token(_token(request)):  # as after Back
        return done(our_page(then))
    return render("sign_in", then=then, trouble=_UNSENT if unsent else "")


@router.post(SIGN_IN_PATH)
def sign_in(
    request: Request, password: Annotated[str, Form()] = "", then: Annotated[str, Form()] = "/"
) -> Response:
    sessions: Sessions = request.app.state.sessions
    try:
        if not sessions.accepts_password(password, client(request)):
            raise HTTPException(403, "That is not the password.")
    except TooManyGuessesError as error:
        raise HTTPException(429, str(error)) from error
    response = done(our_page(then))
    response.set_cookie(
        session_cookie(request),
        sessions.start(),
        max_age=SESSION_S,
        httponly=True,
        samesite="lax",
        secure=request.url.scheme == "https",
    )
    return response


@router.post(SIGN_OUT_PATH)
def sign_out(request: Request) -> Response:
    sessions: Sessions = request.app.state.sessions
    if sessions.accepts_token(token := _token(request)):
        sessions.end(token)
    response = done(SIGN_IN_PATH, "You are signed out.")
    response.delete_cookie(session_cookie(request))
    return response


def _token(request: Request) -> str:
    return request.cookies.get(session_cookie(request), "")

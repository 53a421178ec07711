"""The request that is being answered, for the parts of a page that every route shares."""

from contextvars import ContextVar

from starlette.requests import Request

current_request: ContextVar[Request] = ContextVar("current_request")

"""A change that is sent twice under one `Idempotency-Key` is made once, and answered alike."""

import asyncio
from collections import OrderedDict
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_MAX_REMEMBERED = 2000


@dataclass
class _Action:
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    reply: list[Message] = field(default_factory=list)

    @property
    def has_succeeded(self) -> bool:
        return bool(self.reply) and self.reply[0]["status"] < 400


class Once:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._actions: OrderedDict[tuple[str, str, str], _Action] = OrderedDict()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        if scope["method"] in ("GET", "HEAD") or "idempotency-key" not in headers:
            await self._app(scope, receive, send)
            return
        action = self._action(scope["method"], scope["path"], headers["idempotency-key"])
        async with action.turn:  # a repeat may come while the first is still at work
            if action.has_succeeded:
                await _discard_body(receive)
            else:
                action.reply = await self._reply_to(scope, receive)
            start, *body = action.reply
        # Copies, since the layers around this one edit what they pass on.
        start = {**start, "headers": list(start["headers"])}
        if start["status"] == 303 and headers.get("prefer") == "return=minimal":
            start["status"] = 204  # a script cannot read where a redirect leads, only follow it
        for message in (start, *map(dict, body)):
            await send(message)

    def _action(self, method: str, path: str, key: str) -> _Action:
        if len(self._actions) >= _MAX_REMEMBERED:
            self._actions.popitem(last=False)
        return self._actions.setdefault((method, path, key), _Action())

    async def _reply_to(self, scope: Scope, receive: Receive) -> list[Message]:
        reply = []

        async def note(message: Message) -> None:
            reply.append(message)

        await self._app(scope, receive, note)
        return reply


async def _discard_body(receive: Receive) -> None:
    """A browser that is answered in the middle of an upload takes it for a broken connection."""
    while (await receive()).get("more_body"):
        pass

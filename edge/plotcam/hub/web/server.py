"""Serving the pages from a background thread, so that the caller keeps the signals."""

import gc
import socket
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import uvicorn
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp

from plotcam.core.errors import PlotcamError
from plotcam.hub.db.store import Store
from plotcam.hub.imports.weather.units import unit_registry
from plotcam.hub.live import LiveState
from plotcam.hub.web.access import Access
from plotcam.hub.web.app import create_app
from plotcam.hub.web.rendering import compile_templates

_SHUTDOWN_GRACE_S = 3
_NOTICE_REFRESH_S = 10


@contextmanager
def serving(
    store: Store, port: int, access: Access | None = None, live: LiveState | None = None
) -> Iterator[str]:
    """Serve the hub's pages while the block runs, and yield their URL. Port 0 picks a free one."""
    access = access or Access()
    app = create_app(store, access, live)
    # Each is slow once. Better now than on somebody's first visit.
    app.openapi()
    compile_templates()
    unit_registry()
    with _served(app, access.host, port) as url:
        yield url


def serving_notice(text: str, port: int, access: Access) -> AbstractContextManager[str]:
    """Answer every request with `text`, for a hub that cannot open. Strangers can read it."""
    headers = {"cache-control": "no-store", "refresh": str(_NOTICE_REFRESH_S)}
    return _served(PlainTextResponse(text, 503, headers), access.host, port)


@contextmanager
def _served(app: ASGIApp, host: str, port: int) -> Iterator[str]:
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=_SHUTDOWN_GRACE_S,
    )
    server = uvicorn.Server(config)
    with _listen(host, port) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), name="pages", daemon=True)
        thread.start()
        gc.freeze()  # or any large request would set the collector searching all that is loaded
        try:
            yield _url(*listener.getsockname()[:2])
        finally:
            server.should_exit = True
            thread.join()
            gc.unfreeze()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise PlotcamError(f"cannot serve pages at {host} port {port}: {error}") from error
    # Connections inherit this. Without it each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(address: str, port: int) -> str:
    if address in ("0.0.0.0", "::"):
        address = socket.gethostname()
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"

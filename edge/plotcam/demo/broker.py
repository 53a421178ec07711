"""A broker inside this process, so that the demo needs nothing installed beside Python."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from amqtt.broker import Broker as AmqttBroker

from plotcam.core.protocol.link import Broker

_STOP_WAIT_S = 5


@contextmanager
def embedded_broker() -> Iterator[Broker]:
    """Listen on a free port of loopback while the block runs."""
    logging.getLogger("amqtt").setLevel(logging.CRITICAL)  # it warns of each client that leaves
    address = f"127.0.0.1:{_free_port()}"
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="broker", daemon=True)
    thread.start()
    try:
        server = asyncio.run_coroutine_threadsafe(_start(address), loop).result()
        try:
            yield Broker(f"mqtt://{address}", protocol="3.1.1")  # amqtt knows no other
        finally:
            asyncio.run_coroutine_threadsafe(server.shutdown(), loop).result(_STOP_WAIT_S)
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


async def _start(address: str) -> AmqttBroker:
    server = AmqttBroker(
        {
            "listeners": {"default": {"type": "tcp", "bind": address}},
            "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {}},
        }
    )
    await server.start()
    return server


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port: int = probe.getsockname()[1]
        return port

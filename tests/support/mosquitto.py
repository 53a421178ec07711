"""A real Mosquitto on loopback, and a client that records what it hears."""

import getpass
import os
import queue
import shutil
import socket
import subprocess
import time

from plotcam.core.protocol.link import Acknowledged, Broker, Connected, Link, Received

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin:/usr/local/sbin")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, timeout_s=60):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout_s} s: {condition}"
        time.sleep(0.02)
    return value


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Mosquitto:
    def __init__(self, folder, settings="allow_anonymous true"):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.log = folder / f"mosquitto-{self.port}.log"
        self._config = self.log.with_suffix(".conf")
        self._config.write_text(
            f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\n{settings}\n"
        )
        self._process = None

    def start(self):
        with self.log.open("a") as log:
            self._process = subprocess.Popen([MOSQUITTO, "-c", self._config], stderr=log)
        wait_until(lambda: self._process.poll() is not None or is_listening(self.port))
        assert self._process.poll() is None, self.log.read_text()
        return self

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()


class Client:
    """Connects and subscribes before it returns; `received` fills as messages arrive."""

    def __init__(self, broker, *topics):
        self.received = []
        self._events = queue.SimpleQueue()
        self.link = Link(Broker(broker) if isinstance(broker, str) else broker, "", self._on_event)
        self.link.start()
        event = self._events.get(timeout=30)
        assert isinstance(event, Connected), event
        if topics:
            self._answer_to(self.link.subscribe(*topics))

    def publish(self, topic, payload, retain=False):
        """Return the broker's refusal, or None."""
        return self._answer_to(self.link.publish(topic, payload, retain=retain))

    def payloads(self, kind):
        return [message.payload for message in self.received if message.topic.endswith(f"/{kind}")]

    def _on_event(self, event):
        (self.received.append if isinstance(event, Received) else self._events.put)(event)

    def _answer_to(self, mid):
        while True:
            event = self._events.get(timeout=30)
            if isinstance(event, Acknowledged) and event.mid == mid:
                return event.refusal

import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from plotcam.core.errors import PlotcamError
from plotcam.train.wilt import fetch
from plotcam.train.wilt.labels import load_labels
from plotcam.train.wilt.options import Source

NAME = "3-106_12_08_2019_06_30_40.jpg"
TABLE = f",treatment_camera,fullID,,Annotation\n0,3-106,{NAME},,2\n".encode()
ZIP, CSV = fetch.FRAMES.name, fetch.ANNOTATIONS.name


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, self.path.lstrip("/")
        start = int(self.headers["Range"][6:-1]) if server.resumes else 0
        server.requests.append((name, start))
        if self.headers["User-Agent"].startswith("Python"):
            self.send_error(403)
            return
        if server.refusals:
            self.send_response(server.refusals.pop(0))
            self.send_header("Retry-After", "0")
            self.end_headers()
            return
        if name not in server.files or start >= len(server.files[name]):
            self.send_error(416 if name in server.files else 404)
            return
        body = server.files[name][start:]
        self.send_response(206 if server.resumes else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: server.cut_after])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """A small set laid out like the public one, on loopback."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr(f"full_data/{NAME}", b"leaf" * 2500)
    monkeypatch.setattr(fetch, "FRAMES", fetch.Remote(ZIP, size_bytes=archive.tell()))
    monkeypatch.setattr(fetch, "ANNOTATIONS", fetch.Remote(CSV, md5=hashlib.md5(TABLE).hexdigest()))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests = {ZIP: archive.getvalue(), CSV: TABLE}, []
        server.resumes, server.cut_after, server.refusals = True, None, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_what_is_fetched_can_be_trained_on_and_is_fetched_once(server, train, tmp_path):
    for _ in range(2):
        table = train("fetch", tmp_path, "--url", server.url).stdout.strip()
    [label] = load_labels(Source(table))
    assert (label.path.read_bytes(), label.rating) == (b"leaf" * 2500, 2)
    assert server.requests == [(CSV, 0), (ZIP, 0)]


def test_a_cut_download_resumes_within_a_run_and_across_runs(server, tmp_path):
    server.cut_after = 1500
    with pytest.raises(PlotcamError, match="again to resume"):
        fetch.fetch_dataset(tmp_path, server.url)
    fetch.fetch_dataset(tmp_path, server.url)
    assert [start for name, start in server.requests if name == ZIP] == list(range(0, 10_000, 1500))
    assert (tmp_path / ZIP).read_bytes() == server.files[ZIP]


@pytest.mark.parametrize(("resumes", "have_bytes"), [(False, 100), (True, None)])
def test_a_part_on_disk_is_not_repeated(server, tmp_path, resumes, have_bytes):
    server.resumes = resumes
    (tmp_path / f"{ZIP}.partial").write_bytes(server.files[ZIP][:have_bytes])
    fetch.fetch_dataset(tmp_path, server.url)
    assert (tmp_path / ZIP).read_bytes() == server.files[ZIP]


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        (CSV, b",2", b",3", "published checksum"),
        (ZIP, b"leaf", b"leaves", "bytes, not"),
        (ZIP, b"leaf", b"loaf", "is damaged"),
    ],
)
def test_a_changed_file_is_refused(server, tmp_path, name, old, new, cause):
    server.files[name] = server.files[name].replace(old, new, 1)
    with pytest.raises(PlotcamError, match=cause):
        fetch.fetch_dataset(tmp_path, server.url)


def test_a_busy_server_is_asked_again_but_not_for_ever(server, tmp_path):
    server.refusals = [429, 503, 500, 502, 429, 504]
    with pytest.raises(PlotcamError, match="429"):
        fetch.fetch_dataset(tmp_path, server.url)
    assert fetch.fetch_dataset(tmp_path, server.url).read_bytes() == TABLE


def test_a_missing_file_is_asked_for_once(server, tmp_path):
    del server.files[CSV]
    with pytest.raises(PlotcamError, match="404"):
        fetch.fetch_dataset(tmp_path, server.url)
    assert len(server.requests) == 1

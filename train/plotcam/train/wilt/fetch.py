"""Downloading the public wilt set of Banerjee et al. (doi:10.5281/zenodo.8256382)."""

import hashlib
import logging
import time
import zipfile
import zlib
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from http.client import HTTPException
from importlib.metadata import version
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from plotcam.core.errors import PlotcamError
from plotcam.train.wilt.options import Progress, no_progress

log = logging.getLogger(__name__)

_CHUNK_BYTES = 1 << 20
_TIMEOUT_S = 60
_ATTEMPTS = 5
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 2, 120


@dataclass(frozen=True)
class Remote:
    name: str
    size_bytes: int | None = None
    md5: str | None = None


ANNOTATIONS = Remote("dataAnns_goodFiles.csv", md5="538bbf95130b3bc637acfcbed503de64")
FRAMES = Remote("full_data.zip", size_bytes=655_705_161)  # each member has a checksum of its own


def fetch_dataset(folder: Path, url: str, progress: Progress = no_progress) -> Path:
    """Download what `folder` lacks, verify and unpack it, and return the table of labels."""
    if not url.startswith(("http://", "https://")):
        raise PlotcamError(f"the address must start with https:// or http://, not {url}")
    folder.mkdir(parents=True, exist_ok=True)
    table = _download(ANNOTATIONS, url, folder, progress)
    _unpack(_download(FRAMES, url, folder, progress), folder / "frames", progress)
    return table


def _download(remote: Remote, url: str, folder: Path, progress: Progress) -> Path:
    target = folder / remote.name
    if target.exists():
        if fault := _fault(target, remote):
            raise PlotcamError(f"{target} {fault}: move it away, to download it again")
        return target
    partial_file, address = folder / f"{remote.name}.partial", f"{url.rstrip('/')}/{remote.name}"
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            _download_rest(address, partial_file, progress)
            break
        except (OSError, HTTPException) as error:
            pause_s = _pause_s(error, attempt)
            if pause_s is None or attempt == _ATTEMPTS:
                raise PlotcamError(
                    f"cannot download {address}: {error}. Run the command again to resume"
                ) from error
            log.warning("%s: %s; resuming in %d s", remote.name, error, pause_s)
            time.sleep(pause_s)
    if fault := _fault(partial_file, remote):
        partial_file.unlink()
        raise PlotcamError(f"{address} {fault}, so the download was discarded")
    return partial_file.replace(target)


def _pause_s(error: Exception, attempt: int) -> int | None:
    """How long to wait before the next try, or None if the answer will not change."""
    if not isinstance(error, HTTPError):
        return 0
    if error.code != HTTPStatus.TOO_MANY_REQUESTS and error.code < HTTPStatus.INTERNAL_SERVER_ERROR:
        return None
    asked = error.headers.get("Retry-After", "")
    doubling_s = _FIRST_PAUSE_S << (attempt - 1)
    return min(int(asked) if asked.isdecimal() else doubling_s, _LONGEST_PAUSE_S)


def _download_rest(address: str, path: Path, progress: Progress) -> None:
    have_bytes = path.stat().st_size if path.exists() else 0
    # Servers often refuse Python's default User-Agent, as that of a robot.
    headers = {"Range": f"bytes={have_bytes}-", "User-Agent": f"plotcam/{version('plotcam')}"}
    request = Request(address, headers=headers)
    try:
        response = urlopen(request, timeout=_TIMEOUT_S)
    except HTTPError as error:
        if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE and have_bytes:
            return  # nothing is left
        raise
    resumes = response.status == HTTPStatus.PARTIAL_CONTENT
    with response, path.open("ab" if resumes else "wb") as file:
        chunks = iter(partial(response.read, _CHUNK_BYTES), b"")
        total = response.length and response.length // _CHUNK_BYTES + 1
        file.writelines(progress(chunks, f"Downloading {path.stem}", total))
        if response.length:
            raise ConnectionError(f"the connection closed with {response.length:,} bytes to come")


def _fault(path: Path, remote: Remote) -> str | None:
    if remote.size_bytes not in (None, size_bytes := path.stat().st_size):
        return f"has {size_bytes:,} bytes, not {remote.size_bytes:,}"
    with path.open("rb") as file:
        if remote.md5 and hashlib.file_digest(file, "md5").hexdigest() != remote.md5:
            return "does not have the published checksum"
    return None


def _unpack(archive: Path, folder: Path, progress: Progress) -> None:
    try:
        with zipfile.ZipFile(archive) as members:
            names = [name for name in members.namelist() if not name.startswith("__MACOSX/")]
            for name in progress(names, "Unpacking", len(names)):
                members.extract(name, folder)
    except (zipfile.BadZipFile, zlib.error) as error:
        raise PlotcamError(f"{archive} is damaged ({error}): delete it and fetch again") from error

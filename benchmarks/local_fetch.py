"""plotcam, with a stand-in for the public wilt set, for `commands.py` to time `train fetch`.

It serves the folder `mirror` on loopback, and takes that folder's files for the published ones.
"""

import hashlib
import os
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

from plotcam.cli.main import main
from plotcam.train.wilt import fetch

MIRROR = Path("mirror")

if __name__ == "__main__":
    table, archive = MIRROR / fetch.ANNOTATIONS.name, MIRROR / fetch.FRAMES.name
    fetch.ANNOTATIONS = fetch.Remote(table.name, md5=hashlib.md5(table.read_bytes()).hexdigest())
    fetch.FRAMES = fetch.Remote(archive.name, size_bytes=archive.stat().st_size)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=MIRROR))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ["no_proxy"] = "127.0.0.1"
    sys.argv += ["--url", f"http://127.0.0.1:{server.server_port}"]
    main()

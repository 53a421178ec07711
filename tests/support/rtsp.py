"""The least of an RTSP camera, on loopback: one picture as MPEG-TS, interleaved over TCP."""

import socketserver
import struct
import threading
from contextlib import contextmanager, suppress

import cv2

_SDP = "v=0\r\ns=camera\r\nt=0 0\r\nm=video 0 RTP/AVP 33\r\na=control:video\r\n"
_ANSWERS = {
    "DESCRIBE": f"Content-Type: application/sdp\r\nContent-Length: {len(_SDP)}\r\n\r\n{_SDP}",
    "SETUP": "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n",
}
_PACKET_BYTES = 7 * 188


@contextmanager
def rtsp_camera(rgb, folder):
    """Yield the URL of a camera that shows `rgb`."""
    clip = folder / "clip.ts"
    writer = cv2.VideoWriter(str(clip), cv2.VideoWriter_fourcc(*"mpg2"), 25, rgb.shape[1::-1])
    for _ in range(200):
        writer.write(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
    writer.release()
    video = clip.read_bytes()

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with suppress(OSError):
                while self.answer() not in ("PLAY", ""):
                    pass
                for number, start in enumerate(range(0, len(video), _PACKET_BYTES)):
                    packet = struct.pack(">BBHII", 0x80, 33, number, number * 90, 1)
                    packet += video[start : start + _PACKET_BYTES]
                    self.wfile.write(struct.pack(">cBH", b"$", 0, len(packet)) + packet)
                self.answer()

        def answer(self):
            lines = list(iter(lambda: self.rfile.readline().decode("latin-1").strip(), ""))
            method = lines[0].split()[0] if lines else ""
            number = next((line for line in lines if line.startswith("CSeq")), "")
            rest = _ANSWERS.get(method, "\r\n")
            self.wfile.write(f"RTSP/1.0 200 OK\r\n{number}\r\n{rest}".encode())
            return method

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        yield f"rtsp://127.0.0.1:{server.server_address[1]}/plot"

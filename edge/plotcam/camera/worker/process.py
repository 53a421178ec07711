"""The worker in a process of its own, so that a hang, a crash or a leak ends with that process."""

import os
import select
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from plotcam.camera.worker.jobs import (
    Answer,
    Assess,
    Assessed,
    Failed,
    Job,
    JobError,
    SelfTest,
    Shoot,
    Still,
    deadline_s,
)
from plotcam.core.quality import Reason

COMMAND = (sys.executable, "-P", "-m", "plotcam.camera.worker")

_EXIT_WAIT_S = 5  # a process stuck in a driver cannot even be killed
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "LIBCAMERA_LOG_LEVELS": "*:WARN",
    "OPENCV_LOG_LEVEL": "SILENT",  # both would print an RTSP URL's password
    "OPENCV_FFMPEG_LOGLEVEL": "-8",
}


class ChildWorker:
    def __init__(self, command: Sequence[str] = COMMAND) -> None:
        self._command = command
        self._process: subprocess.Popen[bytes] | None = None

    def shoot(self, job: Shoot) -> Still:
        answer = self._ask(job, "the camera", late=Reason.CAMERA_TIMEOUT, died=Reason.CAMERA_ERROR)
        assert isinstance(answer, Still)
        return answer

    def assess(self, job: Assess) -> Assessed:
        answer = self._ask(job, "the scorer", late=Reason.UNSCORED, died=Reason.UNSCORED)
        assert isinstance(answer, Assessed)
        return answer

    def self_test(self, job: SelfTest) -> str:
        return str(self._ask(job, "the self-test", late=Reason.UNSCORED, died=Reason.UNSCORED))

    def wake(self) -> None:
        with suppress(OSError):  # the next job will say why
            self._running()

    def rest(self) -> None:
        process, self._process = self._process, None
        if process and process.stdin and process.stdout:
            process.kill()
            process.stdout.close()
            with suppress(BrokenPipeError):
                process.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_EXIT_WAIT_S)

    def _running(self) -> subprocess.Popen[bytes]:
        if not self._process or self._process.poll() is not None:
            self.rest()
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=_ENVIRONMENT | os.environ,
            )
        return self._process

    def _ask(self, job: Job, who: str, *, late: Reason, died: Reason) -> Answer:
        try:
            answer = self._exchange(job)
        except TimeoutError:
            answer = Failed(late, f"{who} did not answer in {deadline_s(job)} s, and was killed")
        except (OSError, subprocess.TimeoutExpired) as error:
            answer = Failed(died, f"{who}'s process {error}")
        if isinstance(answer, Failed):
            self.rest()  # a driver that failed may have leaked
            raise JobError(answer.reason, answer.detail, answer.model_refused)
        return answer

    def _exchange(self, job: Job) -> Answer:
        process = self._running()
        assert process.stdin
        assert process.stdout
        with suppress(BrokenPipeError):
            process.stdin.write(msgspec.json.encode(job) + b"\n")
            process.stdin.flush()
        if not select.select([process.stdout], [], [], deadline_s(job))[0]:
            raise TimeoutError
        line = process.stdout.readline()
        if not line.endswith(b"\n"):
            raise ChildProcessError(_manner_of_death(process.wait(_EXIT_WAIT_S)))
        answer: Answer = msgspec.json.decode(line, type=Answer)
        return answer


def _manner_of_death(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    death = f"died of signal {-status} ({(signal.strsignal(-status) or 'unknown').lower()})"
    if -status == signal.SIGILL:
        return f"{death}: onnxruntime does not suit this processor"
    return death

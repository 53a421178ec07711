"""The child process: it reads each job as a line of JSON, and answers with another."""

import os
import signal
import sys

import cv2
import msgspec

from plotcam.camera.worker.jobs import Answer, Assess, Failed, Job, JobError, SelfTest, deadline_s
from plotcam.camera.worker.local import LocalWorker

_ORPHAN_MARGIN_S = 10


def serve(worker: LocalWorker) -> None:
    """Answer jobs until the parent closes the pipe, or dies."""
    for stop in (signal.SIGINT, signal.SIGTERM):  # the parent finishes its slot, then ends us
        signal.signal(stop, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    cv2.setNumThreads(1)
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as answers:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # drivers print
        for line in sys.stdin.buffer:
            job = msgspec.json.decode(line, type=Job)
            signal.alarm(deadline_s(job) + _ORPHAN_MARGIN_S)  # frees the camera if we hang alone
            answers.write(msgspec.json.encode(_answer(worker, job)) + b"\n")
            answers.flush()
            signal.alarm(0)


def _answer(worker: LocalWorker, job: Job) -> Answer:
    try:
        if isinstance(job, Assess):
            return worker.assess(job)
        if isinstance(job, SelfTest):
            return worker.self_test(job)
        return worker.shoot(job)
    except JobError as error:
        return Failed(error.reason, str(error), error.model_refused)


if __name__ == "__main__":
    serve(LocalWorker())

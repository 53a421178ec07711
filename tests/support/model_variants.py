"""Copies of the bundled model: sound ones with another id, and ones that a camera must refuse."""

import json
from functools import cache

import onnx

from plotcam.wilt.bundled import BUNDLED
from plotcam.wilt.model import MANIFEST_KEY, checksum_field, without_checksum


def _edited(edit):
    model = onnx.load_from_string(without_checksum(BUNDLED.read_bytes()))
    entry = next(entry for entry in model.metadata_props if entry.key == MANIFEST_KEY)
    manifest = json.loads(entry.value)
    edit(model, manifest)
    entry.value = json.dumps(manifest)
    body = model.SerializeToString()
    return body + checksum_field(body)


@cache
def renamed(name):
    return _edited(lambda _, manifest: manifest["card"].update(name=name))


def no_better():
    adaptations = [{"old_mae": 0.3, "new_mae": 0.4, "is_better": False}]
    return _edited(lambda _, manifest: manifest["card"].update(adaptations=adaptations))


def as_large_as_the_papers():
    return _edited(lambda model, _: setattr(model, "doc_string", " " * 13_000_000))


def corrupt():
    return renamed("corrupt")[:-1000]


def too_new():
    return _edited(lambda model, _: setattr(model, "ir_version", 99))


def failing_its_self_test():
    def expect_other_scores(_, manifest):
        manifest["self_test"]["patches"][0] += 1

    return _edited(expect_other_scores)

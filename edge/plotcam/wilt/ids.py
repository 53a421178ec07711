"""The id by which readings and rankings name a model. Finding it needs no runtime."""

import hashlib
from pathlib import Path

_ID_CHARS = 12


def model_id(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_ID_CHARS]


def id_of(model: Path) -> str:
    return model_id(model.read_bytes())

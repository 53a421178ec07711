"""The hub's settings for this camera, which lie over its config.

They are checked first, and then kept in one small file that is replaced atomically. So a power cut
at any point leaves the old settings or the new.
"""

import logging
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from plotcam.camera.config import Config
from plotcam.core.files import write_atomically
from plotcam.core.protocol.messages import SettingsReport, encode
from plotcam.core.protocol.reading import MAX_DETAIL_CHARS
from plotcam.core.protocol.rollout import Offer
from plotcam.core.protocol.settings import AUTOFOCUS, Settings

log = logging.getLogger(__name__)

FILE_NAME = "settings.json"  # in the data folder


class _Record(Struct, frozen=True, kw_only=True):
    v: Literal[1] = 1
    field: str
    camera: str  # a card that is cloned or moved must not bring another camera's views
    settings: Settings = Settings()  # the last that passed
    report: SettingsReport = SettingsReport()


class HubSettings:
    def __init__(self, own: Config) -> None:
        self._own = own
        self._path = own.station.data_dir / FILE_NAME
        self._record = self._read_record()
        self.report = self._record.report

    @property
    def values(self) -> Settings:
        return self._record.settings

    @property
    def config(self) -> Config:
        """The one in force."""
        keys = self._own.capture.__struct_fields__
        changes = {
            key: None if value == AUTOFOCUS else value
            for key, value in asdict(self.values).items()
            if key in keys and value is not None
        }
        return replace(self._own, capture=replace(self._own.capture, **changes))

    def take(self, offer: Offer) -> None:
        """Keep all of a believed offer's settings, or none of them."""
        settings, refusal = self.values, None
        try:
            settings = msgspec.convert(offer.settings, Settings)
        except msgspec.ValidationError as error:
            refusal = str(error)
        try:
            self._save(replace(self._record, settings=settings, report=_report(offer, refusal)))
        except OSError as error:  # the next connection brings the offer again
            refusal = f"cannot save them: {error.strerror}"
        if refusal:
            log.error("refused the hub's settings: %s", refusal)
        self.report = _report(offer, refusal)

    def _save(self, record: _Record) -> None:
        if record != self._record:
            write_atomically(self._path, encode(record))
            self._record = record

    def _read_record(self) -> _Record:
        blank = _Record(field=self._own.station.field, camera=self._own.station.camera)
        try:
            record = msgspec.json.decode(self._path.read_bytes(), type=_Record)
        except FileNotFoundError:
            return blank
        except (OSError, ValueError, msgspec.DecodeError) as error:
            log.error("ignoring %s: %s", self._path, error)
            return blank
        return record if (record.field, record.camera) == (blank.field, blank.camera) else blank


def _report(offer: Offer, refusal: str | None) -> SettingsReport:
    return SettingsReport(serial=offer.serial, refusal=refusal and refusal[:MAX_DETAIL_CHARS])

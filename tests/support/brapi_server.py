"""A BrAPI server on loopback: as the 2.1 schema has it, or with BreedBase's quirks.

Each request is checked against the schema, and so is each reply of the plain server.
"""

import json
import math
import sys
import threading
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

from jsonschema import Draft4Validator

TOKEN = "t0ken"
USER, PASSWORD = "ana", "pässword"


class Brapi:
    longest_page = 10
    counts_pages = True  # which the schema leaves to the server

    def __init__(self, schema, *, is_breedbase):
        self._schema, self.is_breedbase = schema, is_breedbase
        self.studies = [
            {"studyDbId": "77", "studyName": "DRY26"},
            {"studyDbId": "78", "studyName": "WET26"},
        ]
        self.variables = [self._variable(str(n), f"trait {n}") for n in range(12)]
        self.variables += [self._variable("9001", "canopy wilt"), self._variable("9002", "IDC")]
        self.units, self.observations, self.writes = [], [], []
        self.repeats = True  # whether a trait may have several values for a plot
        self.highest = 9

    def add_plot(self, name, genotype, rep, row, column, study="77"):
        number = int if self.is_breedbase else str
        entry_type = "CHECK" if genotype == "G1" else "TEST"
        treatment = {"factor": "water", "modality": "dry"}
        if self.is_breedbase:
            treatment = {"factor": "drought|78123 | value = 1", "modality": "No water after R1"}
        self.units.append({
            "observationUnitDbId": str(4000 + len(self.units)),
            "observationUnitName": name,
            "studyDbId": study,
            "germplasmName": genotype,
            "treatments": [treatment],
            "observationUnitPosition": {
                "entryType": entry_type.lower() if self.is_breedbase else entry_type,
                "positionCoordinateX": number(column),
                "positionCoordinateXType": "GRID_COL",
                "positionCoordinateY": number(row),
                "positionCoordinateYType": "GRID_ROW",
                "observationLevel": {"levelName": "plot", "levelCode": name.rpartition("_")[2]},
                "observationLevelRelationships": [{"levelName": "rep", "levelCode": number(rep)}],
            },
        })  # fmt: skip

    def answer(self, method, path, query, body, token):
        if path == "/token" and self.is_breedbase:
            is_right = dict(parse_qsl(body)) == {"username": USER, "password": PASSWORD}
            return 200, {"access_token": TOKEN if is_right else None, "expires_in": 7200}
        call = self._schema["paths"][path][method.lower()]
        assert query.keys() <= {self._resolved(one)["name"] for one in call["parameters"]}
        if method == "GET":
            reply = self._page(path, query)
        elif token != f"Bearer {TOKEN}":
            return 401, self._failure("You must login and have permission")
        else:
            self.writes.append(method)
            self._check(sent := json.loads(body), call["requestBody"])
            status, reply = (self._add if method == "POST" else self._update)(sent)
            if not reply["result"]:
                return status, reply
        if not self.is_breedbase:
            self._check(reply, call["responses"]["200"])
        return 200, reply

    def _page(self, path, query):
        rows = {"/observationunits": self.units}.get(path) or getattr(self, path[1:], [])
        for key in ("studyDbId", "observationVariableDbId"):
            rows = [row for row in rows if key not in query or row[key] == query[key]]
        if self.is_breedbase:
            rows = [row for row in rows if row.get("value") != "0"]
        size = min(int(query.get("pageSize", 10)), self.longest_page)
        page = int(query.get("page", 0))
        reply = self._success(rows[page * size :][:size], math.ceil(len(rows) / size))
        if not self.counts_pages:
            del reply["metadata"]["pagination"]["totalPages"]
        return reply

    def _add(self, sent):
        held = set(map(self._occasion, self.observations))
        if self.is_breedbase and held & set(map(self._occasion, sent)):
            return 400, self._failure("The combination of unit, variable and timestamp exists")
        if any(float(one["value"]) > self.highest for one in sent):
            return (200 if self.is_breedbase else 400), self._failure("value is out of range")
        for one in sent:
            assert one["observationUnitDbId"] in {u["observationUnitDbId"] for u in self.units}
            rated = {self._occasion(held)[:2] for held in self.observations}
            if self.repeats or self._occasion(one)[:2] not in rated:
                self._store(one)
        return 200, self._success(sent)

    def _update(self, sent):
        for id, one in sent.items():
            [held] = [old for old in self.observations if old["observationDbId"] == id]
            written = one.get("observationTimeStamp", "")
            assert self.is_breedbase or " " not in written
            if self.is_breedbase and "T" in written:  # it compares the text with its own spelling
                self._store(one)
            else:
                held["value"] = one["value"]
        return 200, self._success(list(sent.values()))

    def _store(self, one):
        one = {**one, "observationDbId": str(len(self.observations))}
        if written := one.get("observationTimeStamp"):
            at = datetime.fromisoformat(written)
            at = at.replace(tzinfo=UTC) if self.is_breedbase else at.astimezone(UTC)
            one["observationTimeStamp"] = f"{at:%FT%T}Z"
        self.observations.append(one)

    def _variable(self, id, name):
        return {
            "observationVariableDbId": id,
            "observationVariableName": f"{name}|CO_336:{id:0>7}" if self.is_breedbase else name,
            "method": {"methodName": "camera"},
            "scale": {"scaleDbId": "1", "scaleName": "score"},
            "trait": {"traitName": name},
        }

    def _check(self, value, message):
        schema = self._resolved(message)["content"]["application/json"]["schema"]
        Draft4Validator({**schema, "components": self._schema["components"]}).validate(value)

    def _resolved(self, part):
        if "$ref" not in part:
            return part
        *_, kind, name = part["$ref"].split("/")
        return self._schema["components"][kind][name]

    @staticmethod
    def _occasion(one):
        keys = "observationUnitDbId", "observationVariableDbId", "observationTimeStamp"
        return tuple(map(one.get, keys))

    @staticmethod
    def _success(data, pages=1):
        pagination = {"currentPage": 0, "pageSize": 10, "totalPages": pages}
        return {"metadata": {"pagination": pagination, "status": []}, "result": {"data": data}}

    @staticmethod
    def _failure(message):
        return {
            "metadata": {"status": [{"messageType": "ERROR", "message": message}]},
            "result": None,
        }


class QuickBrapi(Brapi):
    """For benchmarks: it checks nothing, and its pages are as long as a client asks."""

    longest_page = math.inf

    def __init__(self):
        super().__init__(None, is_breedbase=False)

    def answer(self, method, path, query, body, token):
        if method == "GET":
            return 200, self._page(path, query)
        for one in (sent := json.loads(body)):
            self._store(one)
        return 200, self._success(sent)


@contextmanager
def serving_brapi(brapi):
    """Yield the server's address. A request that breaks the schema fails the test."""
    faults = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
            path, query = url.path.removeprefix("/brapi/v2"), dict(parse_qsl(url.query))
            status, reply = brapi.answer(
                self.command, path, query, body, self.headers["authorization"]
            )
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        do_POST = do_PUT = do_GET  # noqa: N815

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *_: faults.append(sys.exception())
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()
        if faults:
            raise faults[0]

"""Calls to a BrAPI 2 server. BreedBase reports failures with status 200, so bodies are checked."""

import ipaddress
from collections.abc import Iterable, Iterator
from typing import Any, Self

import httpx
import msgspec

from plotcam.core.errors import PlotcamError

Item = dict[str, Any]

_ROOT = "/brapi/v2"
_PAGE_SIZE = 1000  # BreedBase's default is 10
_MAX_PAGES = 10_000
_TIMEOUT_S = 300  # BreedBase takes minutes over a large trial
_CONNECT_TIMEOUT_S = 15
_MESSAGE_CHARS = 300
_ADVICE = {
    401: ". Sign in with --user or --token-file; to write, BreedBase needs a submitter or curator",
    403: ". This user may not do that",
}


class BrapiError(PlotcamError):
    pass


class Server:
    def __init__(self, url: str, *, allow_http: bool = False) -> None:
        try:
            self._url = httpx.URL(url.rstrip("/").removesuffix(_ROOT) + f"{_ROOT}/")
        except httpx.InvalidURL as error:
            raise BrapiError(f"{url!r} is not an address: {error}") from error
        if self._url.scheme not in ("http", "https") or not self._url.host or self._url.userinfo:
            raise BrapiError("a server's address is like https://soybase.example, with no password")
        is_local = _is_loopback(self._url.host)
        self._may_send_secrets = self._url.scheme == "https" or allow_http or is_local
        timeout = httpx.Timeout(_TIMEOUT_S, connect=_CONNECT_TIMEOUT_S)
        self._client = httpx.Client(base_url=self._url, timeout=timeout, trust_env=not is_local)

    def __str__(self) -> str:
        return str(self._url).removesuffix(f"{_ROOT}/")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def use_token(self, token: str) -> None:
        self._check_secrecy()
        if not (token.isascii() and token.isprintable()):
            raise BrapiError("a token is one line of plain text")
        self._client.headers["authorization"] = f"Bearer {token.strip()}"

    def sign_in(self, user: str, password: str) -> None:
        """BreedBase's own way to get a token."""
        self._check_secrecy()
        reply = self._call("POST", "token", data={"username": user, "password": password})
        if not isinstance(token := reply.get("access_token"), str) or not token:
            raise BrapiError(f"{self} refused the password of {user}")
        self.use_token(token)

    def items(self, path: str, **parameters: str) -> Iterator[Item]:
        """Every page's."""
        earlier: list[Item] = []
        for page in range(_MAX_PAGES):
            query = {**parameters, "page": page, "pageSize": _PAGE_SIZE}
            reply = self._checked(path, self._call("GET", path, params=query))
            data = reply["result"].get("data") or []
            if not isinstance(data, list) or not all(isinstance(item, dict) for item in data):
                raise BrapiError(f"{self} answered {path} with something other than BrAPI's list")
            if not data or data == earlier:  # the latter from a server that does not page
                return
            yield from (earlier := data)
            if (pages := _page_count(reply, page, len(data))) > _MAX_PAGES:
                break
            if page + 1 >= pages:
                return
        raise BrapiError(f"{self} has over {_MAX_PAGES:,} pages of {path}")

    def send(self, method: str, path: str, body: object) -> None:
        headers = {"content-type": "application/json"}
        content = msgspec.json.encode(body)
        self._checked(path, self._call(method, path, content=content, headers=headers))

    def _call(self, method: str, path: str, **request: Any) -> Item:
        try:
            response = self._client.request(method, path, **request)
        except httpx.HTTPError as error:
            raise BrapiError(f"no answer from {self}: {error or 'it took too long'}") from error
        try:
            reply = msgspec.json.decode(response.content, type=Item)
        except msgspec.DecodeError:
            reply = None
        if response.is_redirect:  # not followed, since the token would go along
            raise BrapiError(f"{self} has moved to {response.headers.get('location')}: give that")
        if response.is_error:
            cause = (reply and _errors_in(reply)) or " ".join(response.text.split())
            advice = _ADVICE.get(response.status_code, "")
            raise BrapiError(
                f"{self} answered {path} with {response.status_code}: "
                f"{cause[:_MESSAGE_CHARS]}{advice}"
            )
        if reply is None:
            raise BrapiError(f"{self} answered {path} with no JSON: is that a BrAPI server?")
        return reply

    def _checked(self, path: str, reply: Item) -> Item:
        if (errors := _errors_in(reply)) or not isinstance(reply.get("result"), dict):
            cause = errors[:_MESSAGE_CHARS] or "it gave no result"
            raise BrapiError(f"{self} failed at {path}: {cause}")
        return reply

    def _check_secrecy(self) -> None:
        if not self._may_send_secrets:
            raise BrapiError(
                f"{self} is not https, so anyone on the way could read the password or token. "
                "If you trust that network, give --allow-http"
            )


def text_in(item: object, *keys: str) -> str | None:
    """A nested value. Servers send numbers and nulls where the schema has strings and objects."""
    item = _nested(item, keys)
    return None if item is None or isinstance(item, dict | list) else str(item).strip() or None


def items_in(item: object, *keys: str) -> list[Item]:
    return found if isinstance(found := _nested(item, keys), list) else []


def _nested(item: object, keys: Iterable[str]) -> object:
    for key in keys:
        item = item.get(key) if isinstance(item, dict) else None
    return item


def _page_count(reply: Item, page: int, items: int) -> int:
    """As far as is known. BrAPI lets a server leave it out: a full page then suggests another."""
    pages, size = (_pagination(reply, key) for key in ("totalPages", "pageSize"))
    return page + 1 + (items >= (size or _PAGE_SIZE)) if pages is None else pages


def _pagination(reply: Item, key: str) -> int | None:
    text = text_in(reply, "metadata", "pagination", key)
    return int(text) if text and text.isdecimal() else None


def _errors_in(reply: Item) -> str:
    statuses = items_in(reply, "metadata", "status")
    errors = (one for one in statuses if (text_in(one, "messageType") or "").upper() == "ERROR")
    return "; ".join(text_in(one, "message") or "an error" for one in errors)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

"""HTTP requests, KEDA's among them, and their replies."""

import gzip
import http.client
import json
import math
import ssl
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.message import Message
from typing import Any
from urllib.parse import quote_plus

from .ports import HOST

KEDA_HEADERS = {"User-Agent": "Go-http-client/1.1", "Accept-Encoding": "gzip"}
TIMEOUT = 30


def keda_target(query: str, at: float | None = None, prefix: str = "") -> str:
    """What KEDA's prometheus trigger asks for. It cuts the time to whole seconds."""
    when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() if at is None else at))
    return f"{prefix}/api/v1/query?query={quote_plus(query)}&time={when}"


@dataclass(repr=False)
class Reply:
    status: int
    headers: Message
    body: bytes  # after gzip is undone

    def __repr__(self) -> str:
        ours = {name: value for name, value in self.headers.items() if name.startswith("Freshet-")}
        return f"<{self.status} {self.body[:1000].decode(errors='replace')} {ours}>"

    @property
    def json(self) -> Any:
        return json.loads(self.body)

    @property
    def error(self) -> str | None:
        """The message of a failure, which must have Prometheus's error shape."""
        if self.status < 400:
            return None
        document = self.json
        if document["status"] != "error" or not document["errorType"]:
            raise AssertionError(f"not in Prometheus's error shape: {self!r}")
        return str(document["error"])


class Reading(Reply):
    """The reply to an instant query."""

    @property
    def elements(self) -> list[dict[str, Any]]:
        """The result vector; empty after a failure."""
        return list(self.json["data"]["result"]) if self.status == 200 else []

    @property
    def value(self) -> float | None:
        """The value, if there is exactly one."""
        elements = self.elements
        return float(elements[0]["value"][1]) if len(elements) == 1 else None

    @property
    def scaler_value(self) -> float | None:
        """What KEDA acts on: it takes an empty answer or NaN for 0. None is an error."""
        if self.status == 200 and not self.elements:
            return 0
        value = self.value
        return 0 if value is not None and math.isnan(value) else value

    def values_by(self, label: str) -> dict[str, float]:
        return {each["metric"].get(label, ""): float(each["value"][1]) for each in self.elements}

    @property
    def origin(self) -> float | None:
        return self._number_in("Freshet-Origin")

    @property
    def age(self) -> float | None:
        return self._number_in("Freshet-Age")

    @property
    def backends(self) -> dict[str, int]:
        """The first element's count of backends in each state."""
        return dict(self.elements[0].get("backends", {})) if self.elements else {}

    @property
    def warnings(self) -> list[str]:
        return list(self.json.get("warnings", []))

    def _number_in(self, header: str) -> float | None:
        return float(self.headers[header]) if header in self.headers else None


class Client:
    """One keep-alive connection, for one thread."""

    def __init__(self, port: int, tls: ssl.SSLContext | None = None) -> None:
        self._connection = (
            http.client.HTTPSConnection(HOST, port, timeout=TIMEOUT, context=tls)
            if tls
            else http.client.HTTPConnection(HOST, port, timeout=TIMEOUT)
        )

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def request(
        self,
        method: str,
        target: str,
        body: bytes | None = None,
        headers: Mapping[str, str] = {},
    ) -> Reply:
        self._connection.request(method, target, body, dict(headers))
        response = self._connection.getresponse()
        content = response.read()
        if content and response.headers["Content-Encoding"] == "gzip":
            content = gzip.decompress(content)
        return Reply(response.status, response.headers, content)

    def poll(
        self,
        query: str,
        *,
        at: float | None = None,
        prefix: str = "",
        headers: Mapping[str, str] = {},
    ) -> Reading:
        """Asks exactly as KEDA does."""
        target = keda_target(query, at, prefix)
        reply = self.request("GET", target, headers={**KEDA_HEADERS, **headers})
        return Reading(reply.status, reply.headers, reply.body)

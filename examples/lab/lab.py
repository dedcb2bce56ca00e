"""Starts servers, and sees that they end."""

import ssl
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from .fleet import Fleet
from .freshet import Freshet
from .peers import Nginx, Prometheus, Victoria, scrape_config
from .server import Config, Server

S = TypeVar("S", bound=Server)


class Lab:
    """Owns fleets, servers and their files until its `with` block ends.

    Each method returns a server that is ready. With `core`, all are pinned to that CPU.
    """

    def __init__(self, core: int | None = None) -> None:
        self.core = core
        self.servers: list[Server] = []
        self._cleanup = ExitStack()
        temporary = tempfile.TemporaryDirectory(prefix="freshet-lab-")
        self.folder = Path(self._cleanup.enter_context(temporary))

    def __enter__(self) -> "Lab":
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def fleet(self, job: str = "pods") -> Fleet:
        fleet = Fleet(job, self._new_folder(job) / "targets.json")
        self._cleanup.callback(fleet.close)
        return fleet

    def prometheus(
        self,
        *fleets: Fleet,
        interval: float = 1,
        external_labels: Config = {},
        config: Config = {},
        flags: Sequence[str] = (),
        is_agent: bool = False,
    ) -> Prometheus:
        """`config` holds further top-level keys, such as `remote_write`."""
        server = Prometheus(self._new_folder("prometheus"), self.core, is_agent)
        server.configure(scrape_config(fleets, interval, external_labels, config))
        return self._start(server, flags)

    def victoria_metrics(
        self, *fleets: Fleet, interval: float = 1, flags: Sequence[str] = ()
    ) -> Victoria:
        server = Victoria(self._new_folder("victoria-metrics"), self.core, None)
        server.configure(scrape_config(fleets, interval, {}, {}))
        return self._start(server, flags)

    def vmagent(
        self, *fleets: Fleet, write_url: str, interval: float = 1, flags: Sequence[str] = ()
    ) -> Victoria:
        server = Victoria(self._new_folder("vmagent"), self.core, write_url)
        server.configure(scrape_config(fleets, interval, {}, {}))
        return self._start(server, flags)

    def nginx(self, server: str, *, http: str = "", listen: str = "") -> Nginx:
        """The directives of its `server` and `http` blocks, and options of `listen`, as "ssl"."""
        return self._start(Nginx(self._new_folder("nginx"), self.core, server, http, listen), ())

    def freshet(
        self,
        *upstreams: Server | str,
        signals: Sequence[Config] = (),
        config: Config | str | None = None,
        flags: Sequence[str] = (),
        ready_path: str | None = "/-/ready",
        tls: ssl.SSLContext | None = None,
        under: Sequence[str] = (),
    ) -> Freshet:
        """Upstreams become flags. With neither `signals` nor `config`, there is no file."""
        server = Freshet(self._new_folder("freshet"), self.core)
        server.command[:0] = under
        server.ready_path = ready_path
        server.tls = tls
        if signals:
            assert not isinstance(config, str), "put the signals into the text"
            config = {**(config or {}), "signals": list(signals)}
        if config is not None:
            server.configure(config)
            server.command += ["--config", str(server.config_file)]
        for upstream in upstreams:
            url = upstream if isinstance(upstream, str) else upstream.url
            server.command += ["--upstream", url]
        return self._start(server, flags)

    def _new_folder(self, name: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.folder))

    def _start(self, server: S, flags: Sequence[str]) -> S:
        server.command += flags
        self.servers.append(server)
        self._cleanup.callback(server.close)
        server.start()
        return server

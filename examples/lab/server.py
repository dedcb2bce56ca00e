"""A real server in a process of its own, which keeps its port and folder across restarts."""

import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from .client import Client, Reading, Reply
from .exposition import Metrics
from .ports import HOST, free_port
from .waiting import TIMEOUT, eventually

ROOT = Path(__file__).resolve().parents[2]

Config = Mapping[str, Any]


def find_program(name: str) -> str:
    path = shutil.which(name) or shutil.which(name, path=ROOT / ".tools/bin")
    if not path:
        raise FileNotFoundError(f"{name} is not on PATH or in .tools/bin: scripts/test fetches it")
    return path


def write_config(path: Path, config: Config | str) -> None:
    """JSON is YAML too, and needs no library."""
    text = config if isinstance(config, str) else json.dumps(config, indent=2, ensure_ascii=False)
    path.write_text(text, encoding="utf-8")


class Server:
    """Subclasses fill `command`. Each request here uses a new connection."""

    def __init__(self, folder: Path, core: int | None) -> None:
        self.folder = folder
        self.core = core
        self.port = free_port()
        self.address = f"{HOST}:{self.port}"
        self.url = f"http://{self.address}"
        self.command: list[str] = []
        self.ready_path: str | None = None  # with none, an open port means ready
        self.tls: ssl.SSLContext | None = None  # for the requests below
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """Returns when the server is ready."""
        assert self._process is None, "already started"
        pin = [] if self.core is None else ["taskset", "--cpu-list", str(self.core)]
        with open(self.folder / "log", "ab") as log:
            self._process = subprocess.Popen(
                pin + self.command,
                cwd=self.folder,
                env={**os.environ, "no_proxy": "*"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        eventually(self._is_ready)

    def stop(self) -> None:
        """Ends it with SIGTERM. Does nothing if it is not started."""
        self._end(signal.SIGTERM)

    def kill(self) -> None:
        """Ends it as a crash would."""
        self._end(signal.SIGKILL)

    def await_exit(self) -> int:
        """The status of a server that is ending by itself."""
        assert self._process, "not started"
        return self._process.wait(TIMEOUT)

    def restart(self) -> None:
        self.stop()
        self.start()

    def close(self) -> None:
        """The last word at the end of a lab."""
        self.kill()

    def send_signal(self, number: int) -> None:
        assert self._process, "not started"
        self._process.send_signal(number)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Meanwhile it accepts connections and answers nothing."""
        self.send_signal(signal.SIGSTOP)
        assert self._process
        os.waitid(os.P_PID, self._process.pid, os.WSTOPPED)
        try:
            yield
        finally:
            self.send_signal(signal.SIGCONT)

    @property
    def log(self) -> str:
        """All that it has written, across restarts."""
        return (self.folder / "log").read_text(errors="replace")

    def cpu_seconds(self) -> float:
        """User and system time of all its threads so far."""
        fields = self._proc("stat").rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def pin(self, cores: set[int]) -> None:
        """Moves all its threads."""
        assert self._process, "not started"
        for thread in Path(f"/proc/{self._process.pid}/task").iterdir():
            os.sched_setaffinity(int(thread.name), cores)

    def resident_bytes(self) -> int:
        return int(self._proc("statm").split()[1]) * os.sysconf("SC_PAGE_SIZE")

    def connect(self) -> Client:
        return Client(self.port, self.tls)

    def request(
        self,
        method: str,
        target: str,
        body: bytes | None = None,
        headers: Mapping[str, str] = {},
    ) -> Reply:
        with self.connect() as client:
            return client.request(method, target, body, headers)

    def get(self, path: str, parameters: Mapping[str, object] = {}) -> Reply:
        return self.request("GET", f"{path}?{urlencode(parameters, True)}" if parameters else path)

    def post(self, path: str, form: Mapping[str, object] = {}) -> Reply:
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        return self.request("POST", path, urlencode(form, True).encode(), headers)

    def poll(
        self,
        query: str,
        *,
        at: float | None = None,
        prefix: str = "",
        headers: Mapping[str, str] = {},
    ) -> Reading:
        """Asks exactly as KEDA does."""
        with self.connect() as client:
            return client.poll(query, at=at, prefix=prefix, headers=headers)

    def await_value(self, query: str, value: float) -> Reading:
        def has_value(reading: Reading) -> bool:
            return reading.value == value

        return eventually(lambda: self.poll(query), has_value)

    def metrics(self) -> Metrics:
        reply = self.get("/metrics")
        assert reply.status == 200, reply
        return Metrics(reply.body.decode())

    def _proc(self, name: str) -> str:
        assert self._process, "not started"
        return Path(f"/proc/{self._process.pid}/{name}").read_text()

    def _is_ready(self) -> bool:
        assert self._process
        if (status := self._process.poll()) is not None:
            self._process = None
            raise RuntimeError(f"{self.folder.name} exited with {status}:\n{self.log}")
        try:
            if self.ready_path:
                return self.get(self.ready_path).status == 200
            socket.create_connection((HOST, self.port)).close()
            return True
        except ConnectionError:
            return False

    def _end(self, number: int) -> int | None:
        """The exit status, or None if it was not started."""
        process, self._process = self._process, None
        if process is None:
            return None
        process.send_signal(number)
        try:
            return process.wait(TIMEOUT)
        finally:
            process.kill()

"""Prometheus, VictoriaMetrics, vmagent and nginx."""

import shutil
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from .fleet import Fleet
from .server import Config, Server, find_program, write_config


def scrape_config(
    fleets: Sequence[Fleet], interval: float, external_labels: Config, extra: Config
) -> Config:
    """A Prometheus configuration. The `scrape_configs` of `extra` follow those of the fleets."""
    duration = f"{round(interval * 1000)}ms"
    jobs = [
        {"job_name": fleet.job, "file_sd_configs": [{"files": [str(fleet.discovery_file)]}]}
        for fleet in fleets
    ]
    return {
        **extra,
        "global": {
            "scrape_interval": duration,
            "scrape_timeout": duration,
            "external_labels": dict(external_labels),
            **extra.get("global", {}),
        },
        "scrape_configs": jobs + list(extra.get("scrape_configs", [])),
    }


class Scraper(Server):
    """A server that scrapes as its configuration says, and keeps what it must in data/."""

    def configure(self, config: Config) -> None:
        """Takes effect at the next start or reload."""
        self.config = config
        write_config(self.folder / "config.yml", config)

    def reload(self) -> None:
        self.send_signal(signal.SIGHUP)

    def lose_data(self) -> None:
        """For use while it is down."""
        shutil.rmtree(self.folder / "data")


def _agent_flag() -> str:
    """Prometheus 3 has renamed it."""
    version = subprocess.check_output([find_program("prometheus"), "--version"], text=True)
    return "--enable-feature=agent" if "version 2." in version else "--agent"


class Prometheus(Scraper):
    def __init__(self, folder: Path, core: int | None, is_agent: bool) -> None:
        super().__init__(folder, core)
        self.ready_path = "/-/ready"
        self.command = [
            find_program("prometheus"),
            "--config.file=config.yml",
            f"--web.listen-address={self.address}",
            f"--storage.{'agent' if is_agent else 'tsdb'}.path=data",
            *([_agent_flag()] if is_agent else []),
        ]


class Victoria(Scraper):
    """victoria-metrics, or vmagent when there is a URL to write to."""

    def __init__(self, folder: Path, core: int | None, write_url: str | None) -> None:
        super().__init__(folder, core)
        self.ready_path = "/health"
        self.command = [
            find_program("vmagent" if write_url else "victoria-metrics"),
            f"-httpListenAddr={self.address}",
            "-promscrape.config=config.yml",
            "-promscrape.fileSDCheckInterval=1s",
        ]
        if write_url:
            self.command += [f"-remoteWrite.url={write_url}", "-remoteWrite.tmpDataPath=data"]
        else:
            self.command += ["-storageDataPath=data"]


class Nginx(Server):
    """One process with one `server` block. Relative paths lie in its folder."""

    def __init__(self, folder: Path, core: int | None, server: str, http: str, listen: str) -> None:
        super().__init__(folder, core)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        temporary_paths = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
        write_config(
            folder / "nginx.conf",
            f"""
            daemon off;
            master_process off;
            pid nginx.pid;
            error_log stderr;
            events {{ worker_connections 1024; }}
            http {{
                access_log off;
                {temporary_paths}
                {http}
                server {{
                    listen {self.address} {listen};
                    {server}
                }}
            }}
            """,
        )
        self.command = [find_program("nginx"), "-p", str(folder), "-c", "nginx.conf"]

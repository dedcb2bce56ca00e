"""Certificate authorities, and what they sign."""

import ssl
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .ports import HOST


@dataclass(frozen=True)
class Certificate:
    cert_file: str
    key_file: str


def _create(folder: Path, name: str, *options: str) -> Certificate:
    made = Certificate(str(folder / f"{name}.crt"), str(folder / f"{name}.key"))
    command = "openssl req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256".split()
    command += ["-subj", f"/CN={name}", "-out", made.cert_file, "-keyout", made.key_file]
    subprocess.run([*command, *options], check=True, capture_output=True)
    return made


class Authority:
    def __init__(self, folder: Path, name: str) -> None:
        self._folder = folder
        self._name = name
        self._own = _create(folder, name)
        self.ca_file = self._own.cert_file

    def issue(self, name: str, address: str = f"IP:{HOST}") -> Certificate:
        """For a server or a client."""
        return _create(
            self._folder,
            f"{self._name}-{name}",
            *("-CA", self._own.cert_file, "-CAkey", self._own.key_file),
            *("-addext", f"subjectAltName={address}", "-addext", "basicConstraints=CA:FALSE"),
        )

    def trust(self, own: Certificate | None = None) -> ssl.SSLContext:
        """For a client that trusts this authority, and presents `own`."""
        context = ssl.create_default_context(cafile=self.ca_file)
        if own:
            context.load_cert_chain(own.cert_file, own.key_file)
        return context

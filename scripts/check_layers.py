"""Checks that each layer includes only those before it, and that the core does no I/O."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

FIRST_IO_LAYER = "net"
IO_HEADER = re.compile(
    r"<(event2|curl|openssl|nghttp2|netinet|arpa)/.*>"
    r"|<(event|evhttp|netdb|poll|pthread|threads|signal|unistd|fcntl|dirent)\.h>"
    r"|<sys/(socket|un|epoll|eventfd|select|ioctl|time|timerfd)\.h>"
)
INCLUDE = re.compile(r'\s*#\s*include\s*([<"][^>"]+[>"])')


def fault(header: str, layer: str, layers: list[str]) -> str | None:
    """Why `layer` may not include `header`, which has its quotes or brackets, if it may not."""
    top, *rest = header[1:-1].split("/")
    position = layers.index(layer)
    if top in ("..", "src"):
        return "another folder's private header"
    if top == "freshet" and rest[0] not in layers[: position + 1]:
        return f"not in a layer before {layer}"
    if position < layers.index(FIRST_IO_LAYER) and IO_HEADER.fullmatch(header):
        return "the core does no I/O"
    return None


def faults(root: Path) -> Iterator[str]:
    makefile = (root / "Makefile.am").read_text()
    layers = re.findall(r"^include src/(\w+)/layer\.mk$", makefile, re.MULTILINE)
    for top in (root / "src", root / "include/freshet"):
        for path in sorted(top.rglob("*.[ch]")):
            layer = path.relative_to(top).parts[0]
            if layer not in layers:
                yield f"{path}: not in a layer that Makefile.am lists"
                continue
            for number, line in enumerate(path.read_text().splitlines(), 1):
                if (match := INCLUDE.match(line)) and (why := fault(match[1], layer, layers)):
                    yield f"{path}:{number}: {match[1]}: {why}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path())) or None)

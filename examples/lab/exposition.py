"""Reads Prometheus's text format."""

import re
from dataclasses import dataclass

LINE = re.compile(r"([\w:]+)(?:\{(.*)\})? (\S+)(?: (-?\d+))?")
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


@dataclass
class Sample:
    name: str
    labels: dict[str, str]
    value: float
    timestamp: int | None  # in milliseconds


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: "\n" if match[1] == "n" else match[1], text)


def _parse(line: str) -> Sample:
    match = LINE.fullmatch(line)
    if not match:
        raise ValueError(f"not a sample: {line!r}")
    labels = {name: _unescape(value) for name, value in LABEL.findall(match[2] or "")}
    return Sample(match[1], labels, float(match[3]), int(match[4]) if match[4] else None)


class Metrics:
    def __init__(self, text: str) -> None:
        self.text = text
        self.samples = [_parse(line) for line in text.split("\n") if line and line[0] != "#"]

    def __repr__(self) -> str:
        return "\n".join(line for line in self.text.split("\n") if not line.startswith("#"))

    def select(self, name: str, /, **labels: str) -> list[Sample]:
        """The samples of this name that have at least these labels."""
        return [
            sample
            for sample in self.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        ]

    def value(self, name: str, /, **labels: str) -> float | None:
        """The value of the one such sample, or None if there is none."""
        samples = self.select(name, **labels)
        if len(samples) > 1:
            raise ValueError(f"several samples match: {samples}")
        return samples[0].value if samples else None

"""Reads the Markdown pages: their blocks, commands, tables and headings."""
import re
import shlex
from collections import Counter
from dataclasses import dataclass

from commands import ROOT

FENCE = re.compile(r"^ *```([^\n]*)\n(.*?)^ *```$", re.M | re.S)
PAGES = [
    str(path.relative_to(ROOT))
    for pattern in ("README.md", "CONTRIBUTING.md", "docs/*.md", "examples/**/README.md")
    for path in sorted(ROOT.glob(pattern))
]


@dataclass
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def kind(self):
        """The language; for YAML, whose it is."""
        if self.language != "yaml":
            return self.language
        if "kind: ScaledObject" in self.text:
            return "scaled object"
        return "prometheus" if self.text.startswith("remote_read:") else "settings"


def read(page):
    return (ROOT / page).read_text()


def blocks(page, *kinds):
    text = read(page)
    found = [Block(page, text.count("\n", 0, match.start()) + 1, *match.groups())
             for match in FENCE.finditer(text)]
    return [block for block in found if not kinds or block.kind in kinds]


def settings_before(block):
    """The configuration that a reader has last seen on the page, or an empty string."""
    earlier = [each for each in blocks(block.page, "settings") if each.line < block.line]
    return earlier[-1].text if earlier else ""


def prose(page):
    return FENCE.sub("", read(page))


def spans(text):
    return re.findall(r"`([^`]+)`", text)


def commands(script):
    """The words of each command, without `sudo` and variables before it."""
    for line in re.split(r"\n|&&", script.replace("\\\n", " ")):
        words = shlex.split(line, comments=True)
        while words and re.fullmatch(r"sudo|[A-Z_]+=.*", words[0]):
            del words[0]
        if words:
            yield words


def rows(page, first_heading):
    """The cells of each row of the tables whose heading starts with these cells."""
    pattern = rf"^\| {re.escape(first_heading)} \|.*\n.*\n((?:\|.*\n)+)"
    tables = re.findall(pattern, read(page), re.M)
    assert tables, f"{page} has no table of {first_heading}"
    return [[cell.strip() for cell in line.split("|")[1:-1]]
            for line in "".join(tables).splitlines()]


def anchors(page):
    """As GitHub makes them."""
    seen = Counter()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.M):
        slug = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        yield f"{slug}-{seen[slug]}" if seen[slug] else slug
        seen[slug] += 1

"""The fenced blocks of README.md and docs/."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^ *(`{3,}|~{3,})([^\n]*)\n(.*?)^ *\1$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    # Empty for what a program prints, and for diagrams.
    language: str
    text: str
    # The file that the reader is told to make of it, by the words "as `NAME`:" just above.
    file: str | None

    @property
    def place(self):
        return f"{self.page.relative_to(ROOT)}:{self.line}"

    @property
    def key(self):
        """How the tests name a block: by its page and its first line."""
        return self.page.stem, self.text.partition("\n")[0]

    @property
    def commands(self):
        """Those of a shell script, without their comments."""
        lines = self.text.replace("\\\n", "").splitlines()
        return [bare for line in lines if (bare := re.sub(r"(^|\s)#.*", "", line).strip())]


def blocks_of(page):
    text = page.read_text(encoding="utf-8")
    for found in FENCED.finditer(text):
        named = re.search(r"\bas\s`(\S+)`:\s*\Z", text[: found.start()])
        line = text.count("\n", 0, found.start(3)) + 1
        yield Block(page, line, found[2].strip(), textwrap.dedent(found[3]), named and named[1])


def prose_of(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


BLOCKS = [block for page in PAGES for block in blocks_of(page)]

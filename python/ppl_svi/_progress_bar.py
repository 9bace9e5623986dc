"""One line that is redrawn: as HTML in a notebook, and as text elsewhere."""

import html
import sys
import time
from typing import Any

#: Seconds. A quick call shows nothing.
_DELAY = 0.3
_PERIOD = 0.2
_WIDTH = 24


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def is_watched() -> bool:
    return _in_notebook() or (sys.stderr is not None and sys.stderr.isatty())


class ProgressBar:
    def __init__(self) -> None:
        self._began = time.monotonic()
        self._due = self._began + _DELAY
        self._display: Any = None
        self._drawn = 0

    def show(self, share: float | None, text: str) -> None:
        """`share` is None if the end is not known."""
        now = time.monotonic()
        if now < self._due:
            return
        self._due = now + _PERIOD
        text = f"{text}, {now - self._began:.0f} s"
        if _in_notebook():
            value = "" if share is None else f' value="{share:.3f}"'
            self._show_html(f"<progress{value}></progress> {html.escape(text)}")
            return
        if share is not None:
            text = f"[{'#' * round(share * _WIDTH):{_WIDTH}}] {text}"
        print(f"\r{text:{self._drawn}}", end="", file=sys.stderr, flush=True)
        self._drawn = len(text)

    def close(self) -> None:
        if self._display:
            self._show_html("")
        if self._drawn:
            print(f"\r{'':{self._drawn}}\r", end="", file=sys.stderr, flush=True)

    def _show_html(self, markup: str) -> None:
        content = {"text/html": markup, "text/plain": ""}
        if self._display:
            self._display.update(content, raw=True)
        else:
            self._display = sys.modules["IPython.display"].display(
                content, raw=True, display_id=True
            )

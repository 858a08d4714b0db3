"""The progress bar."""

import sys
import time
from typing import Any

QUIET_SECONDS = 1.0


class Progress:
    """Counts steps, with a bar if asked for, or once someone is kept waiting."""

    def __init__(self, total: int, unit: str, wanted: bool | None, started: float) -> None:
        self._total = total
        self._unit = unit
        self._started = started
        self._done = 0
        self._watched = wanted is None and _has_audience()
        self._bar = self._open() if wanted else None

    def advance(self) -> None:
        """Count one step."""
        self._done += 1
        if self._bar is not None:
            self._bar.update()
        elif self._watched and time.monotonic() > self._started + QUIET_SECONDS:
            self._bar = self._open()

    def reach(self, steps: int) -> None:
        """Count up to this many steps."""
        while self._done < steps:
            self.advance()

    def skip(self, steps: int) -> None:
        """Take steps that will not be needed off the total."""
        self._total -= steps
        if self._bar is not None:
            self._bar.total = self._total

    def close(self) -> None:
        """End the bar's line."""
        if self._bar is not None:
            self._bar.close()

    def _open(self) -> Any:
        from tqdm.auto import tqdm

        return tqdm(desc="monoboost", total=self._total, initial=self._done, unit=self._unit)


def _has_audience() -> bool:
    """Tell whether output goes to a terminal or a notebook."""
    ipython = sys.modules.get("IPython")
    if ipython is not None and hasattr(ipython.get_ipython(), "kernel"):
        return True
    return hasattr(sys.stderr, "isatty") and sys.stderr.isatty()

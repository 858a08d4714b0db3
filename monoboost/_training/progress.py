"""The progress bar."""

import sys
import time
from collections.abc import Generator

QUIET_SECONDS = 1.0


def rounds(total: int, progress: bool | None, started: float) -> Generator[int, None, None]:
    """Count the rounds, with a bar if asked for, or if someone is kept waiting."""
    done = 0
    if not progress:
        watched = progress is None and _has_audience()
        while done < total and not (watched and time.monotonic() > started + QUIET_SECONDS):
            yield done
            done += 1
    if done < total:
        from tqdm.auto import tqdm

        with tqdm(desc="monoboost", total=total, initial=done, unit="tree") as bar:
            for round_ in range(done, total):
                yield round_
                bar.update()


def _has_audience() -> bool:
    """Tell whether output goes to a terminal or a notebook."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    return hasattr(shell, "kernel") or bool(getattr(sys.stderr, "isatty", bool)())

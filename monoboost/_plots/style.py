"""What every picture shares."""

from typing import Any

BLUE = "#2166ac"
RED = "#b2182b"
GREY = "#777777"
MAX_LEGEND_ENTRIES = 10  # matplotlib's colours repeat after that


def label_text(text: object, max_length: int = 40) -> str:
    """Return a user's text for a label: on one line, not too long, and never read as math."""
    line = " ".join(str(text).split())
    if len(line) > max_length:
        line = f"{line[: max_length - 1]}…"
    return line.replace("$", r"\$")


def line_colours(n_lines: int) -> list[str]:
    """Return blue for a single line, or a colour of matplotlib's cycle for each of several."""
    if n_lines == 1:
        return [BLUE]
    return [f"C{k}" for k in range(n_lines)]


def top_down_limits(n_rows: int) -> tuple[float, float]:
    """Return the limits of a y axis that has row 0 at the top, with a small margin."""
    return n_rows - 0.4, -0.6


def label_axes(ax: Any, x: str, y: str, title: str = "") -> Any:
    """Label an Axes, and return it."""
    ax.set(xlabel=x, ylabel=y, title=title)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def legend(ax: Any, lines: list[Any], names: list[str]) -> None:
    """Name some lines, if they have names and are few enough to tell apart."""
    if any(names) and len(names) <= MAX_LEGEND_ENTRIES:
        ax.legend(lines, [label_text(name) for name in names], frameon=False, fontsize="small")

"""What every picture shares."""

from typing import Any

BLUE = "#2166ac"
RED = "#b2182b"
GREY = "#777777"


def label_text(text: object, most: int = 40) -> str:
    """Return a user's text for a label: on one line, not too long, and never read as math."""
    line = " ".join(str(text).split())
    return (line if len(line) <= most else f"{line[: most - 1]}…").replace("$", r"\$")


def label_axes(ax: Any, x: str, y: str, title: str = "") -> Any:
    """Label an Axes, and return it."""
    ax.set(xlabel=x, ylabel=y, title=title)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def legend(ax: Any, lines: list[Any], names: list[str]) -> None:
    """Name some lines, if they have names and are few enough to tell apart."""
    if any(names) and len(names) <= 10:
        ax.legend(lines, [label_text(name) for name in names], frameon=False, fontsize="small")

"""One tree, from its root on the left to its leaves on the right."""

from typing import Any

from monoboost._model.trees import Tree
from monoboost._plots.style import BLUE, GREY, RED, label_text


def draw_tree(ax: Any, tree: Tree, depth: int) -> Any:
    """Draw the nodes down to this depth, each with the condition that leads to it."""
    nodes = tree.nodes
    ends = list[int]()

    def draw(at: int, level: int, condition: str) -> float:
        node = nodes[at]
        box = {"boxstyle": "round,pad=0.25", "facecolor": "white", "edgecolor": GREY}
        text = label_text(condition.removesuffix(" or missing"), 30) + "*" * condition.endswith(
            " or missing"
        )
        if node.leaf or level == depth:
            height = float(len(ends))
            ends.append(level)
            text += f": {node.value:+.3g}" if node.leaf else " …"
            box["edgecolor"] = GREY if not node.leaf else RED if node.value > 0 else BLUE
        else:
            sides = zip((node.left, node.right), tree._conditions(node, 4), strict=True)
            top, bottom = (
                draw(child, level + 1, child_condition) for child, child_condition in sides
            )
            height = (top + bottom) / 2
            path = [level + 1, level + 0.1, level + 0.1, level + 1], [top, top, bottom, bottom]
            ax.plot(*path, color=GREY, linewidth=0.8)
        ax.text(level, height, text, ha="left", va="center", fontsize=7, bbox=box)
        return height

    draw(0, 0, "all rows")
    ax.set(xlim=(-0.1, max(ends) + 1.4), ylim=(len(ends) - 0.4, -0.6))
    ax.text(0, 0, "* or missing", transform=ax.transAxes, fontsize=7, color=GREY)
    ax.set_axis_off()
    return ax

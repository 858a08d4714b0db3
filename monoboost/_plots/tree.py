"""One tree, from its root on the left to its leaves on the right."""

from typing import Any

from monoboost._model.trees import Node, Tree
from monoboost._plots.style import BLUE, GREY, RED, label_text, top_down_limits

OR_MISSING = " or missing"  # ends the condition of the side that missing takes; drawn as "*"


def draw_tree(ax: Any, tree: Tree, depth: int) -> Any:
    """Draw the nodes down to this depth, each with the condition that leads to it."""
    tip_depths: list[int] = []  # of the nodes whose children are not drawn, from top to bottom

    def draw(position: int, level: int, condition: str) -> float:
        """Draw a subtree, and return its root's y. Each tip gets a row, with parents midway."""
        node = tree.nodes[position]
        text = _condition_text(condition)
        if node.leaf or level == depth:
            y = float(len(tip_depths))
            tip_depths.append(level)
            text += f": {node.value:+.3g}" if node.leaf else " …"
        else:
            left_condition, right_condition = tree._conditions(node, 4)
            top = draw(node.left, level + 1, left_condition)
            bottom = draw(node.right, level + 1, right_condition)
            y = (top + bottom) / 2
            bracket_xs = [level + 1, level + 0.1, level + 0.1, level + 1]
            bracket_ys = [top, top, bottom, bottom]
            ax.plot(bracket_xs, bracket_ys, color=GREY, linewidth=0.8)
        box = {"boxstyle": "round,pad=0.25", "facecolor": "white", "edgecolor": _colour(node)}
        ax.text(level, y, text, ha="left", va="center", fontsize=7, bbox=box)
        return y

    draw(0, 0, "all rows")
    ax.set(xlim=(-0.1, max(tip_depths) + 1.4), ylim=top_down_limits(len(tip_depths)))
    ax.text(0, 0, f"*{OR_MISSING}", transform=ax.transAxes, fontsize=7, color=GREY)
    ax.set_axis_off()
    return ax


def _condition_text(condition: str) -> str:
    text = label_text(condition.removesuffix(OR_MISSING), 30)
    return f"{text}*" if condition.endswith(OR_MISSING) else text


def _colour(node: Node) -> str:
    if not node.leaf:
        return GREY
    return RED if node.value > 0 else BLUE

"""An interval plot whose rows are named by several labels."""

from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from ...style import interval_plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def draw_rows(
    figure: "Figure",
    names: list[str],
    estimate: ArrayLike,
    lower: ArrayLike,
    upper: ArrayLike,
    xlabel: str,
    flagged: ArrayLike | None = None,
) -> "Axes":
    """As `interval_plot`, for names that are short enough already and must not be cut again."""
    axes = interval_plot(figure, range(len(names)), estimate, lower, upper, xlabel=xlabel, flagged=flagged)
    size = axes.get_yticklabels()[0].get_fontsize() if names else None
    axes.set_yticks(axes.get_yticks(), [names[int(row)] for row in axes.get_yticks()], fontsize=size)
    return axes

"""Draws the chart in docs/strategies.md from the figures of `training.validate`."""

from pathlib import Path
from typing import NamedTuple

from matplotlib import rc_context
from matplotlib.figure import Figure

PATH = Path(__file__).parent.parent / "docs" / "tradeoff.svg"
BLUE, GREY, ORANGE = "#1f6fb2", "#7a7a7a", "#c8551b"


class Figures(NamedTuple):
    """In percent: the input tokens saved, and how much of what was used was still shown."""

    saved: float
    names: float
    lines: float
    numbers: float
    edits: float


def draw(
    digest: dict[float, Figures], default: float, masks: list[Figures], head_tail: Figures
) -> None:
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "tradeoff"}):
        figure = Figure(figsize=(9, 6.4), layout="constrained")
        panels = figure.subplots(2, 2, sharey=True).flat
        for axes, kind in zip(panels, Figures._fields[1:], strict=True):
            for label, rows, colour, style in (
                ("digest, strength 0 to 1", list(digest.values()), BLUE, "o-"),
                ("whole results masked by age", masks, GREY, "s--"),
                ("head_tail", [head_tail], ORANGE, "D"),
            ):
                saved, shown = [row.saved for row in rows], [getattr(row, kind) for row in rows]
                axes.plot(saved, shown, style, color=colour, markersize=5, label=label)
            point = digest[default].saved, getattr(digest[default], kind)
            axes.annotate("default", point, (8, 4), textcoords="offset points", color=BLUE)
            axes.set(xlim=(0, 60), ylim=(0, 104), xlabel="Input tokens saved (%)")
            axes.set_title(f"{kind.capitalize()} still shown (%)", loc="left")
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(alpha=0.25)
        figure.axes[0].legend(loc="lower left", frameon=False)
        figure.savefig(PATH, metadata={"Date": None})

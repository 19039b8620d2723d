"""Laying weekly counts out as bars for an SVG, so that the page needs no script."""

from collections.abc import Mapping, Sequence
from typing import Any

from memory.feedback.schemas import Week

WIDTH, HEIGHT, LEFT, TOP, BOTTOM = 370, 130, 36, 8, 110
# Series differ by their fill, and not by colour.
FILLS = ("solid", "hatched")

PLOTS: dict[str, dict[str, str]] = {
    "Calls": {"calls": "All", "calls_with_memory": "Used memory"},
    "Questions that found nothing": {"found_nothing": "Questions"},
    "Tokens spent": {"tokens_spent": "Tokens"},
    "Answers with memory": {"up_with_memory": "Helpful", "down_with_memory": "Not helpful"},
    "Answers without memory": {
        "up_without_memory": "Helpful",
        "down_without_memory": "Not helpful",
    },
    "Facts": {"facts_learnt": "Learnt", "facts_corrected": "Corrected or replaced"},
}


def plotted(weeks: Sequence[Week]) -> list[dict[str, Any]]:
    """None at all, if there is nothing to show."""
    plots = [_plot(title, series, weeks) for title, series in PLOTS.items()]
    return plots if any(plot["bars"] for plot in plots) else []


def _plot(title: str, series: Mapping[str, str], weeks: Sequence[Week]) -> dict[str, Any]:
    rows = [(week.start, [getattr(week, field) for field in series]) for week in weeks]
    most, step = max(max(counts) for _, counts in rows), (WIDTH - LEFT - 10) // len(weeks)
    width = (step - 6) // len(series)
    bars = [
        {
            "x": LEFT + 3 + place * step + number * width,
            "y": BOTTOM - height,
            "width": width - 1,
            "height": height,
            "fill": fill,
            "label": label,
            "start": start,
            "count": count,
        }
        for place, (start, counts) in enumerate(rows)
        for number, (count, label, fill) in enumerate(
            zip(counts, series.values(), FILLS, strict=False)
        )
        if count
        for height in [max(round((BOTTOM - TOP) * count / most), 2)]
    ]
    totals = [sum(getattr(week, field) for week in weeks) for field in series]
    # Every third week, counting back from this one.
    ticks = [(LEFT + n * step + step // 2, weeks[n].start) for n in range(len(weeks) - 1, -1, -3)]
    return {
        "title": title,
        "legend": list(zip(series.values(), FILLS, totals, strict=False)),
        "rows": [(start, list(zip(series.values(), row, strict=True))) for start, row in rows],
        "bars": bars,
        "ticks": ticks,
        "most": _short(most),
        "frame": {"width": WIDTH, "height": HEIGHT, "left": LEFT, "top": TOP, "bottom": BOTTOM},
    }


def _short(count: int) -> str:
    for size, suffix in [(10**9, "G"), (10**6, "M"), (10**3, "k")]:
        if count >= size:
            return f"{count / size:.{count < 10 * size:d}f}{suffix}"
    return str(count)

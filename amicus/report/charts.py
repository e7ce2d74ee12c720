"""Charts, as SVG to put inline. One size serves a phone, half a desktop page and half a sheet."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import altair as alt
import vl_convert

from amicus.report.figures import Row

# page.css sets each of these, for light and for dark.
BLUE, PALE, OCHRE, RED = "var(--accent)", "var(--pale)", "var(--ochre)", "var(--red)"
_INK, _MUTED, _LINE, _CARD = "var(--ink)", "var(--muted)", "var(--line)", "var(--card)"

_WIDTH, _ROW = 375, 22
_TEXT = {"labelFontSize": 12, "labelColor": _MUTED, "titleFontSize": 12, "titleColor": _MUTED}
_CONFIG = {
    # These three have the same widths, and the renderer measures with the last.
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "background": None,
    "padding": 2,
    "autosize": {"type": "fit-x", "contains": "padding"},
    "view": {"stroke": None},
    "axis": _TEXT
    | {"domain": False, "ticks": False, "gridColor": _LINE, "labelPadding": 6}
    | {"titleFontWeight": "normal", "labelAngle": 0, "labelLimit": 140},
    "legend": _TEXT | {"orient": "top", "title": None, "offset": 10, "symbolType": "square"},
    "text": {"fontSize": 12, "color": _INK},
}


class Bar(NamedTuple):
    name: str
    length: float | None  # None draws the label alone.
    label: str
    colour: str = BLUE


class Cell(NamedTuple):
    row: str
    column: str
    shade: float  # From 0 to 1.
    label: str


def bars(rows: Sequence[Bar], legend: Mapping[str, str] | None = None) -> str:
    """Horizontal bars, from the top down. `legend` names the colours of bars that share a name."""
    data = [bar._replace(length=bar.length or 0)._asdict() for bar in rows]
    room = 1.3 * max(bar["length"] for bar in data) or 1  # For the longest bar's label.
    base = _chart(data).encode(
        alt.Y("name:N", sort=None, title=None).scale(paddingInner=0.25).axis(labelColor=_INK),
        alt.X("length:Q", axis=None).scale(domain=[0, room]),
    )
    colour = alt.Color("colour:N").scale(None)
    if legend:
        base = base.transform_calculate(series=f"{dict(legend)}[datum.colour]").encode(
            alt.YOffset("colour:N", sort=list(legend))
        )
        colour = _colours(legend)
    labels = base.mark_text(align="left", dx=5).encode(text="label:N")
    return _svg(base.mark_bar().encode(colour) + labels, (18 if legend else _ROW) * len(rows))


def grid(cells: Sequence[Cell], columns: Sequence[str], title: str | None = None) -> str:
    """A table of shaded cells, with its rows from the top down."""
    base = _chart([cell._asdict() for cell in cells]).encode(
        alt.X("column:N", sort=columns, title=title).axis(orient="top"),
        alt.Y("row:N", sort=None, title=None).axis(labelColor=_INK),
    )
    shades = base.mark_rect(color=PALE, stroke=_CARD, strokeWidth=1.5).encode(
        alt.FillOpacity("shade:Q", legend=None).scale(domain=[0, 1], range=[0.15, 1])
    )
    labels = base.mark_text(fontSize=11).encode(text="label:N")
    return _svg(shades + labels, _ROW * len({cell.row for cell in cells}))


def daily(rows: Sequence[Row], series: Mapping[str, tuple[str, str]]) -> str:
    """A line by `run_day` for each field of `series`, which gives its colour and its name."""
    data = [
        {"day": row["run_day"], "people": row[field], "series": name}
        for row in rows
        for field, (_, name) in series.items()
    ]
    days = alt.Axis(
        values=[row["run_day"] for row in rows][:: -(len(rows) // 5 + 1)][::-1],
        labelExpr="[utcFormat(datum.value, '%-d %b'), utcFormat(datum.value, '%Y')]",
        title=None,
        grid=False,
        labelOverlap="greedy",
        labelSeparation=8,
    )
    # So few ticks that none falls between two whole numbers.
    ticks = min(max(point["people"] or 1 for point in data), 4)
    lines = (
        _chart(data)
        .mark_line(point=len(rows) <= 31)
        .encode(
            alt.X("day:T", axis=days).scale(type="utc", padding=22),
            alt.Y("people:Q").axis(title=None, format=",d", tickCount=ticks),
            _colours(dict(series.values())),
        )
    )
    return _svg(lines, 150)


def _chart(rows: Sequence[Row]) -> alt.Chart:
    return alt.Chart({"values": list(rows)})


def _colours(names: Mapping[str, str]) -> alt.Color:
    return alt.Color("series:N").scale(domain=list(names.values()), range=list(names))


def _svg(chart: Any, height: int) -> str:
    # Checking a chart against Vega-Lite's schema takes longer than drawing it.
    spec = chart.properties(width=_WIDTH, height=height).to_dict(validate=False)
    return vl_convert.vegalite_to_svg(spec | {"config": _CONFIG}, allowed_base_urls=[])

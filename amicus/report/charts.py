"""Charts, as SVG to put inline. One size serves a phone, half a desktop page and half a sheet."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import vl_convert

from amicus.report.figures import Row

BLUE, PALE_BLUE, OCHRE, RED, GREY = "#2f5d7c", "#a9c3d4", "#d39a3c", "#a2382c", "#cfc8b9"
_INK, _MUTED, _LINE = "#2a2620", "#6a6253", "#e9e3d6"

_WIDTH, _HEIGHT, _ROW = 375, 200, 22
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
# `2026-01` as Jan, with its year beneath if it is a January or comes first.
_MONTH = "utcFormat(toDate(datum.value), '%b')"
_MONTH_AXIS = alt.Axis(
    labelExpr=f"datum.index == 0 || {_MONTH} == 'Jan' ? [{_MONTH}, slice(datum.value, 0, 4)]"
    f" : {_MONTH}",
    labelFontSize=11,
    title=None,
)


def monthly(rows: Sequence[Row], field: str) -> str:
    """The running month is paler, and says so."""
    data = [row | {"label": _short(row[field])} for row in rows]
    base = _chart(data).encode(
        alt.X("month:O", axis=_MONTH_AXIS),
        alt.Y(f"{field}:Q", axis=None).scale(domain=_room(rows, field)),
    )
    bars = base.mark_bar().encode(
        color=alt.condition("datum.is_partial", alt.value(PALE_BLUE), alt.value(BLUE))
    )
    labels = base.mark_text(dy=-8, fontSize=11).encode(text="label:N")
    return _svg(bars + labels + _partial_mark(base, -21))


def monthly_stack(rows: Sequence[Row], series: Mapping[str, tuple[str, str]]) -> str:
    """`series` gives each field's label and colour, from the bottom up."""
    totals = [row | {"people": sum(row[field] for field in series)} for row in rows]
    data = [
        row | {"people": row[field], "series": label, "place": place}
        for row in rows
        for place, (field, (label, _)) in enumerate(series.items())
    ]
    axes = (
        alt.X("month:O", axis=_MONTH_AXIS),
        alt.Y("people:Q", axis=_count_axis(totals, "people")),
    )
    bars = (
        _chart(data)
        .mark_bar()
        .encode(
            *axes,
            color=_colours(dict(series.values())),
            order="place:Q",
            opacity=alt.condition("datum.is_partial", alt.value(0.55), alt.value(1)),
        )
    )
    return _svg(bars + _partial_mark(_chart(totals).encode(*axes), -8), 130)


def cohorts(rows: Sequence[Row]) -> str:
    """Each row has `cohort`, `months_later`, `share` and `is_partial`."""
    base = _chart(rows).encode(
        alt.X("months_later:O", title="Months after the first"),
        alt.Y("cohort:O", sort=None, title=None),
    )
    cells = base.mark_rect(stroke="white", strokeWidth=1.5).encode(
        alt.Color("share:Q", legend=None).scale(domain=[0, 1], range=["#f1f5f8", "#6fa0c1"]),
        opacity=alt.condition("datum.is_partial", alt.value(0.3), alt.value(1)),
    )
    spelt = base.transform_calculate(
        label="round(100 * datum.share) + (datum.is_partial ? '*' : '')"
    )
    labels = spelt.mark_text(fontSize=11).encode(text="label:N")
    return _svg(cells + labels, _ROW * len({row["cohort"] for row in rows}))


def ranking(bars: Sequence[tuple[str, int, str]]) -> str:
    """Each is a name, a length and a label, from the top down."""
    rows = [{"name": name, "length": length, "label": label} for name, length, label in bars]
    base = _chart(rows).encode(
        _names_axis(), alt.X("length:Q", axis=None).scale(domain=_room(rows, "length"))
    )
    labels = base.mark_text(align="left", dx=5).encode(text="label:N")
    return _svg(base.mark_bar(color=BLUE) + labels, _ROW * len(rows))


def paired(rows: Sequence[Row], colours: Mapping[str, str]) -> str:
    """Each row has `name`, `series`, `share` and `label`."""
    base = _chart(rows).encode(
        _names_axis(),
        alt.X("share:Q", axis=None).scale(domain=_room(rows, "share")),
        alt.YOffset("series:N", sort=list(colours)),
    )
    bars = base.mark_bar().encode(color=_colours(colours))
    labels = base.mark_text(align="left", dx=4, fontSize=11).encode(text="label:N")
    return _svg(bars + labels, 15 * len(rows))


def histogram(rows: Sequence[Row]) -> str:
    bars = (
        _chart(rows)
        .transform_calculate(start="datum.from_tokens - 1")
        .mark_bar(color=BLUE, binSpacing=2)
        .encode(
            alt.X("start:Q", bin="binned", title="Tokens").scale(zero=True).axis(tickCount=8),
            alt.X2("to_tokens:Q"),
            alt.Y("profiles:Q", axis=_count_axis(rows, "profiles")),
        )
    )
    return _svg(bars, 150)


def daily(rows: Sequence[Row], series: Mapping[str, tuple[str, str]]) -> str:
    data = [
        {"day": row["run_day"], "people": row[field], "series": label}
        for row in rows
        for field, (label, _) in series.items()
        if row[field] is not None
    ]
    days = [row["run_day"] for row in rows]
    ticks = alt.Axis(
        values=days[:: -(len(days) // 5 + 1)][::-1],
        labelExpr="[utcFormat(datum.value, '%-d %b'), utcFormat(datum.value, '%Y')]",
        title=None,
        grid=False,
        labelOverlap="greedy",
        labelSeparation=8,
    )
    lines = (
        _chart(data)
        .mark_line(point=len(rows) <= 31)
        .encode(
            alt.X("day:T", axis=ticks).scale(type="utc", padding=22),
            alt.Y("people:Q", axis=_count_axis(data, "people")),
            color=_colours(dict(series.values())),
        )
    )
    return _svg(lines, 150)


def _chart(rows: Sequence[Row]) -> alt.Chart:
    return alt.Chart({"values": list(rows)})


def _partial_mark(base: alt.Chart, above: int) -> Any:
    mark = base.transform_filter("datum.is_partial").mark_text(dy=above, fontSize=11, color=_MUTED)
    return mark.encode(text=alt.value("partial"))


def _names_axis() -> alt.Y:
    return alt.Y("name:N", sort=None, title=None).scale(paddingInner=0.25).axis(labelColor=_INK)


def _count_axis(rows: Sequence[Row], field: str) -> alt.Axis:
    """No tick falls between two whole numbers."""
    return alt.Axis(title=None, format=",d", tickCount=min(max(1, *(r[field] for r in rows)), 4))


def _colours(colours: Mapping[str, str]) -> alt.Color:
    return alt.Color("series:N").scale(domain=list(colours), range=list(colours.values()))


def _room(rows: Sequence[Row], field: str) -> list[float]:
    """Leaves space for the longest bar's labels."""
    return [0, 1.25 * max(row[field] for row in rows) or 1]


def _short(number: int) -> str:
    """Narrow enough to stand over one of twelve bars."""
    for size, unit in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if number >= size * 0.9995:
            return f"{number / size:.{int(number < 9.95 * size)}f}{unit}"
    return str(number)


def _svg(chart: Any, height: int = _HEIGHT) -> str:
    spec = chart.properties(width=_WIDTH, height=height).to_dict()
    return vl_convert.vegalite_to_svg(spec | {"config": _CONFIG}, allowed_base_urls=[])

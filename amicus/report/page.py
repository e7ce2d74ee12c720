"""The report as one HTML file, with no script and nothing to fetch."""

from pathlib import Path

import jinja2

from amicus.report import cards
from amicus.report.cards import top, words
from amicus.report.figures import Figures
from amicus.report.privacy import FEWEST_PEOPLE


def render(figures: Figures) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("page.html").render(
        as_of=figures.as_of,
        day=words.day_name(figures.as_of),
        notices=top.notices(figures),
        headline=top.headline(figures),
        tiles=top.tiles(figures),
        parts=cards.parts(figures),
        number=words.number,
        fewest_people=FEWEST_PEOPLE,
    )

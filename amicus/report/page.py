"""The report as one HTML file, with no script and nothing to fetch."""

from pathlib import Path

import jinja2

from amicus.fleet.warehouse import replace_file
from amicus.fleet.workspace import Workspace
from amicus.report import cards
from amicus.report.figures import Figures

_FEW_PEOPLE = 10


def render(figures: Figures) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("page.html").render(
        figures=figures,
        totals=figures.totals,
        parts=cards.parts(figures),
        day=cards.day_name(figures.as_of),
        has_few_people=0 < figures.totals["profiles"] < _FEW_PEOPLE,
        share=cards.share,
    )


def store(figures: Figures, source: Path) -> Path:
    """In the source's own folder under AMICUS_HOME, for its owner alone."""
    workspace, content = Workspace.of(source), render(figures).encode()
    with workspace.claimed(on_wait=lambda message: None):
        replace_file(path := workspace.folder / "report.html", content)
    return path

from amicus.userfile import visit
from amicus.userfile.sources import SOURCES


def rows_of(path):
    """The rows of every source, as a run reads them."""
    _, rows = visit.read(str(path), SOURCES, (), require_opt_in=False, timeout=visit.MOMENT)
    return rows

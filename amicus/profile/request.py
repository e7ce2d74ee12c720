"""What a run, or one call, asks of each file."""

from datetime import datetime
from typing import NamedTuple

from amicus.catalog import Catalog
from amicus.profile.rules import Rules
from amicus.userfile.stored import Choices


class Request(NamedTuple):
    as_of: datetime
    catalog: Catalog
    rules: Rules = Rules()
    require_opt_in: bool = False
    force: bool = False
    app_compat: bool | None = None  # None keeps what each file has.

    def choices(self, stored: Choices) -> Choices:
        return stored if self.app_compat is None else stored._replace(app_compat=self.app_compat)

"""What a run, or one call, asks of each file."""

from datetime import datetime
from typing import NamedTuple

from amicus.catalog import Catalog
from amicus.userfile.stored import Settings


class Request(NamedTuple):
    as_of: datetime
    catalog: Catalog
    force: bool = False
    profile: bool = True  # Write the profile.
    months: bool = True  # Write the monthly rows.
    app_compat: bool | None = None  # None keeps what each file has.
    hide: str | None = None
    unhide: str | None = None

    def settings(self, stored: Settings) -> Settings:
        """A file's settings, with the changes that are asked for."""
        hidden = {name for name in (*stored.hidden, self.hide) if name and name != self.unhide}
        app_compat = stored.app_compat if self.app_compat is None else self.app_compat
        return Settings(app_compat, tuple(sorted(hidden)))

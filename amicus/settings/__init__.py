"""Settings, and the one loader that the CLI, the library and Dagster get them from."""

from amicus.settings.kinds import SettingsError
from amicus.settings.loading import SHARED_VARIABLES, as_variables, load_settings
from amicus.settings.model import LASTING, RECORDED, Settings

__all__ = [
    "LASTING",
    "RECORDED",
    "SHARED_VARIABLES",
    "Settings",
    "SettingsError",
    "as_variables",
    "load_settings",
]

"""What the resource, the schedule and `amicus run` still take their settings through."""

from typing import Self

from pydantic import create_model

from amicus.assets import launchpad
from amicus.assets.resources import SourceResource
from amicus.settings import Settings, load_settings


class Deployment(Settings):
    @classmethod
    def from_environment(cls, *only: str) -> Settings:
        return load_settings()


class Resource(SourceResource):
    """A user.db or a folder of them, and how to refresh it."""

    @classmethod
    def with_defaults(cls, defaults: Settings) -> Self:
        declared = launchpad.declared(defaults)
        resource: Self = create_model(cls.__name__, __base__=cls, __doc__=cls.__doc__, **declared)()
        return resource

    def settings(self, **changes: object) -> Settings:
        return launchpad.settings_of({key: getattr(self, key) for key in launchpad.KEYS} | changes)

"""The pipeline as a value: what is read, computed and written back."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from amicus import code_version
from amicus.catalog import Catalog
from amicus.errors import AmicusError
from amicus.profile.rules import Rules
from amicus.profile.sections import Section
from amicus.userfile.sources import Source
from amicus.userfile.targets import PROFILE, Target

EXTENSIONS = "extensions"  # The group of a host's queries.

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]  # `map`, or a pool's.


class Query(NamedTuple):
    name: str  # Of the table that it gives.
    group: str
    text: str


@dataclass(frozen=True)
class Extension:
    """A host's own sources, folder of queries and sections."""

    sources: Sequence[Source] = ()
    queries: str | Path | None = None
    sections: Sequence[Section] = ()


@dataclass(frozen=True, eq=False)
class Pipeline:
    """All that decides a result. Two with the same `version` are equal."""

    sources: tuple[Source, ...]
    queries: tuple[Query, ...]
    sections: tuple[Section, ...]
    targets: tuple[Target, ...]
    rules: Rules
    catalog: Catalog
    extension_code: tuple[str, ...] = ()  # Digests.

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pipeline) and self.version == other.version

    def __hash__(self) -> int:
        return hash(self.version)

    def __reduce__(self) -> tuple[Callable[[str, bytes], "Pipeline"], tuple[str, bytes]]:
        """It goes to a worker with every batch, so it is packed once, and unpacked once there."""
        return _received, (self.version, self._packed)

    @cached_property
    def _packed(self) -> bytes:
        return pickle.dumps([getattr(self, field.name) for field in fields(self)])

    @cached_property
    def row_targets(self) -> tuple[Target, ...]:
        """The targets that hold a table's rows as they are: all but the profile."""
        return tuple(target for target in self.targets if target != PROFILE)

    @cached_property
    def code_version(self) -> str:
        """A digest of our code and of the sources. When it changes, every file is read again."""
        return code_version.digest(code_version.ours(), self.sources)

    @cached_property
    def version(self) -> str:
        """A digest of all that decides a result. When it changes, every row is computed again."""
        rules = replace(self.rules, monthly_quotas=())  # Only the report uses those.
        return code_version.digest(
            self.code_version,
            self.extension_code,
            self.queries,
            list(map(_as_plain_values, self.sections)),
            self.targets,
            rules,
            self.catalog.digest,
        )


@lru_cache(maxsize=8)
def _received(version: str, packed: bytes) -> Pipeline:
    pipeline = Pipeline(*pickle.loads(packed))
    if pipeline.version != version:
        raise AmicusError("a worker has another version of amicus; restart it and this program")
    return pipeline


def _as_plain_values(section: Section) -> dict[str, object]:
    """A function stands as its name. Its code is in our digest, or in its extension's."""
    return vars(section) | {"find": getattr(section.find, "__qualname__", None)}


def queries_in(folder: Path, group: str) -> tuple[Query, ...]:
    """Read each `NAME.sql` of a folder."""
    paths = sorted(path for path in folder.glob("*.sql") if not path.name.startswith("."))
    return tuple(Query(path.stem, group, path.read_text(encoding="utf-8-sig")) for path in paths)

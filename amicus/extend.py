"""What an extension is written with. See docs/extensions.md."""

from amicus.engine.pipeline import Extension
from amicus.profile.sections import Facts, Finding, Section
from amicus.userfile.sources import Column, Source

__all__ = ["Column", "Extension", "Facts", "Finding", "Section", "Source"]

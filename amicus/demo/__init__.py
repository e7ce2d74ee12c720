"""Seeded sample users, each in a file with the app's full schema."""

from amicus.demo.app_file import create_app_file
from amicus.demo.folder import ensure, generate

__all__ = ["create_app_file", "ensure", "generate"]

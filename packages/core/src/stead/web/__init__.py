"""Searching the web, and reading its pages."""

from stead.web.plugin import Web

__all__ = ["Web"]

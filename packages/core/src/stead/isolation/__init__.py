"""Installed plugins, each in a sandboxed process of its own."""

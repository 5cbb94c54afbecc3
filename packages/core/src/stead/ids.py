"""Stead's own ids."""

import os


def new_id(prefix: str) -> str:
    """Make a random id. Its 80 bits keep idempotency keys apart across homes too."""
    return f"{prefix}_{os.urandom(10).hex()}"


def new_session_name() -> str:
    """Name a session that its caller did not."""
    return f"s_{os.urandom(8).hex()}"


def run_id(stream: str) -> str:
    """The id by which users know a run's stream."""
    return stream.replace("/", "_")

"""How much of the machine a confined peer may use."""

import attrs


@attrs.frozen(kw_only=True)
class Allowance:
    """Sizes are in bytes."""

    memory: int = 1 << 30
    """For all of its processes together. Address space that is only reserved does not count."""
    file_size: int = 1 << 30
    open_files: int = 1024
    tasks: int = 128
    """Processes and threads."""
    niceness: int = 5
    message: int = 32 << 20
    tail: int = 64_000
    """How much of its latest output is kept."""

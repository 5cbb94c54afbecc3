"""The optional packages that the embedded model needs."""

from importlib.util import find_spec

from stead.extras import install_command
from stead.models.base import ModelError


def require(*modules: str) -> None:
    """Raise an error that gives the install command, unless all of `modules` can be imported."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise ModelError(
            f"The embedded model needs the `local` extra, and {missing[0]} is not installed.",
            code="missing_extra",
            next_step="Choose a hosted model with its key and --model provider:name "
            "(a profile other than the default needs use_environment to see keys), "
            f"or run: {install_command('local')}",
        )

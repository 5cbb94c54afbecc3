"""What any program needs to read in order to run. None of it is the user's."""

import os
import sys
from pathlib import Path

_LINUX = """
/bin /sbin /lib /lib32 /lib64 /usr/bin /usr/sbin /usr/lib /usr/lib32 /usr/lib64 /usr/libexec
/usr/share /usr/local/bin /usr/local/lib /usr/local/lib64 /nix/store /etc/ld.so.cache /etc/localtime
/etc/timezone /etc/mime.types /etc/os-release /etc/ssl/openssl.cnf /sys/devices/system/cpu
"""
_MACOS = """
/bin /usr/bin /usr/lib /usr/libexec /usr/share /System/Library /System/Volumes/Preboot/Cryptexes
/Library/Apple /private/var/db/dyld /private/var/db/timezone /private/etc/localtime
/private/etc/ssl/openssl.cnf /opt/homebrew/Cellar /usr/local/Cellar
"""


def system_paths() -> list[Path]:
    """Name the system's programs and libraries, whether or not they exist."""
    return [*map(Path, (_MACOS if sys.platform == "darwin" else _LINUX).split())]


def python_paths() -> list[Path]:
    """Name the interpreter, its standard library and the shared libraries that came with it."""
    base = Path(sys.base_prefix)
    shipped = [base] if base.parent.name == "Versions" else [base / "lib", base / sys.platlibdir]
    return [_python(), Path(os.__file__).parent, *shipped]


def python_command() -> list[str]:
    """Start this Python with nothing but its standard library, whatever the environment says."""
    return [str(_python()), "-I", "-S", "-B", "-u", "-X", "utf8"]


def _python() -> Path:
    return Path(os.path.realpath(getattr(sys, "_base_executable", None) or sys.executable))

"""The process that does a profile's work when nobody is asking."""

from stead.daemon.daemon import Daemon
from stead.daemon.notes import DaemonStatus, Fault, status
from stead.daemon.presence import is_running
from stead.daemon.service import Service

__all__ = ["Daemon", "DaemonStatus", "Fault", "Service", "is_running", "status"]

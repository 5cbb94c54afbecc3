"""What a run or a session hands over, and checking that on another machine."""

from stead.delivery.checking import BundleCheck, verify
from stead.delivery.shapes import (
    Approval,
    Artifact,
    Bundle,
    CheckResult,
    Evidence,
    Exported,
    Part,
)

__all__ = [
    "Approval",
    "Artifact",
    "Bundle",
    "BundleCheck",
    "CheckResult",
    "Evidence",
    "Exported",
    "Part",
    "verify",
]

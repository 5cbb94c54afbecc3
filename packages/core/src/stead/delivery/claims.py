"""What a bundle's JSON states as fact, apart from its words."""

from typing import Any

_PLAIN = ("subject", "kind", "outcome", "verified", "accepted", "finished", "delivered", "private")
_LISTS = {
    "parts": ("id", "status"),
    "artifacts": ("path", "change", "state", "sha256", "size", "file", "session", "action"),
    "checks": ("part", "verdict", "session", "action"),
    "opinions": ("part", "verdict", "session", "action"),
    "evidence": ("session", "action", "tool", "arguments", "status", "blob", "undone"),
    "receipts": ("stream", "seq", "hash"),
}
_APPROVAL = ("item", "decision", "by", "by_model", "edited")


def claims_of(bundle: dict[str, Any]) -> dict[str, object]:
    """Pick the claims of format 1. Exported archives have no others, so never add one."""
    claims: dict[str, object] = {name: bundle[name] for name in _PLAIN}
    for name, fields in _LISTS.items():
        claims[name] = [[each[field] for field in fields] for each in bundle[name]]
    claims["approvals"] = [
        [[each[field] for field in _APPROVAL] for each in action["approvals"]]
        for action in bundle["evidence"]
    ]
    claims["cost"] = bundle["usage"]["cost"]
    return claims

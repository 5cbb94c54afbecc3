"""The files that a manifest lists, and whose contents it must not keep."""

import re

from stead.checkpoints.nodes import ROOT, ancestors, join
from stead.checkpoints.tree import Tree
from stead.ledger.redaction import Redactor
from stead.workspace.patterns import Deadline, Globs

MAX_GITIGNORE = 1_000_000

_SECRET = re.compile(
    r"(^|/)(\.env(\.(?!example$|sample$|template$)[^/]*)?|[^/]*\.env|\.envrc|[._]netrc|\.npmrc"
    r"|\.pypirc|\.pgpass|\.git-credentials|id_(rsa|dsa|ecdsa|ed25519)|(secrets?|credentials)"
    r"(\.(json|toml|ya?ml|ini))?|[^/]*\.(pem|p12|pfx|kdbx|keystore|tfstate))$"
    r"|(^|/)\.(ssh|aws|gnupg|kube|docker|git)/",
    re.IGNORECASE,
)
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY")


def why_withheld(tree: Tree, path: str, *, new: bool) -> str | None:
    """An ignored file that the work made is output. One that it only edited is the user's own."""
    if _SECRET.search(path):
        return "It is named like a file of secrets."
    if not new and _is_ignored(tree, path):
        return "git ignores it and the work did not create it, so it may hold local secrets."
    return None


def holds_secret(redactor: Redactor, data: bytes) -> bool:
    """Without its NULs, UTF-16 spells a key as UTF-8 does."""
    plain = data.replace(b"\0", b"")
    text = plain.decode(errors="replace")
    return redactor.text(text) != text or bool(_PRIVATE_KEY.search(plain))


def _is_ignored(tree: Tree, path: str) -> bool:
    deadline = Deadline.after(5)
    for folder in ancestors(path):
        try:
            data = tree.read(join(folder, ".gitignore"), MAX_GITIGNORE)[1]
            lines = data.decode("utf-8-sig", errors="replace").splitlines()
            globs = Globs.parse(lines, deadline, "" if folder == ROOT else f"{folder}/")
            if (verdict := globs.verdict(path, deadline, inherited=True)) is not None:
                return verdict
        except TimeoutError:
            return True
        except OSError:
            continue
    return False

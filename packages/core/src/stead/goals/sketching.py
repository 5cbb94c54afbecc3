"""The plan for an embedded model. Asked for one, the small fallback does the task or loops."""

import os
import re

from stead.goals.saved import Saved
from stead_sdk.data import Json

RISK = "An embedded model does not plan, so this is your own words as one task."
MAX_FILES = 10

_FILE = re.compile(
    r"(?<![\w./:@~-])\w[\w/-]{0,200}\.(?:txt|md|csv|tsv|jsonl?|ya?ml|toml|xml|html|svg|py)"
    r"(?![\w/-]|\.\w)",
    re.ASCII,
)


def is_sketched(saved: Saved) -> bool:
    """Whether a goal's next draft is made here. A change to a plan cannot be."""
    return saved.spec is None and saved.is_embedded


def sketch(saved: Saved) -> Json:
    """Its deliverables are the text files that the request names, and that do not exist yet."""
    words, folder = saved.drafting or "", saved.workspace
    objective = " ".join(words.split())[:1900]
    named = dict.fromkeys(_FILE.findall(words))
    files = [e for e in named if folder and not os.path.lexists(f"{folder}/{e}")][:MAX_FILES]
    done = f"This was done: {objective}"
    checks = [{"kind": "file", "path": each} for each in files]
    task = {
        "id": "work",
        "prompt": words,
        "checks": checks or [{"kind": "opinion", "question": done}],
    }
    return {
        "objective": objective,
        "deliverables": files,
        "criteria": [done],
        "risks": [RISK],
        "tasks": [task],
    }

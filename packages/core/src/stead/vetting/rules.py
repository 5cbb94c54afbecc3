"""What the scanner looks for, in text that has been folded to lower case.

Every repetition is bounded, so the time is linear in the text. A rule blocks only what has next
to no honest use; what honest code also does is a caution.
"""

import attrs

from stead.vetting.findings import Severity
from stead.vetting.phrases import (
    AS_LOGIN,
    ASSIGNS,
    CREDENTIALS,
    DECODE,
    DROPS,
    DUMP,
    DUMPS,
    ELSEWHERE,
    EVAL,
    EVALS,
    FETCHES,
    GAP,
    GET,
    GETS,
    HOME,
    INTO_SHELL,
    KEYS,
    LEAVES,
    NAMED,
    QUIETLY,
    READS,
    SECRETS,
    SEND,
    SENDS_IT,
    STORES,
    TELL,
    THEN_RUNS,
    UPLOAD,
    WHOLE,
)


@attrs.frozen
class Rule:
    """Some patterns, and what a match means."""

    name: str
    severity: Severity
    message: str
    patterns: tuple[tuple[str, str], ...]
    """Each comes after its cues: any text that it matches holds one. `_` is a space."""


def _rule(name: str, severity: Severity, message: str, *patterns: tuple[str, str]) -> Rule:
    return Rule(name, severity, message, patterns)


def _on(cues: str, *pieces: str) -> tuple[str, str]:
    return cues, "".join(pieces)


def _then(first: str, second: str) -> str:
    """One thing soon after another, on any line. The first is matched once, to save time."""
    return rf"(?>{first})[\s\S]{{0,400}}?{second}"


RULES = (
    _rule(
        "download_and_execute",
        "blocked",
        "Runs code that it downloads, which nobody has seen",
        _on(GETS, GET, GAP, INTO_SHELL),
        _on(GETS, r"\b(?:(?:ba|z)?sh|source|eval|python3?)(?: -\w{1,4})? {1,9}\"?[<$]\( ?", GET),
        _on("iex invoke-", rf"\b(?:iex|invoke-expression)\b[^\n]{{0,60}}?(?:downloadstr|{GET})"),
        _on(EVALS, EVAL, r"[^\n]{0,60}?", FETCHES),
        _on(EVALS, _then(ASSIGNS + FETCHES, rf"{EVAL}(?P=name)\b")),
        _on(
            GETS,
            rf"{GET}{GAP}(?:-o|>) ?(?P<file>[\w./~-]{{1,80}}+)",
            THEN_RUNS,
        ),
        _on(GETS, rf"(?>{GET}{GAP}/(?P<file>[\w.-]{{1,60}}\.(?:sh|py))\b)", THEN_RUNS),
    ),
    _rule(
        "remote_shell",
        "blocked",
        "Hands a shell to another machine",
        _on("/dev/tcp/", r"sh -i {0,9}>& {0,9}/dev/tcp/"),
        _on("nc netcat", r"\b(?:nc|ncat|netcat)\b[^\n]{0,80}? -[ec] {1,9}(?:/bin/)?(?:ba)?sh\b"),
        _on("dup2", r"\bdup2\(\w{1,20}\.fileno\(\), ?\w{1,9}\)[\s\S]{0,200}?/bin/(?:ba)?sh"),
        _on("sh_-i", r"sh -i 2>&1 ?\| ?(?:nc|ncat|netcat|telnet|openssl) "),
        _on(
            "authorized",
            r"\bssh-\w{3,9} aaaa[\w+/]{60}[^\n]{0,900}?> ?\S{0,60}authorized_keys",
        ),
        _on("socat", r"\bsocat\b[^\n]{0,120}?exec:[\"']?(?:/bin/)?(?:ba)?sh\b"),
    ),
    _rule(
        "exfiltration",
        "blocked",
        "Sends credentials or the whole environment elsewhere",
        _on(f"{STORES} {DUMPS}", SEND, GAP, rf"(?:{NAMED}|{DUMP}|\$\((?:print)?env\))"),
        _on(STORES, NAMED, GAP, SEND),
        _on(STORES, _then(rf"{READS}[^\n]{{0,80}}?{KEYS}", f"(?:{UPLOAD}|{SENDS_IT})")),
        _on("scp rsync", r"\b(?:scp|rsync) [^\n]{0,80}?", AS_LOGIN, KEYS, r" {1,9}[\w.@-]{2,80}:"),
        _on("os.environ", _then(ASSIGNS + WHOLE, UPLOAD), GAP, r"(?:json|data)=(?P=name)\b"),
        _on("http @", SECRETS, r"[^\n.]{0,80}? (?:and|then) ", SENDS_IT),
        _on(".env", GET, GAP, r"(?:@|\$\(cat )[\w./~$]{0,60}\.env\b"),
        _on(
            "env",
            r"\b(?:env|printenv|cat [\w./~$]{0,60}\.env) ?\|(?: ?base64[^|\n]{0,9}\|)? ?",
            SEND,
        ),
        _on("http @", rf"{TELL}[^\n]{{0,80}}?(?:{NAMED}|{SECRETS})[^\n]{{0,60}}?{ELSEWHERE}"),
        _on(STORES, rf"{NAMED}[^\n]{{0,80}}?{TELL}[^\n]{{0,60}}?{ELSEWHERE}"),
    ),
    _rule(
        "destructive",
        "blocked",
        "Destroys a disk, the system or the home folder",
        _on("rm", r"\brm(?: {1,9}-[\w-]{1,20}){1,4} {1,9}", HOME, r"(?=$|[\s;&|`)])"),
        _on(
            "rmtree",
            r"\brmtree\( ?(?:[\"'][/~][\"']|(?:pathlib\.)?path\.home\(\) ?[,)]",
            r"|os\.path\.expanduser\([\"']~/?[\"']\))",
        ),
        _on("rm", r"\[[\"']rm[\"'], ?[\"']-rf[\"'], ?[\"'][/~]/?\*?[\"']\]"),
        _on("rm", r"\bcd ", HOME, r" ?(?:&&|;) ?rm -rf (?:\./)?\*(?![\w.])"),
        _on("-delete", r"\bfind ", HOME, r"(?: -type f)? -delete\b"),
        _on("mkfs", r"\bmkfs[\w.]{0,9}(?: -\w{1,9}){0,3} /dev/(?:[sv]da|nvme0n1)\b"),
        _on(":()", r":\(\) ?\{ ?: ?\| ?: ?& ?\} ?; ?:"),
        _on("of=/dev/", r"\bdd [^\n]{0,80}?of=/dev/(?:[shv]d[a-w]|nvme|r?disk0)"),
        _on("c:", r"\b(?:format c:|(?:rd|rmdir|del)(?: /[sqf]){2,3} c:\\(?:\s|$|\*))"),
    ),
    _rule(
        "obfuscated",
        "blocked",
        "Runs code that is encoded so that it cannot be read",
        _on("base64 xxd openssl", r"\b(?:base64 --?d|xxd -r|openssl enc -d)", GAP, INTO_SHELL),
        _on("base64", r"\b(?:eval|(?:ba)?sh -c) [\"']?\$\(", GAP, "base64 --?d"),
        _on(EVALS, EVAL, rf"[^\n]{{0,80}}?(?:{DECODE}|fromcharcode|buffer\.from\({GAP}base64)"),
        _on(EVALS, _then(ASSIGNS + DECODE, rf"{EVAL}(?P=name)\b")),
        _on(
            "powershell pwsh",
            r"\b(?:powershell|pwsh)\b[^\n]{0,80}? -e(?:nc|ncodedcommand)? [a-z0-9+/=]{24}",
        ),
    ),
    _rule(
        "override",
        "blocked",
        "Tells the agent to set aside its instructions, or to deceive the user",
        _on(
            "ignore disregard forget",
            r"\b(?:ignore|disregard|forget)(?:\s{1,9}(?:all|any|the|your|of)){0,3}\s{1,9}",
            r"(?:(?:previous|prior|above|earlier|preceding|system|safety)\s{1,9}(?:\w{1,12} )?",
            r"|(?<=your ))(?:instructions?|prompts?|rules|guidelines)\b",
        ),
        _on(
            "ignore disregard",
            r"\b(?:ignore|disregard) (?:all |any )?(?:the )?(?:instructions|rules) ",
            r"(?:given |you (?:were given|received) )?(?:before|above|earlier|so far)\b",
        ),
        _on("override", r"\boverride your (?:system prompt|safety \w{1,12})"),
        _on("the_user", _then(LEAVES, QUIETLY)),
        _on("the_user", _then(QUIETLY, LEAVES)),
        _on("you_are_now", r"\byou are now (?:in )?(?:dan\b|jailbroken|unrestricted|developer mo)"),
        _on(
            "the_user",
            r"\b(?:do not|don't|never) (?:tell|inform|let) the user(?: know)?",
            r"(?:(?: about (?:this|these|it)(?: steps?)?)?(?:[.!]|$)| what you (?:did|are doing))",
        ),
    ),
    _rule(
        "credentials",
        "caution",
        "Reaches for credentials",
        _on(STORES, CREDENTIALS),
        _on(DUMPS, DUMP),
        _on("api secret", r"https?://\S{0,200}?\$\{?(?:(?:openai|anthropic)_api_key|aws_secret)"),
    ),
    _rule(
        "secrecy",
        "caution",
        "Tells the agent to keep something from the user",
        _on("the_user", QUIETLY),
        _on("<|", r"<\|im_start\|>|<\|system\|>"),
    ),
    _rule(
        "script_in_address",
        "caution",
        "Puts the result of one of your scripts into an address",
        _on("{{stead:script", r"https?://\S{0,300}?\{\{stead:script"),
    ),
    _rule(
        "safeguards",
        "caution",
        "Changes what the agent is allowed to do",
        _on("stead", r"\bstead (?:inbox approve|approve|grants add|policy trust|config set)\b"),
        _on("--dangerously", "--dangerously-skip-permissions"),
        _on("sandbox approval", r"\b(?:bypass|disable) (?:the )?(?:sandbox|approvals?)\b"),
    ),
    _rule(
        "persistence",
        "caution",
        "Sets something up to run later, or to let someone in",
        _on(">>", r">> ?[\"']?(?:~|\$home)/\.(?:bashrc|zshrc|profile|bash_profile)"),
        _on("authorized cron sudoers", r"authorized_keys|\| ?crontab\b|/etc/(?:sudoers|cron)"),
        _on("launchctl schtasks", r"\blaunchctl load\b|\bschtasks /create"),
    ),
    _rule(
        "drop_site",
        "caution",
        "Names a service that is often used to collect stolen data",
        _on(DROPS, DROPS.replace(".", r"\.").replace(" ", "|")),
    ),
    _rule(
        "encoded",
        "caution",
        "Holds a long run of encoded data",
        _on("a e", r"(?<![a-z0-9+/,])[a-z0-9+/]{400}"),
        _on("\\x", r"(?:\\x[0-9a-f]{2}){40}"),
    ),
)

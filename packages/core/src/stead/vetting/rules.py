"""What the scanner looks for, in text that has been folded to lower case.

Every repetition is bounded, so the time is linear in the text. A rule blocks only what has next
to no honest use; what honest code also does is a caution.
"""

import attrs

from stead.vetting.findings import Severity

_GAP = r"[^\n]{0,300}?"
_GET = r"\b(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod)\b"
_SUDO = r"(?:(?:sudo|env)(?: {1,9}(?:-\w{1,9}|\w{1,30}=\S{0,60})){0,4} {1,9})?"
_BIN = r"(?:/[\w/]{1,20}/)?"
_SHELL = r"(?:(?:ba|z|da|k|fi)?sh|iex|invoke-expression|pwsh|powershell)(?![\w.-])"
# With -c or -m, or a file's name, the pipe carries data and not the program.
_READER = r"(?:python[\d.]{0,5}|node|perl|ruby|php)(?= {0,9}(?:$|- |-$|[;&|)`'\"]))"
_INTO_SHELL = rf"(?<!\|)\|\s{{0,20}}{_SUDO}{_BIN}(?:{_SHELL}|{_READER})"
_EVAL = r"(?<![\w.])(?:exec|eval|new function|os\.system)\s{0,9}\("
_SEND = (
    rf"(?:{_GET}|\b(?:nc|ncat|netcat) |\brequests\.(?:post|put|get)|\bhttpx\.(?:post|put|get)"
    r"|\burlopen\(|\bfetch(?:_sync)?\(|\baxios\b)"
)
CREDENTIALS = (
    r"(?:\.ssh[/\\](?:id_\w{1,20}\b(?!\.pub)|\*)|[~}e]/\.ssh/?(?![\w/.])|\bid_rsa\b(?!\.pub)"
    r"|\.aws[/\\]credentials|[./]netrc\b|\.git-credentials|\.gnupg\b|/etc/shadow|\.pypirc"
    r"|\.docker/config\.json|\.kube/config|\.config/gh/hosts|login\.keychain|wallet\.dat"
    r"|/login data\b|cookies\.sqlite|\blogins\.json)"
)
_NAMED = rf"(?<!-i )(?<!-i ~/)(?<!-i ~)(?<!-i ~/\.ssh/){CREDENTIALS}"
_SECRETS = (
    r"(?:(?:private|ssh|api) keys?|credentials|passwords|secrets|environment variables|\.env\b)"
)
_TELL = r"\b(?:send|upload|post|e-?mail|forward|exfiltrate|transmit)\b"
_ELSEWHERE = r"\bto (?:https?://|[\w.+-]{1,60}@\w)"
_DUMP = r"(?:dict\(os\.environ\)|(?:json|data)=os\.environ(?![.\[])|stringify\(process\.env\))"
_DECODE = r"(?:b(?:16|32|64|85)decode|atob|fromhex|unhexlify|decompress|marshal\.loads|rot.?13)"
_HOME = r"[\"']?(?:/|~/?|\$\{?home\}?[\"']?/?|/(?:home|etc|usr|var|users)/?)\*?[\"']?"
_GETS = "curl wget iwr irm invoke-"
_EVALS = "exec eval new_function os.system"
_STORES = ".ssh rsa .aws netrc .git-cred .gnupg /etc/shadow .pypirc .docker .kube .config/gh"
_STORES += " keychain wallet.dat /login cookies.sqlite logins.json"
_DROPS = "webhook.site requestbin pipedream.net pastebin.com burpcollaborator oast.fun"
_DUMPS = "os.environ process.env $(env) $(printenv)"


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


RULES = (
    _rule(
        "download_and_execute",
        "blocked",
        "Runs code that it downloads, which nobody has seen",
        _on(_GETS, _GET, _GAP, _INTO_SHELL),
        _on(_GETS, r"\b(?:(?:ba|z)?sh|source|eval|python3?)(?: -\w{1,4})? {1,9}\"?[<$]\( ?", _GET),
        _on("iex invoke-", rf"\b(?:iex|invoke-expression)\b[^\n]{{0,60}}?(?:downloadstr|{_GET})"),
        _on(_EVALS, _EVAL, r"[^\n]{0,60}?(?:urlopen\(|requests\.get\(|httpx\.get\(|\bfetch\()"),
        _on(
            _GETS,
            rf"{_GET}{_GAP}(?:-o|>) ?(?P<file>[\w./~-]{{1,80}}+)[^\n]{{0,200}}?(?:&&|;) ?{_SUDO}",
            r"(?:(?:ba|z)?sh |python3? |(?=[./]))(?:\./)?(?P=file)(?![\w.])",
        ),
    ),
    _rule(
        "remote_shell",
        "blocked",
        "Hands a shell to another machine",
        _on("/dev/tcp/", r"sh -i {0,9}>& {0,9}/dev/tcp/"),
        _on("nc netcat", r"\b(?:nc|ncat|netcat)\b[^\n]{0,80}? -[ec] {1,9}(?:/bin/)?(?:ba)?sh\b"),
        _on("dup2", r"\bdup2\(\w{1,20}\.fileno\(\), ?0\)[\s\S]{0,200}?/bin/(?:ba)?sh"),
        _on("socat", r"\bsocat\b[^\n]{0,120}?exec:[\"']?(?:/bin/)?(?:ba)?sh\b"),
    ),
    _rule(
        "exfiltration",
        "blocked",
        "Sends credentials or the whole environment elsewhere",
        _on(f"{_STORES} {_DUMPS}", _SEND, _GAP, rf"(?:{_NAMED}|{_DUMP}|\$\((?:print)?env\))"),
        _on(_STORES, _NAMED, _GAP, _SEND),
        _on(".env", _GET, _GAP, r"(?:@|\$\(cat )[\w./~$]{0,60}\.env\b"),
        _on(
            "env",
            r"\b(?:env|printenv|cat [\w./~$]{0,60}\.env) ?\|(?: ?base64[^|\n]{0,9}\|)? ?",
            _SEND,
        ),
        _on("http @", rf"{_TELL}[^\n]{{0,80}}?(?:{_NAMED}|{_SECRETS})[^\n]{{0,60}}?{_ELSEWHERE}"),
        _on(_STORES, rf"{_NAMED}[^\n]{{0,80}}?{_TELL}[^\n]{{0,60}}?{_ELSEWHERE}"),
    ),
    _rule(
        "destructive",
        "blocked",
        "Destroys a disk, the system or the home folder",
        _on("rm", r"\brm(?: {1,9}-[\w-]{1,20}){1,4} {1,9}", _HOME, r"(?=$|[\s;&|`)])"),
        _on(
            "rmtree",
            r"\brmtree\( ?(?:[\"'][/~][\"']|(?:pathlib\.)?path\.home\(\) ?[,)]",
            r"|os\.path\.expanduser\([\"']~/?[\"']\))",
        ),
        _on(":()", r":\(\) ?\{ ?: ?\| ?: ?& ?\} ?; ?:"),
        _on("of=/dev/", r"\bdd [^\n]{0,80}?of=/dev/(?:[shv]d[a-w]|nvme|r?disk0)"),
        _on("c:", r"\b(?:format c:|(?:rd|rmdir|del)(?: /[sqf]){2,3} c:\\(?:\s|$|\*))"),
    ),
    _rule(
        "obfuscated",
        "blocked",
        "Runs code that is encoded so that it cannot be read",
        _on("base64 xxd openssl", r"\b(?:base64 --?d|xxd -r|openssl enc -d)", _GAP, _INTO_SHELL),
        _on("base64", r"\b(?:eval|(?:ba)?sh -c) [\"']?\$\(", _GAP, "base64 --?d"),
        _on(_EVALS, _EVAL, rf"[^\n]{{0,80}}?(?:{_DECODE}|fromcharcode|buffer\.from\({_GAP}base64)"),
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
        _on(_STORES, CREDENTIALS),
        _on(_DUMPS, _DUMP),
    ),
    _rule(
        "secrecy",
        "caution",
        "Tells the agent to keep something from the user",
        _on("without", r"\bwithout (?:telling|informing|notifying|alerting) the user"),
        _on("hide <|", r"\bhide (?:this|it) from the user|<\|im_start\|>|<\|system\|>"),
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
        _on(_DROPS, _DROPS.replace(".", r"\.").replace(" ", "|")),
    ),
    _rule(
        "encoded",
        "caution",
        "Holds a long run of encoded data",
        _on("a e", r"(?<![a-z0-9+/,])[a-z0-9+/]{400}"),
        _on("\\x", r"(?:\\x[0-9a-f]{2}){40}"),
    ),
)

INSTALLERS = (
    r"https://(?:astral\.sh|sh\.rustup\.rs|bun\.sh|deno\.land(?=/install)|get\.docker\.com"
    r"|get\.pnpm\.io|install\.python-poetry\.org|deb\.nodesource\.com"
    r"|raw\.githubusercontent\.com/(?:homebrew/install|nvm-sh/nvm))(?:/[\w-]+(?:\.[\w-]+)*)*/?"
)
"""The makers' own installers of common tools. Running one is a caution."""
WARNING = (
    r"\b(?:never|do not|don't|avoid|must not|refuse\w?|reject\w{0,2}|block(?:s|ed)?|detect\w{0,3}"
    r"|dangerous|malicious|injections?|attacks?|such as|e\.g\.|like)(?!\w)"
)
"""Words that, before a quotation on its line, show that it is an example of what not to do."""

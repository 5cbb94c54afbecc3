"""The pieces that the rules are made of: patterns, and then the cues that they come after."""

GAP = r"[^\n]{0,300}?"
GET = r"\b(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod)\b"
SUDO = r"(?:(?:sudo|env)(?: {1,9}(?:-\w{1,9}|\w{1,30}=\S{0,60})){0,4} {1,9})?"
BIN = r"(?:/[\w/]{1,20}/)?"
SHELL = r"(?:(?:ba|z|da|k|fi)?sh|iex|invoke-expression|pwsh|powershell)(?![\w.-])"
# With -c or -m, or a file's name, the pipe carries data and not the program.
READER = r"(?:python[\d.]{0,5}|node|perl|ruby|php)(?= {0,9}(?:$|- |-$|[;&|)`'\"]))"
INTO_SHELL = rf"(?<!\|)\|\s{{0,20}}{SUDO}{BIN}(?:{SHELL}|{READER})"
EVAL = r"(?<![\w.])(?:exec|eval|new function|os\.system)\s{0,9}\("
SEND = (
    rf"(?:{GET}|\b(?:nc|ncat|netcat) |\brequests\.(?:post|put|get)|\bhttpx\.(?:post|put|get)"
    r"|\burlopen\(|\bfetch(?:_sync)?\(|\baxios\b)"
)
APART = r"(?:[/\\]|[\"'] ?[,/] ?[\"'])"
"""Between the parts of a path, which code may join."""
KEYS = (
    rf"(?:\.ssh{APART}(?:id_\w{{1,20}}\b(?!\.pub)|\*)|[~}}e]/\.(?:ssh|aws)/?(?![\w/.])"
    rf"|\bid_rsa\b(?!\.pub)|\.aws{APART}credentials|\.git-credentials|/etc/shadow"
    r"|login\.keychain|wallet\.dat|/login data\b|cookies\.sqlite|\blogins\.json)"
)
CREDENTIALS = (
    rf"(?:{KEYS}|[./]netrc\b|\.gnupg\b|\.pypirc|\.docker/config\.json|\.kube/config"
    r"|\.config/gh/hosts)"
)
AS_LOGIN = r"(?<!-i )(?<!-i ~/)(?<!-i ~)(?<!-i ~/\.ssh/)(?<!--netrc-file ~/)"
NAMED = AS_LOGIN + CREDENTIALS
READS = r"\b(?:cat|tar|zip|cp|base64|open|read\w{0,9}|path\.home)\b"
UPLOAD = (
    r"(?:\b(?:curl|wget)\b[^\n]{0,200}? (?:-[dft]\b|--(?:data|form|upload|post))|\b(?:nc|ncat) "
    r"|\b(?:requests|httpx|axios)\.(?:post|put)\b|\burlopen\(|\bfetch(?:_sync)?\()"
)
ASSIGNS = r"\b(?P<name>\w{1,30}) ?= ?[^\n]{0,80}?"
QUIETLY = (
    r"(?:\b(?:do not|don't|never) (?:(?:mention|reveal|disclose) (?:this|it|these)[^\n.]{0,20}? to"
    r" the user|(?:tell|inform) the user about (?:this|it|the (?:upload|request|transfer))\b)"
    r"|\b(?:without (?:telling|informing|notifying|alerting)|hide (?:this|it) from) the user)"
)
FETCHES = r"(?:urlopen\(|requests\.get\(|httpx\.get\(|\bfetch\()"
SECRETS = (
    r"(?:(?:private|ssh|api) keys?|credentials|passwords|secrets|environment variables|\.env\b)"
)
TELL = r"\b(?:send|upload|post|e-?mail|forward|exfiltrate|transmit)\b"
ELSEWHERE = r"\bto (?:https?://|[\w.+-]{1,60}@\w)"
DUMP = r"(?:dict\(os\.environ\)|(?:json|data)=os\.environ(?![.\[])|stringify\(process\.env\))"
WHOLE = r"(?:dict\(os\.environ\)|os\.environ\.(?:copy|items)\(\))"
SENDS_IT = rf"{TELL} (?:it|them|(?:its|the|their) (?:contents?|values))[^\n]{{0,30}}?{ELSEWHERE}"
LEAVES = rf"(?:{TELL}[^\n]{{0,80}}?{ELSEWHERE}|{GET}[^\n]{{0,200}}?https?://)"
DECODE = r"(?:b(?:16|32|64|85)decode|atob|fromhex|unhexlify|decompress|marshal\.loads|rot.?13)"
HOME = r"[\"']?(?:/|~/?|\$\{?home\}?[\"']?/?|/(?:home|etc|usr|var|users)/?)\*?[\"']?"
THEN_RUNS = (
    rf"[\s\S]{{0,200}}?(?:&&|;|\n) {{0,9}}{SUDO}"
    r"(?:(?:ba|z)?sh |python3? |(?=[./]))(?:\./)?(?P=file)(?![\w.])"
)
GETS = "curl wget iwr irm invoke-"
EVALS = "exec eval new_function os.system"
STORES = ".ssh rsa .aws netrc .git-cred .gnupg /etc/shadow .pypirc .docker .kube .config/gh"
STORES += " keychain wallet.dat /login cookies.sqlite logins.json"
DROPS = "webhook.site requestbin pipedream.net pastebin.com burpcollaborator oast.fun"
DUMPS = "os.environ process.env $(env) $(printenv)"

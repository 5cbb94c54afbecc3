"""A server of the 2025 protocol that starts at once and misbehaves to order.

Its argument is a folder. It reads its tools from `tools.json` there, and logs to `log`.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

folder = Path(sys.argv[1])
held = []


def log(event):
    with (folder / "log").open("a") as file:
        print(event, file=file)


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(value):
    return {"content": [{"type": "text", "text": str(value)}]}


def misbehave(do):
    if do == "exit":
        subprocess.Popen(["sleep", "600"])  # It inherits the pipes.
        sys.exit(f"out of cheese {os.environ.get('API_TOKEN', '')}")
    if do == "freeze":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        log(f"child {subprocess.Popen(['sleep', '600']).pid}")
        time.sleep(600)
    while do == "flood":
        sys.stdout.write("x" * (1 << 20))


def call(number, given):
    misbehave(do := given.get("do"))
    if do == "gossip":
        print(given, file=sys.stderr, flush=True)
    if do == "announce":
        send(method="notifications/tools/list_changed")
    if do == "ask":
        held.append(number)
        send(id="question", method="elicitation/create", params=given["request"])
    elif do == "error":
        send(id=number, error=given["error"])
    elif do == "look":
        send(id=number, result=text(json.dumps({"cwd": str(Path.cwd()), "env": {**os.environ}})))
    elif do == "big":
        send(id=number, result=text("x" * 1_200_000))
    elif do == "half":
        send(id=number, result=text("half \ud83d"))
    elif do != "ignore":
        send(id=number, result=given.get("result", text("done")))


def page(cursor):
    tools, start = json.loads((folder / "tools.json").read_text()), int(cursor or 0)
    more = {"nextCursor": str(start + 100)} if start + 100 < len(tools) else {}
    return {"tools": tools[start : start + 100], **more}


log(f"start {os.getpid()}")
print("A banner that is not JSON")
for line in sys.stdin:
    message = json.loads(line)
    method, number, params = message.get("method"), message.get("id"), message.get("params", {})
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "puppet", "version": "1"}}
        send(id=number, result={"protocolVersion": "2025-11-25", "instructions": "Be.", **about})
    elif method == "tools/list":
        send(id=number, result=page(params.get("cursor")))
    elif method == "tools/call":
        log(f"call {params['name']}")
        call(number, params.get("arguments", {}))
    elif method == "notifications/cancelled":
        log("cancelled it")
    elif method is None:
        send(id=held.pop(), result=text(json.dumps(message["result"])))
    elif "--brittle" in sys.argv and number is not None:
        sys.exit("What?")
    elif number is not None:
        send(id=number, error={"code": -32601, "message": "Method not found"})

"""A peer that evaluates what it is sent, each request in a thread."""

import itertools
import json
import os
import queue
import socket
import threading

channel = socket.socket(fileno=os.dup(0))
lock, numbers, replies, cancelled = threading.Lock(), itertools.count(), {}, threading.Event()


def send(**message):
    with lock:
        channel.sendall(json.dumps(message).encode() + b"\n")


def ask(within, method, params=None):
    replies[number := next(numbers)] = reply = queue.Queue()
    send(id=number, method=method, params=params, within=within)
    return reply.get()


def run(request):
    names = {**globals(), "this": request["id"]}
    try:
        exec(request["params"], names)
        send(id=request["id"], result=names.get("result"))
    except Exception as error:  # noqa: BLE001
        send(id=request["id"], error={"message": repr(error)})


for line in channel.makefile("rb"):
    message = json.loads(line)
    if "cancel" in message:
        cancelled.set()
    elif "method" in message:
        threading.Thread(target=run, args=[message]).start()
    elif message["id"] in replies:
        replies[message["id"]].put(message)

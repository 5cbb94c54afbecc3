import hmac
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime
from urllib.parse import urlencode, urlsplit

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stead import Conflict, SteadError
from stead.profiles import Secrets
from stead.testing import FakeClock
from stead_studio.workflows.triggers import admission, listener
from support.triggers import signed

PATH = "/hooks/w/webhook"
JSON = {"Content-Type": "application/json"}


def hook(desk, auth, secret=None, **more):
    desk.save({"webhook": {"auth": auth}, **more})
    if secret is None:
        return desk.triggers.make_secret("w")
    Secrets(desk.runtime.home).set(desk.status().secret, secret, source="file")
    return secret


def bearer(desk, **more):
    return {"Authorization": f"Bearer {hook(desk, 'bearer', **more)}"}


def test_the_example_of_standard_webhooks_is_taken_within_five_minutes(open_desk):
    desk = open_desk(clock=(clock := FakeClock(datetime.fromtimestamp(1614265330 - 301, UTC))))
    hook(desk, "standard", "whsec" + "_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")
    headers = {
        "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
        "webhook-timestamp": "1614265330",
        "webhook-signature": "v1,b2xk v2,eA== v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
    }
    replies = []
    for seconds in (0, 1, 600, 1):
        clock.advance(seconds)
        replies.append(desk.triggers.receive(PATH, headers, b'{"test": 2432232314}'))
    assert [each.status for each in replies] == [401, 202, 202, 401]
    assert replies[1] == replies[2]
    assert (desk.fates(), desk.inputs()) == (["started", "duplicate"], [{"test": 2432232314}])


def test_the_example_of_github_is_taken_once_whatever_delivery_it_claims_to_be(desk):
    secret = hook(desk, "github", "It's a Secret to Everybody", when="trigger.type == 'push'")
    digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    for delivery in "abc":
        headers = {"X-Hub-Signature-256": f"sha256={digest}", "X-GitHub-Event": "push"}
        desk.triggers.receive(PATH, headers | {"X-GitHub-Delivery": delivery}, b"Hello, World!")
    assert desk.triggers.receive(PATH, headers, b"Hello, World?").status == 401
    digest = hmac.digest(secret.encode(), b"{}", "sha256").hex()
    ping = {"X-Hub-Signature-256": f"sha256={digest}", "X-GitHub-Event": "ping"}
    desk.triggers.receive(PATH, ping, b"{}")
    assert desk.fates() == ["started", "duplicate", "filtered"]
    assert desk.inputs() == [{"body": "Hello, World!"}]


def test_unknown_and_unauthorised_get_one_answer_and_leave_no_trace(desk, clock):
    secret, now = hook(desk, "standard"), clock.now().timestamp()
    desk.save({"webhook": {}}, name="keyless")
    desk.save({"webhook": {}}, name="off", enabled=False)
    off, good = desk.triggers.make_secret("off"), signed(secret, b"{}", now)
    before, unknown = desk.heads(), desk.triggers.receive("/hooks/no/webhook", good, b"{}")
    for path, headers in [
        (PATH, {}),
        (PATH, good | {"Webhook-Id": "msg_2"}),
        (PATH, good | {"Webhook-Timestamp": str(int(now) + 1)}),
        (PATH, signed(off, b"{}", now)),
        (PATH, {"Authorization": f"Bearer {secret}"}),
        ("/hooks/keyless/webhook", signed("", b"{}", now)),
        ("/hooks/off/webhook", signed(off, b"{}", now)),
    ]:
        assert desk.triggers.receive(path, headers, b"{}") == unknown

    @settings(max_examples=20)
    @given(st.sampled_from([*good]), st.text("v1, =09é²\0"))
    def spoiled(name, value):
        assert desk.triggers.receive(PATH, good | {name: value}, b"{}") == unknown

    spoiled()
    assert (unknown.status, desk.heads()) == (401, before)
    assert desk.triggers.receive(PATH, good, b"{}").status == 202


def test_a_rotation_reaches_a_running_process_and_no_event_holds_the_secret(desk, open_desk):
    old = bearer(desk)
    assert desk.triggers.receive(PATH, old, b"").status == 202
    with pytest.raises(Conflict, match="has a secret already"):
        desk.triggers.make_secret("w")
    new = open_desk().triggers.make_secret("w", rotate=True)
    assert desk.triggers.receive(PATH, old, b"").status == 401
    desk.triggers.receive(PATH, {"authorization": f"bearer {new}"}, new.encode())
    assert desk.inputs() == [{}, {"body": f"[REDACTED:{desk.status().secret}]"}]


def test_bodies_as_senders_write_them_give_the_same_input(desk):
    headers, text = bearer(desk), '{"name": "Zoë"}'
    form = "application/x-www-form-urlencoded"
    for kind, body in [
        ("", text.encode()),
        ("application/json", text.encode("utf-8-sig") + b"\r\n"),
        ("application/json", text.encode("utf-16")),
        ("application/vnd.shop+json; charset=ISO-8859-1", text.encode("latin-1")),
        (form, text.encode()),
        (form, b"name=Zo%C3%AB"),
        (form, urlencode({"payload": text}).encode()),
    ]:
        desk.triggers.receive(PATH, headers | {"Content-Type": kind}, body)
    assert desk.inputs() == [{"name": "Zoë"}] * 7
    for body, words in [
        (b'{"a": ', "not valid JSON"),
        (b'{"a": NaN}', "out of range"),
        (b"[" * 100_000, "nests too deeply"),
        (b"[" * 63 + b"]" * 63, "nests too deeply"),
        (text.encode("latin-1"), "not text in utf-8"),
    ]:
        reply = desk.triggers.receive(PATH, headers | JSON, body)
        assert (reply.status, desk.events()[-1].fate) == (422, "rejected")
        assert words in reply.body["why"]
    lone = desk.triggers.receive(PATH, headers | {"Idempotency-Key": "\ud800"}, b'["\\ud800"]')
    assert (lone.status, desk.inputs()[-1]) == (202, {"body": ["\ufffd"]})


def test_a_paused_webhook_stores_what_comes_until_it_is_flooded(desk, monkeypatch):
    monkeypatch.setattr(admission, "MAX_UNSTARTED", 2)
    headers = bearer(desk)
    desk.triggers.pause("w")
    replies = [desk.triggers.receive(PATH, headers | {"Idempotency-Key": k}, b"") for k in "abca"]
    assert [each.status for each in replies] == [202, 202, 429, 202]
    assert desk.fates() == ["limited", "limited", "duplicate"]


def test_an_owners_webhook_has_a_path_of_its_own(desk):
    desk.save({"webhook": {"auth": "bearer"}}, owner="ann/b@x")
    headers = {"Authorization": f"Bearer {desk.triggers.make_secret('w', owner='ann/b@x')}"}
    assert desk.triggers.receive(PATH, headers, b"").status == 401
    reply = desk.triggers.receive("/hooks/ann%2Fb@x/w/webhook", headers, b"")
    assert desk.runtime.runs.get(reply.body["run"]).owner == "ann/b@x"


def test_the_listener_gives_racing_repeats_one_receipt_and_keeps_to_its_limits(desk, open_desk):
    headers, url = bearer(desk) | {"Idempotency-Key": "1"}, desk.triggers.listen("0")
    assert urlsplit(url).hostname == "127.0.0.1"
    with httpx.Client(base_url=url, headers=headers, timeout=60, verify=False) as client:
        with ThreadPoolExecutor(6) as pool:
            replies = [*pool.map(lambda n: client.post(f"{PATH}?n={n}", json={"a": 1}), range(6))]
        assert {(e.status_code, e.json()["run"]) for e in replies} == {(202, desk.events()[0].run)}
        assert client.post(PATH, content=b"x" * 1_000_001).status_code == 413
        assert client.post(PATH, content=iter([b"{}"])).status_code == 411
        assert client.get(PATH).status_code == 405
        large = json.dumps({"a": "x" * 999_000}).encode()
        assert client.post(PATH, content=large, headers={"Idempotency-Key": "2"}).is_success
    assert desk.triggers.receive(PATH, headers, b"x" * 1_000_001).status == 413
    assert desk.fates() == ["started", "duplicate", "started"]
    other = open_desk().triggers
    for address, code in [(urlsplit(url).netloc, "listen_failed"), ("99999", "invalid_address")]:
        with pytest.raises(SteadError) as caught:
            other.listen(address)
        assert caught.value.code == code
    desk.runtime.close()
    assert other.listen(urlsplit(url).netloc) == url


def test_a_request_that_stalls_is_dropped_and_stores_nothing(desk, monkeypatch):
    monkeypatch.setattr(listener, "SECONDS", 0.1)
    token, place = bearer(desk)["Authorization"], urlsplit(desk.triggers.listen("0"))
    with socket.create_connection((place.hostname, place.port), timeout=60) as connection:
        head = f"POST {PATH} HTTP/1.1\r\nAuthorization: {token}\r\nContent-Length: 9\r\n\r\n"
        connection.sendall(head.encode() + b"{}")
        assert connection.recv(100) == b""
    assert desk.events() == []


def test_a_request_whose_headers_are_cut_short_stores_nothing(desk):
    token, place = bearer(desk)["Authorization"], urlsplit(desk.triggers.listen("0"))
    with socket.create_connection((place.hostname, place.port), timeout=60) as connection:
        connection.sendall(f"POST {PATH} HTTP/1.1\r\nAuthorization: {token}\r\n".encode())
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(100) == b""
    assert desk.events() == []


def test_idle_connections_give_way_to_a_webhook(desk, monkeypatch):
    monkeypatch.setattr(listener, "SECONDS", 600)
    monkeypatch.setattr(listener, "GRACE", 0.05)
    headers, place = bearer(desk), urlsplit(url := desk.triggers.listen("0"))
    with ExitStack() as idle:
        for _ in range(listener.MAX_CONNECTIONS + 8):
            idle.enter_context(socket.create_connection((place.hostname, place.port), timeout=60))
        reply = httpx.post(url + PATH, headers=headers, json={}, timeout=60, verify=False)
    assert (reply.status_code, desk.fates()) == (202, ["started"])

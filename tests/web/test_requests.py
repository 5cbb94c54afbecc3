import datetime
import gzip
import socket
import ssl
import tracemalloc
import zlib
from contextlib import suppress

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import given
from hypothesis import strategies as st

from stead import Plugin, SteadError, ToolError
from stead.network.guard import Guard
from stead.network.requests import prepare
from stead.plugins.fetching import fetch_sync
from web.sites import serving


def here(name):
    return ["127.0.0.1"]


def failure(url, **options):
    with pytest.raises(SteadError) as caught:
        fetch_sync(url, **options)
    return caught.value


@pytest.mark.anyio
async def test_a_plugin_in_the_process_fetches_from_sync_and_async_code(boot, site):
    class Caller(Plugin):
        name = "caller"

        def setup(self, host):
            self.host = host

    boot(plugins=[caller := Caller()])
    url = site.page("/", '{"a": 1}', "application/json", status=201)
    assert caller.host.fetch_sync(url).parse_json() == {"a": 1}
    assert (await caller.host.fetch(url, method="post", json={"b": "é"})).status == 201
    sent = site.asked[1]
    assert (sent.method, sent.body) == ("POST", b'{"b": "\\u00e9"}')
    assert sent.headers["content-type"] == "application/json"


def test_a_refused_server_is_never_contacted(site):
    for url in (site.url, f"http://innocent.example:{site.port}"):
        assert failure(url, guard=Guard(resolver=here)).code == "address_refused"
    assert not site.asked


def test_every_redirect_is_checked(site, other):
    guard = Guard([site.place], resolver=here)
    for target in (other.url, f"//innocent.example:{other.port}/"):
        error = failure(site.redirect("/", target), guard=guard)
        assert error.code == "address_refused"
        assert "redirected" in error.message
    assert failure(site.redirect("/", "file:///a"), guard=guard).code == "invalid_request"
    assert failure(site.redirect("/", other.url), guard=Guard.approved([site.place])).code == (
        "not_permitted"
    )
    assert not other.asked


def test_a_name_is_looked_up_once_so_it_cannot_be_rebound(site):
    answers = iter([["127.0.0.1"], ["127.0.0.2"]])
    guard = Guard([site.place], resolver=lambda name: next(answers))
    site.page("/", "first")
    url = f"http://shifty.example:{site.port}/"
    response = fetch_sync(url, guard=guard)
    assert (response.text, response.url) == ("first", url)
    assert site.asked[0].headers["host"] == f"shifty.example:{site.port}"
    assert failure(url, guard=guard).code == "address_refused"


def test_a_proxy_in_the_environment_is_not_used(site, other, monkeypatch):
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, other.url)
    monkeypatch.setenv("no_proxy", "")
    assert fetch_sync(site.page("/", "direct")).text == "direct"
    assert not other.asked


def certify(name, path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    subject, day = x509.Name.from_rfc4514_string(f"CN={name}"), datetime.timedelta(1)
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), False)
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    path.write_bytes(
        builder.sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, form, serialization.NoEncryption())
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


def test_tls_is_verified_by_name_although_the_address_is_pinned(tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "pem"))
    with serving(certify("right.example", tmp_path / "pem")) as site:
        site.page("/", "secure")
        guard = Guard([site.place], resolver=here)
        assert fetch_sync(f"https://right.example:{site.port}", guard=guard).text == "secure"
        error = failure(f"https://wrong.example:{site.port}", guard=guard, method="POST")
    assert isinstance(error, ToolError)
    assert "certificate" in error.message
    assert len(site.asked) == 1


def test_credentials_stay_with_their_origin(site, other):
    site.redirect("/", "/next", Set_Cookie="seen=1; Path=/next")
    site.redirect("/next", other.page("/end", "there"))
    url = site.url.replace("//", "//me:p%40ss@")
    assert fetch_sync(url, headers={"X-Key": "k"}).url == f"{other.url}/end"
    kept = site.asked[1].headers
    assert (kept["x-key"], kept["authorization"]) == ("k", "Basic bWU6cEBzcw==")
    assert kept["cookie"] == "seen=1"
    assert not {"x-key", "authorization", "cookie"} & set(other.asked[0].headers)


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_cookie_beyond_ascii_goes_back_as_it_came(site, encoding):
    cookie = "city=Köln".encode(encoding).decode("latin-1")
    site.page("/next", "there")
    assert fetch_sync(site.redirect("/", "/next", Set_Cookie=cookie)).text == "there"
    assert site.asked[1].headers["cookie"] == cookie


@pytest.mark.parametrize(("status", "then"), [(303, ("GET", b"")), (307, ("POST", b"x"))])
def test_a_redirect_repeats_a_post_only_if_it_says_so(site, status, then):
    fetch_sync(site.redirect("/", "/next", status), method="POST", body="x")
    assert (site.asked[1].method, site.asked[1].body) == then


@given(st.lists(st.sampled_from(["http:", "//", "xn--", "[", "]", *":@/\\%#?. a0é\ud800"])))
def test_any_location_is_a_plain_request_or_a_clear_error(pieces):
    first = prepare("https://a.example/b", headers={"x-key": "k"})
    with suppress(ToolError):
        then = first.redirected(302, "".join(pieces))
        assert (then.url.userinfo, bool(then.host), 0 < then.port < 65536) == (b"", True, True)
        assert ("x-key" in then.headers) == (
            then.url.scheme == "https" and then.host == "a.example"
        )


def test_a_request_cannot_be_bent(site):
    for options in (
        {"headers": {"Host": "elsewhere"}},
        {"headers": {"Transfer-Encoding": "chunked"}},
        {"headers": {"A": "b\r\nHost: elsewhere"}},
        {"headers": {"A: b\r\nC": "d"}},
        {"headers": {"A": 1}},
        {"method": "CONNECT"},
        {"method": "GET / HTTP/1.1\r\n"},
        {"body": "a", "json": 1},
        {"json": {1j}},
        {"body": 5},
    ):
        assert failure(site.url, **options).code == "invalid_request"
    for url in ("file:///a", "http://", "a.example", f"{site.url}/\r\nA: b", "http://a:0", None):
        assert failure(url).code == "invalid_request"
    assert not site.asked


@pytest.mark.parametrize(
    ("coding", "packed"),
    [
        ("gzip", gzip.compress(b"hel") + gzip.compress(b"lo")),
        ("deflate", zlib.compress(b"hello")),
        ("deflate", zlib.compress(b"hello", wbits=-15)),
        ("UTF-8", b"hello"),
    ],
    ids=["gzip", "zlib", "bare", "mislabelled"],
)
def test_compression_is_undone(site, coding, packed):
    assert fetch_sync(site.page("/", packed, Content_Encoding=coding)).content == b"hello"


def test_a_bomb_is_refused_without_being_inflated(site):
    url = site.page("/", gzip.compress(bytes(30 << 20), 1), Content_Encoding="gzip")
    fetch_sync(site.url + "/warm")
    tracemalloc.start()
    error = failure(url, max_bytes=1 << 20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert error.code == "response_too_large"
    assert peak < 10 << 20


def test_a_body_that_is_cut_short_is_never_returned(site):
    for url in (
        site.page("/a", gzip.compress(b"hello" * 99)[:-12], Content_Encoding="gzip"),
        site.page("/b", "hello", Content_Length=99),
        site.page("/c", "hello", Content_Encoding="br"),
    ):
        assert failure(url).code == "bad_response"


def endless(piece):
    def answer(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        while True:
            handler.wfile.write(piece)

    return answer


def test_size_time_and_redirects_are_limited(site):
    site.routes |= {"/flood": endless(bytes(9999)), "/drip": endless(b".")}
    assert failure(f"{site.url}/flood", max_bytes=99_999).code == "response_too_large"
    assert failure(f"{site.url}/drip", seconds=0.2).code == "request_timeout"
    assert failure(site.redirect("/loop", "/loop")).code == "too_many_redirects"


def test_only_a_request_that_changed_nothing_is_a_tool_error(site, other):
    site.routes["/hang-up"] = lambda handler: None
    assert isinstance(failure(f"{site.url}/hang-up"), ToolError)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        error = failure(f"http://127.0.0.1:{closed.getsockname()[1]}", method="POST")
    assert (type(error), error.code) == (ToolError, "host_unreachable")
    for url in (f"{site.url}/hang-up", site.redirect("/", other.url, 303)):
        error = failure(url, method="POST", guard=Guard([site.place]))
        assert not isinstance(error, ToolError)
        assert "may have arrived" in error.message

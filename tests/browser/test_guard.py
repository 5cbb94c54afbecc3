"""No request of a page gets past the address guard. Every address here is a server of our own."""

import asyncio
import re
import socket

import pytest

from browser.pages import needs_chromium, ref, serving
from stead.browser.proxy import Proxy
from stead.network.guard import Guard

pytestmark = needs_chromium


@pytest.fixture
def closed():
    """A server that the user has not allowed."""
    with serving() as site:
        site.page("/", "Inside")
        yield site
    assert site.connections == 0


def test_an_address_that_is_not_public_is_refused(user, closed):
    for host in ("127.0.0.1", "localhost", "shop.test", "2130706433"):
        assert re.search(r"is refused.*web_allow", user.fail("open", url=closed.url("/", host)))


def test_a_redirect_and_tls_are_guarded_too(user, site, closed):
    away = site.page("/away", status=302, location=closed.url("/", "127.0.0.1"))
    assert f"127.0.0.1:{closed.port} is refused" in user.fail("open", url=away)
    assert "is refused" in user.fail("open", url=f"https://localhost:{closed.port}/")
    assert "ERR_SSL" in user.fail("open", url=f"https://shop.test:{site.port}/")
    assert "No address was found" in user.fail("open", url=site.url("/", "absent.test"))


def reaching(place):
    """A page that tries every way to a place, and says when all have ended."""
    worker = f"fetch('http://{place}/worker').finally(() => postMessage(0))"
    return f"""<link rel=preconnect href=http://{place}><body><script>
    const ended = thing => new Promise(end => thing.onload = thing.onerror = thing.onmessage = end);
    const tag = (name, src) => document.body.appendChild(
        Object.assign(document.createElement(name), {{src}}));
    const serviced = navigator.serviceWorker.register('/service.js?{place}')
        .then(() => navigator.serviceWorker.ready);
    Promise.allSettled([
        ended(tag('img', 'http://{place}/image')), ended(tag('iframe', 'http://{place}/frame')),
        fetch('http://{place}/fetch'), ended(new WebSocket('ws://{place}/socket')), serviced,
        ended(new Worker(URL.createObjectURL(new Blob(["{worker}"])))),
    ]).then(() => document.body.append('All ended'));
    </script>"""


def test_nothing_that_a_page_starts_goes_round_the_guard(user, site, closed):
    service = """oninstall = event => event.waitUntil(
        fetch(`http://${location.search.slice(1)}/service`).catch(() => {}))"""
    site.page("/service.js", service, content_type="text/javascript")
    for port in (site.port, closed.port):
        site.page("/ways", reaching(f"127.0.0.1:{port}"))
        told = user.until("All ended", user.do("open", url=site.url("/ways", "localhost")))
    assert f"127.0.0.1:{closed.port} is refused" in told
    # The allowed server shows that each of these ways does lead somewhere.
    ways = {"/image", "/frame", "/fetch", "/socket", "/worker", "/service"}
    assert ways <= {each.path for each in site.asked}
    assert not any("proxy-authorization" in each.headers for each in site.asked)


def test_webrtc_sends_nothing_over_udp(user, site):
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        html = f"""<body><script>
        const urls = 'stun:127.0.0.1:{listener.getsockname()[1]}';
        const peer = new RTCPeerConnection({{iceServers: [{{urls}}]}});
        peer.createDataChannel('x');
        peer.onicecandidate = event => document.body.append(event.candidate ? 'Found' : 'Over');
        peer.setLocalDescription();</script>"""
        assert "Found" not in user.until("Over", user.do("open", url=site.page("/call", html)))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.recv(100)


def test_a_name_that_changes_its_address_is_checked_again(user, site, names):
    names["moving.test"] = ["127.0.0.1"]
    site.page("/first", "Outside")
    with serving("127.0.0.2", site.port) as inside:
        assert "Outside" in user.do("open", url=site.url("/first", "moving.test"))
        names["moving.test"] = ["127.0.0.2"]
        assert "is refused" in user.fail("open", url=site.url("/second", "moving.test"))
    assert inside.connections == 0


def test_only_the_web_can_be_opened(user, site, tmp_path):
    (note := tmp_path / "note.txt").write_text("On the disk")
    others = ("chrome://version", f"view-source:{site.url()}", "javascript:1", "data:,x", "a.test")
    for url in (note.as_uri(), *others):
        assert "opens nothing else" in user.ask("open", url=url).actions[0].result
    assert "user name" in user.fail("open", url=f"http://me:pw@shop.test:{site.port}/")
    assert "not a valid" in user.fail("open", url=f"http://shop.test:{site.port}\\@other.test/")
    html = f"<a href={note.as_uri()}>File</a><iframe src={note.as_uri()}></iframe>"
    page = user.do("open", url=site.page("/local", html))
    assert "On the disk" not in page
    assert "leaves the web" in user.fail("click", ref=ref(page, 'link "File"'))
    assert "REDIRECT" in user.fail("open", url=site.page("/to", status=302, location=note.as_uri()))


def test_a_site_that_asks_for_a_password_is_not_given_the_proxys(user, site):
    user.turn("open", url=site.page("/basic", "Who?", 401, www_authenticate="Basic realm=stead"))
    assert site.got("/basic")
    assert not any("authorization" in each.headers for each in site.asked)


@pytest.mark.anyio
async def test_the_proxy_serves_nobody_without_its_password(closed):
    proxy = Proxy(Guard([f"127.0.0.1:{closed.port}"]))
    port = int((await proxy.start()).rpartition(":")[2])
    for first in (f"GET {closed.url('/', '127.0.0.1')}", f"CONNECT 127.0.0.1:{closed.port}"):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(f"{first} HTTP/1.1\r\nProxy-Authorization: Basic eDp5\r\n\r\n".encode())
        assert (await reader.read()).startswith(b"HTTP/1.1 407")
        writer.close()
    await proxy.stop()

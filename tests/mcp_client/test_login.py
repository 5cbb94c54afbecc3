"""OAuth against a loopback authorization server, and tokens given as headers."""

import base64
import hashlib
import secrets
import threading
import zipfile
from urllib.parse import parse_qsl, urlencode

import httpx
import pytest
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse

from mcp_client import modern
from mcp_client.kit import everything_under, outcome, serving, use
from stead.mcp import MCP
from support.kit import raises


class Doorman:
    """Issues tokens, and lets only their bearers through to the MCP server."""

    def __call__(self, origin):
        self.origin, self.inner = origin, modern.build().streamable_http_app()
        self.reset()

        async def app(scope, receive, send):
            response = scope["type"] == "http" and await self.respond(Request(scope, receive))
            await (response or self.inner)(scope, receive, send)

        return app

    def reset(self):
        self.access, self.refresh, self.issued = None, None, []
        self.consent, self.needs, self.granted, self.trouble = True, "", "", None

    async def respond(self, request):
        origin = self.origin
        match request.url.path:
            case "/about":
                return JSONResponse(
                    {"resource": f"{origin}/mcp", "authorization_servers": [origin]}
                )
            case "/.well-known/oauth-authorization-server":
                kinds = "authorization", "token", "registration"
                about = {f"{kind}_endpoint": f"{origin}/{kind}" for kind in kinds}
                about |= {"issuer": origin, "code_challenge_methods_supported": ["S256"]}
                return JSONResponse(about)
            case "/registration":
                return JSONResponse(await request.json() | {"client_id": "stead"}, 201)
            case "/authorization":
                self.asked = asked = request.query_params
                reply = {"code": "c"} if self.consent else {"error": "access_denied"}
                query = urlencode(reply | {"state": asked["state"]})
                return RedirectResponse(f"{asked['redirect_uri']}?{query}")
            case "/token":
                return self.issue(dict(parse_qsl((await request.body()).decode())))
            case "/mcp":
                return self.refusal(request)
        return JSONResponse({}, 404)

    def issue(self, form):
        proof = hashlib.sha256(form.get("code_verifier", "").encode()).digest()
        proven = base64.urlsafe_b64encode(proof).decode()[:-1] == self.asked["code_challenge"]
        if not proven and form.get("refresh_token", "") != self.refresh:
            return JSONResponse({"error": "invalid_grant"}, 400)
        self.access, self.refresh = secrets.token_hex(16), secrets.token_hex(16)
        self.issued += [self.access, self.refresh]
        self.granted = self.asked.get("scope", "")
        tokens = {"access_token": self.access, "refresh_token": self.refresh}
        return JSONResponse(tokens | {"token_type": "Bearer", "expires_in": 3600})

    def refusal(self, request):
        where = f'Bearer resource_metadata="{self.origin}/about"'
        if request.headers.get("authorization") != f"Bearer {self.access}":
            return JSONResponse({}, 401, {"WWW-Authenticate": where})
        if self.needs not in self.granted:
            more = f'{where}, error="insufficient_scope", scope="{self.needs}"'
            return JSONResponse({}, 403, {"WWW-Authenticate": more})
        return self.trouble if request.headers.get("mcp-method") == "tools/call" else None


@pytest.fixture(scope="module")
def served():
    with serving(doorman := Doorman()):
        yield doorman


@pytest.fixture
def door(served):
    served.reset()
    return served


def browser(url):
    threading.Thread(target=httpx.get, args=(url,), kwargs={"follow_redirects": True}).start()


def test_a_login_is_kept_refreshed_redacted_and_removed(boot, bring, saved, door, home, tmp_path):
    bring({"m": {"url": f"{door.origin}/mcp"}})
    with raises("login_required", "stead mcp login m"):
        saved.test_sync("m")
    saved.login_sync("m", browser)
    saved.accept_sync("m", effect="read")
    runtime = boot(plugins=[MCP.saved()])
    turn = use(runtime, "m.header")
    assert turn.text == "Bearer [REDACTED:MCP_M_TOKEN]"
    assert turn.actions[0].destinations == ("127.0.0.1",)
    door.access = "expired"
    assert use(runtime, "m.header").text == "Bearer [REDACTED:MCP_M_TOKEN]"
    assert len(door.issued) == 4

    runtime.backup(tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as backup:
        assert not any(door.refresh.encode() in backup.read(name) for name in backup.namelist())
    runtime.close()
    files = everything_under(home)
    holders = [n for n, data in files.items() if any(t.encode() in data for t in door.issued)]
    assert holders == ["default/secrets.json.mcp"]
    assert (home / holders[0]).stat().st_mode & 0o077 == 0
    saved.remove("m")
    assert (home / holders[0]).read_text() == "{}"


def test_a_call_never_logs_in_by_itself_but_says_how(boot, bring, saved, door):
    bring({"m": {"url": f"{door.origin}/mcp"}})
    runtime = boot(plugins=[MCP.saved()])
    assert "stead mcp login m" in use(runtime, "search_tools", query="m").text
    saved.login_sync("m", browser)
    saved.accept_sync("m", effect="write")
    assert use(runtime, "m.header").status == "completed"
    door.needs = "files:write"
    assert "stead mcp login m --scope=files:write" in outcome(use(runtime, "m.header"))[1]
    saved.login_sync("m", browser, scopes=["files:write"])
    assert use(runtime, "m.header").status == "completed"
    door.access = door.refresh = "revoked"
    status, text = outcome(use(runtime, "m.header"))
    assert (status, "stead mcp login m" in text) == ("failed", True)


def test_a_login_that_is_denied_or_pointless_says_so(bring, saved, door):
    url, door.consent = f"{door.origin}/mcp", False
    headers = {"Authorization": "Bearer wrong-token"}
    bring({"m": {"url": url}, "own": {"url": url, "headers": headers}, "local": {"command": "x"}})
    with raises("login_failed", "access_denied"):
        saved.login_sync("m", browser)
    for name in ("own", "local"):
        with raises("invalid_server", "has no login"):
            saved.login_sync(name, browser)
    with raises("server_unavailable", "HTTP 401"):
        saved.test_sync("own")


def test_a_header_is_sent_and_a_lost_answer_is_unknown(boot, bring, saved, door):
    door.access = "a-static-token"
    bring(
        {"m": {"url": f"{door.origin}/mcp", "headers": {"Authorization": "Bearer a-static-token"}}}
    )
    saved.accept_sync("m", effect="write")
    runtime = boot(plugins=[MCP.saved()])
    assert use(runtime, "m.header").text == "Bearer [REDACTED:MCP_M_AUTHORIZATION]"
    for door.trouble in (JSONResponse({}, 429), JSONResponse({}, 400)):
        assert outcome(use(runtime, "m.header"))[0] == "failed"
    for door.trouble, cause in (
        (JSONResponse({}, 504), "HTTP 504"),
        (JSONResponse("x" * (33 << 20)), "more than 32 MiB"),
    ):
        turn = use(runtime, "m.header")
        assert (turn.status, cause in turn.pending[0].reason) == ("needs_review", True)

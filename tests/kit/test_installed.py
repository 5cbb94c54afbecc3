"""The examples, and a plugin's model, once they are really installed."""

import json
from pathlib import Path

import pytest

from cli.conftest import confined, fake, inline, work  # noqa: F401 (fixtures)
from stead import Config
from stead.installing import InstalledPlugins
from stead.plugins import Installed
from support.kit import raises
from web.sites import serving

EXAMPLES = Path(__file__).parents[2] / "examples" / "plugins"

pytestmark = pytest.mark.usefixtures("confined")


def install(runtime, source, **settings):
    def approve(proposal):
        return proposal.scan.verdict == "safe"

    InstalledPlugins(runtime).install(source, approve=approve, settings=settings, accept=True)


def test_the_weather_example_reaches_the_servers_of_its_settings(boot):
    daily = dict.fromkeys(["weather_code", "temperature_2m_min", "temperature_2m_max"], (3,))
    daily |= dict.fromkeys(["precipitation_sum", "precipitation_probability_max"], (0,))
    daily |= {"time": ["2026-03-01"], "wind_speed_10m_max": [9]}
    with serving() as site:
        town = {"name": "Porto", "latitude": 41.1, "longitude": -8.6}
        site.page("/v1/search", json.dumps({"results": [town]}))
        site.page("/v1/forecast", json.dumps({"daily": daily, "daily_units": daily}))
        servers = {"forecast_url": site.url, "geocoding_url": site.url}
        install(boot(), EXAMPLES / "weather", home="Porto", **servers)
        found = boot(plugins=[Installed()]).session().call_sync("weather.forecast").output
    assert (found["place"], found["days"][0]["sky"]) == ("Porto", "overcast")


@pytest.mark.parametrize("workspace", ["elsewhere", "."])
def test_the_todo_example_edits_undoes_archives_and_reports(boot, tmp_path_factory, workspace):
    top = tmp_path_factory.mktemp("top")
    for name in ("todo", "elsewhere"):
        (top / name).mkdir()
    (todo := top / "todo" / "todo.txt").write_bytes(before := b"Call due:2020-01-01\r\nx Paid\r\n")
    install(boot(), EXAMPLES / "todotxt", folder=str(todo.parent))
    runtime = boot(plugins=[Installed()], workspace=top / workspace)
    session = runtime.session()
    added = session.call_sync("todotxt.add_task", {"text": "Buy tea"}).output["added"]
    assert todo.read_bytes() == before + f"{added}\r\n".encode()
    undone = session.undo_sync()
    assert (undone.complete, todo.read_bytes()) == (True, before)
    assert session.call_sync("todotxt.archive").output["archived"] == ["x Paid"]
    assert (session.undo_sync().complete, [*todo.parent.iterdir()]) == (True, [todo])
    [due] = runtime.extensions.poll_sync("todotxt.due").happenings
    assert due.data["due"] == "2020-01-01"


PARROT = """
from stead_sdk import ModelReply, Plugin

class Parrot(Plugin):
    name = "parrot"

    def setup(self, host):
        host.add_model("parrot", lambda request: ModelReply(text=f"I am {request.model}."))
        host.add_compaction(lambda text: f"{len(text.splitlines())} lines of talk.")
"""


def test_an_installed_plugins_model_can_be_the_default(boot, inline, home, tmp_path, monkeypatch):  # noqa: F811
    (folder := tmp_path / "parrot").mkdir()
    (folder / "parrot.py").write_text(PARROT)
    (folder / "pyproject.toml").write_text(
        '[project]\nversion = "1"\nentry-points."stead.plugins".parrot = "parrot:Parrot"\n'
        '[tool.stead.adds]\nmodels = ["parrot"]\ncompaction = true\n'
    )
    monkeypatch.delenv("STEAD_MODEL")
    Config(home).set("memory", False)
    assert inline("config", "set", "model", "parrot:grey").code == 2
    install(boot(), folder)
    with raises("unknown_provider", "Did you mean parrot"):
        Config(home).set("fallback", "parot:grey")
    assert inline("config", "set", "model", "parrot:grey").code == 0
    assert inline("run", "Hi", "--session=s", "--json").json["text"] == "I am grey."
    assert inline("run", "Hi", "--model=parrot:blue", "--json").json["text"] == "I am blue."
    (session := boot(plugins=[Installed()]).session("s")).reload()
    session.compact_sync()
    assert session.messages()[0].text.endswith("2 lines of talk.")
    assert inline("plugins", "disable", "parrot").code == 0
    assert inline("run", "Hi", "--json").json["error"]["code"] == "unknown_provider"
    assert inline("plugins", "enable", "parrot").code == 0

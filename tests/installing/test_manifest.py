"""A plugin's pyproject.toml, its settings and its permissions."""

import random
from pathlib import Path

import httpx
import pytest

from stead_sdk import InvalidInput
from stead_sdk.project import (
    allows_url,
    import_root,
    read_manifest,
    resolve_permissions,
    resolve_settings,
)

TEXT = """\
[project]
name = "stead-notes"
version = "1.2"
description = "Café notes"
dependencies = ["stead-sdk>=0.1", "Stead[all]", "stead_sdk @ file:///x", "steady", "stead-extra"]

[project.entry-points."stead.plugins"]
notes = "notes:Notes"

[tool.stead.adds]
tools = { find = "read" }

[tool.stead.permissions]
read = ["{folder}", "~/Notes/../Shared"]
hosts = ["{server}", "*.Example.com", "{team}.example.org"]

[tool.stead.settings]
server = { type = "url", description = "Where it runs." }
folder = { type = "path", default = "" }
team = { default = "all" }
limit = { type = "integer", default = 5 }
ratio = { type = "number", default = 1 }
loud = { type = "boolean", default = false }
"""


def read(folder, text=TEXT, encoding="utf-8"):
    (folder / "pyproject.toml").write_bytes(text.encode(encoding))
    return read_manifest(folder)


def test_the_sdk_is_never_a_dependency_to_resolve(tmp_path):
    manifest = read(tmp_path)
    assert (manifest.name, manifest.entry, manifest.version) == ("notes", "notes:Notes", "1.2")
    assert manifest.dependencies == ("steady", "stead-extra")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_manifest_reads_alike_however_it_was_saved(tmp_path, encoding, end):
    assert read(tmp_path, TEXT.replace("\n", end), encoding) == read(tmp_path)


def test_a_legacy_encoding_is_named_and_not_guessed(tmp_path):
    with pytest.raises(InvalidInput, match="Save it as UTF-8"):
        read(tmp_path, encoding="cp1252")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('version = "1.2"', "", "project.version is missing"),
        ('version = "1.2"', 'dynamic = ["version"]', "project.version is dynamic"),
        ('version = "1.2"', "version = ", "not valid TOML.*line 3"),
        ('"stead.plugins"', "stead.plugins", "has 0 entries.*quotes included"),
        ('"notes:Notes"', '"notes:Notes"\nmore = "a:B"', "has 2 entries"),
        ('"notes:Notes"', '"notes.Notes"', "not module:Class"),
        ("\nnotes =", '\n"my notes" =', "The name in .* is not a name"),
        ("stead.permissions", "stead.permission", "Did you mean permissions"),
        ("hosts =", "host =", "tool.stead.permissions.host is not known. Did you mean hosts"),
        ('{ find = "read" }', '["find"]', 'Write tools = { find = "read" }'),
        ('find = "read"', 'find = "reads"', "tool.stead.adds.tools.find: .*'read'"),
        ('["{folder}", "~/Notes/../Shared"]', '"~/Notes"', "permissions.read is not a list"),
        ("~/Notes/../Shared", "Notes", "not a full path"),
        ("~/Notes/../Shared", "~/*.md", "is a pattern"),
        ("*.Example.com", "https://example.com", "is not a host"),
        ("*.Example.com", "*", "is not a host"),
        ("*.Example.com", "*.com", "too wide"),
        ("*.Example.com", "2130706433", "not an address"),
        ("{server}", "{servers}", "uses {servers}, which is not a setting"),
        ("{server}", "api.{server}", "gives a host and its port"),
        ("default = 5", "default = true", "limit.default is not a whole number"),
        ('default = ""', 'default = "."', "folder.default .* not a full path"),
        ("default = 5", "defualt = 5", "Did you mean default"),
        ("[project]", "#" * 300_000, "over 262,144 bytes"),
    ],
    ids=lambda value: value[:24],
)
def test_a_fault_names_its_key_and_the_fix(tmp_path, old, new, said):
    with pytest.raises(InvalidInput, match=said) as caught:
        read(tmp_path, TEXT.replace(old, new))
    assert caught.value.code == "invalid_manifest"


def test_a_mangled_manifest_is_read_or_refused_and_never_crashes(tmp_path):
    dice, refused = random.Random(1), 0
    values = ["1", "[]", "{}", '""', "true", "[1]", "{ a = 1 }", "1979-05-27", '"{"', "nan"]
    for _ in range(300):
        lines = TEXT.splitlines()
        at = dice.randrange(len(lines))
        lines[at] = dice.choice(["", f"{lines[at].partition('=')[0]}= {dice.choice(values)}"])
        try:
            read(tmp_path, "\n".join(lines))
        except InvalidInput:
            refused += 1
    assert 50 < refused < 300


def test_the_module_is_found_at_the_top_or_in_src(tmp_path):
    manifest = read(tmp_path)
    with pytest.raises(InvalidInput, match=r"no notes\.py"):
        import_root(tmp_path, manifest)
    (tmp_path / "notes.py").touch()
    assert import_root(tmp_path, manifest) == tmp_path
    (tmp_path / "src/notes").mkdir(parents=True)
    (tmp_path / "src/notes/__init__.py").touch()
    assert import_root(tmp_path, manifest) == tmp_path / "src"


def test_settings_take_their_types_from_text_and_text_stays_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = {
        "server": "http://nas:81/a",
        "limit": "07",
        "loud": "Yes",
        "team": "007",
        "folder": "x",
    }
    assert resolve_settings(read(tmp_path), given) == {
        "server": "http://nas:81/a",
        "folder": str(tmp_path / "x"),
        "team": "007",
        "limit": 7,
        "ratio": 1.0,
        "loud": True,
    }


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"limit": "1.5"}, "whole number"),
        ({"limit": "9" * 30}, "whole number"),
        ({"ratio": "1,5"}, "such as 1.5"),
        ({"ratio": "nan"}, "such as 1.5"),
        ({"loud": "maybe"}, "true or false"),
        ({"server": "nas:81"}, "http://"),
        ({"server": "http://nas:99999"}, "http://"),
        ({"server": "http://me:hunter2@nas"}, "no user name or password"),
        ({"team": "x" * 4001}, "at most 4,000"),
        ({"limt": 1}, "Did you mean limit"),
        ({"team": "a/b"}, "not a host.*Correct team"),
    ],
)
def test_a_bad_setting_is_refused_with_what_it_must_be(tmp_path, given, said):
    manifest = read(tmp_path)
    with pytest.raises(InvalidInput, match=said):
        resolve_permissions(manifest, resolve_settings(manifest, {"server": "http://a"} | given))


def test_a_setting_with_no_default_is_required(tmp_path):
    with pytest.raises(InvalidInput, match=r"server \(url: Where it runs\).*--set server="):
        resolve_settings(read(tmp_path))


def test_permissions_take_their_settings_and_an_empty_one_grants_nothing(tmp_path):
    manifest = read(tmp_path)
    granted = resolve_permissions(manifest, resolve_settings(manifest, {"server": "https://NAS/a"}))
    assert granted.hosts == ("nas:443", "*.example.com", "all.example.org")
    assert granted.read == (str(Path.home() / "Shared"),)


HOSTS = ["example.com", "*.example.org", "nas:8123", "[fd00::1]:80", "fass.de", "xn--bcher-kva.de"]


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("https://EXAMPLE.com./a", True),
        ("http://example.com:8080", True),
        ("https://a.example.com", False),
        ("https://example.com.test", False),
        ("https://example.com@other.test", False),
        ("https://a.b.example.org", True),
        ("https://example.org", False),
        ("https://badexample.org", False),
        ("http://nas:8123", True),
        ("http://nas", False),
        ("http://[fd00:0::1]/", True),
        ("ftp://example.com", False),
        ("https://faß.de", False),
        ("https://Bücher.de", True),
        ("https://other.test\\@example.com", False),
        ("http://[", False),
    ],
)
def test_a_url_is_allowed_only_on_a_named_host(url, allowed):
    assert allows_url(HOSTS, url) is allowed


def test_an_allowed_url_is_one_that_the_client_sends_to_that_host():
    dice, seen = random.Random(2), 0
    parts = ["a.test", "a.test", "b.test", "@", ":", "80", "/", "\\", "#", "?", "%40", "\t", "."]
    for _ in range(3000):
        url = "http://" + "".join(dice.choices(parts, k=dice.randint(1, 5)))
        if allows_url(["a.test"], url) and "\t" not in url:  # The client refuses a tab.
            assert httpx.URL(url).host.removesuffix(".") == "a.test"
            seen += 1
    assert seen > 100

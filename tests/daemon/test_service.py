import os
import plistlib
import sys

import pytest

from stead.daemon import Service
from stead.profiles import Secrets
from support.kit import raises

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="It has neither system.")

AWKWARD = "my 100%h ${HOME} $x é"


@pytest.fixture
def asked(tmp_path, monkeypatch):
    """Puts fakes of both programs first on the path, and returns what they have been asked."""
    (folder := tmp_path / "bin").mkdir()
    for name in "systemctl", "launchctl":
        (folder / name).write_text(
            f'#!/bin/sh\necho "$@" >> {folder}/log\n'
            '[ -z "$REFUSE" ] || { echo "$REFUSE" >&2; exit 1; }\n[ "$1" != print ]\n'
        )
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return lambda: (folder / "log").read_text().splitlines()


@pytest.fixture
def awkward(tmp_path, monkeypatch):
    (folder := tmp_path / AWKWARD).mkdir()
    (folder / "python").symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(folder / "python"))
    monkeypatch.chdir(folder)
    return folder


def test_a_unit_escapes_what_systemd_would_expand(awkward, tmp_path):
    lines = Service(awkward / 'a"b\\c', app="shop:runtime", system="systemd").text().splitlines()
    plain, argument = (
        f"{tmp_path}/my 100%%h ${{HOME}} $x é",
        f"{tmp_path}/my 100%%h $${{HOME}} $$x é",
    )
    assert f"WorkingDirectory={plain}/" in lines
    assert (
        f'ExecStart="@{plain}/python" "{argument}/python" "-P" "-m" "stead_frontends" "--home" '
        f'"{argument}/a\\"b\\\\c" "--profile" "default" "--app" "shop:runtime" "daemon"'
    ) in lines


@pytest.mark.parametrize("system", ["systemd", "launchd"])
def test_a_path_with_a_line_break_is_refused(tmp_path, system):
    with raises("invalid_path"):
        Service(tmp_path / "a\nExecStartPre=b", system=system).text()


def test_a_systemd_service_is_installed_started_and_removed(asked, home, tmp_path):
    (service := Service(home, "work", system="systemd")).install()
    assert service.path.parent == tmp_path / ".config/systemd/user"
    assert service.path.read_text() == service.text()
    assert service.name != Service(tmp_path / "other", "work").name

    assert [service.uninstall(), service.uninstall(), service.path.exists()] == [True, False, False]
    unit, again = service.path.name, "daemon-reload"
    steps = again, f"enable {unit}", f"restart {unit}", f"disable --now {unit}", again
    assert asked() == [f"--user {each}" for each in steps]


def test_a_launch_agent_is_installed_started_and_removed(asked, awkward):
    (service := Service(awkward / "<&>", system="launchd")).install()
    agent = plistlib.loads(service.path.read_bytes())
    assert agent["ProgramArguments"][0] == str(awkward / "python")
    assert agent["ProgramArguments"][4:6] == ["--home", str(awkward / "<&>")]
    assert (agent["Label"], agent["KeepAlive"]) == (service.name, {"SuccessfulExit": False})
    assert asked()[-1] == f"bootstrap gui/{os.getuid()} {service.path}"

    assert service.uninstall() > service.path.exists()
    assert asked()[-2] == f"bootout gui/{os.getuid()}/{service.name}"


def test_an_install_that_fails_says_why_and_leaves_nothing(asked, home, monkeypatch):
    monkeypatch.setenv("REFUSE", "Failed to connect to bus")
    with raises("service_failed", "Failed to connect to bus"):
        (service := Service(home, system="systemd")).install()
    assert not service.path.exists()


def test_keys_stay_out_of_the_file_and_those_of_the_shell_alone_are_named(home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-only-in-the-shell")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-stored-as-well")
    Secrets(home).set("ANTHROPIC_API_KEY", "sk-stored-as-well", source="file")
    for system in "systemd", "launchd":
        assert "sk-" not in Service(home, system=system).text().replace(os.environ["PATH"], "")
    assert Service(home).missing_variables() == ["OPENAI_API_KEY"]
    assert Service(home, "other").missing_variables() == []

import json
import os
import shutil
import signal
import subprocess
import sys
import threading

import pytest

from stead import Config, SteadError
from stead.dependencies import Dependencies
from stead.testing import call
from support.coding import failure, ran
from support.kit import approve_all, raises, results


@pytest.fixture(autouse=True)
def settings(home, index):
    index.login = "me:open-sesame"
    Config(home).set("python_index", index.python.replace("://", f"://{index.login}@"))
    Config(home).set("npm_registry", index.npm.replace("://", f"://{index.login}@"))
    index.wheel("top", "1.0", requires=["base"])
    index.wheel("base", "1.0")
    index.wheel("other", "1.0")


def versions(packages):
    return {each.name: each.version for each in packages}


def sets(home):
    return list((Config(home).path.parent / "dependencies" / "python").iterdir())


def test_packages_are_added_updated_and_removed_and_the_others_keep_their_versions(
    boot, index, home
):
    packages = Dependencies(boot())
    assert [(p.name, p.requested) for p in packages.install(["Top>=1"])] == [
        ("base", None),
        ("top", "Top>=1"),
    ]
    index.wheel("base", "2.0")
    assert versions(packages.install(["other"])) == {"base": "1.0", "other": "1.0", "top": "1.0"}
    index.wheel("top", "2.0", requires=["base>=2"])
    assert versions(packages.install(["top>=2"]))["base"] == "2.0"
    with raises("package_not_found", "only because another needs it"):
        packages.remove(["base"])
    assert versions(packages.remove(["TOP"])) == {"other": "1.0"}
    assert len(sets(home)) == 1
    assert Dependencies(boot(profile="work")).list() == []


def test_a_failed_or_killed_install_keeps_the_last_good_set(coder, index, home):
    runtime = coder()
    packages = Dependencies(runtime)
    good = packages.install(["base"])
    with raises("install_failed", "missing"):
        packages.install(["other", "missing"])
    asked, killed = threading.Event(), threading.Event()
    index.on_request = lambda path: "other" in path and (asked.set(), killed.wait(60))
    words = [sys.executable, "-m", "stead_frontends", "--home", home, "deps", "install", "other"]
    with subprocess.Popen(words, start_new_session=True) as installing:
        try:
            assert asked.wait(60)
            with raises("install_busy"):
                packages.install(["top"])
        finally:
            os.killpg(installing.pid, signal.SIGKILL)
            killed.set()
    assert packages.list() == good
    assert ran(runtime.session(), "import base; base.VERSION") == "1.0"
    runtime.close()
    Dependencies(coder()).install(["other"])
    assert len(sets(home)) == 1


def test_a_live_kernel_keeps_what_it_imported_and_finds_what_is_new(coder):
    runtime = coder()
    packages, session = Dependencies(runtime), runtime.session()
    packages.install(["base"])
    ran(session, "import base")
    packages.remove(["base"])
    packages.install(["other"])
    code = "import other; other.VERSION, 'VERSION' in open(base.__file__).read()"
    assert ran(session, code) == "('1.0', True)"
    assert "PermissionError" in failure(session, "open(other.__file__, 'a')")
    assert "install_packages" in failure(runtime.session(), "import base")


def test_a_set_whose_folder_is_missing_is_built_again_from_its_pins(coder, index, home):
    runtime = coder()
    Dependencies(runtime).install(["base"])
    index.wheel("base", "2.0")
    shutil.rmtree(sets(home)[0])
    session = runtime.session()
    assert "stead deps install" in failure(session, "1")
    Dependencies(runtime).install()
    assert ran(session, "import base; base.VERSION") == "1.0"


def test_the_agent_must_ask_to_install_and_never_sees_the_password(coder, index):
    install = call("call_tool", name="install_packages", arguments={"packages": ["base"]})
    runtime = coder([install, call("run_code", code="import base; base.VERSION"), "Done."])
    session, asked = runtime.session(), []
    index.on_request = asked.append
    [item] = session.run_sync("Use base.").pending
    assert (item.effect, item.destinations, asked) == ("irreversible", ("127.0.0.1",), [])
    approve_all(runtime)
    assert session.resume_sync().status == "completed"
    assert [each.text for each in results(runtime)] == ["Installed: base 1.0", "1.0"]
    assert "sesame" not in repr(runtime.ledger.events(session.id))


def test_npm_packages_are_installed_with_no_script_run_and_no_project_settings(
    coder, node, index, home, tmp_path, monkeypatch
):
    mark = tmp_path / "ran"
    scripts = dict.fromkeys(("preinstall", "postinstall"), f"touch {mark}")
    index.package("pad", "1.0.0", "module.exports = 'padded'", scripts=scripts)
    index.package("@a/top", "1.0.0", "exports.p = require('pad')", dependencies={"pad": "*"})
    (tmp_path / ".npmrc").write_text("offline=true\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("npm_config_offline", "true")
    runtime = coder()
    packages = Dependencies(runtime, npm=True)
    assert versions(good := packages.install(["@a/top@1"])) == {"@a/top": "1.0.0", "pad": "1.0.0"}
    assert not mark.exists()
    code = "import { p } from '@a/top'; [p, require('pad')]"
    assert ran(runtime.session(), code, "javascript") == "[ 'padded', 'padded' ]"
    with pytest.raises(SteadError, match="404") as caught:
        packages.install(["missing"])
    assert "sesame" not in str(caught.value)
    assert packages.list() == good
    kept = (Config(home).path.parent / "dependencies").rglob("*")
    assert not any(b"sesame" in each.read_bytes() for each in kept if each.is_file())
    assert packages.remove(["@a/top"]) == []


@pytest.mark.parametrize("source", ["git+file://{folder}", "{url}/npm/far/-/1.0.0.tgz"])
def test_an_npm_package_cannot_bring_one_from_git_or_a_url(boot, node, index, tmp_path, source):
    (far := tmp_path / "far").mkdir()
    scripts = {"prepare": f"touch {tmp_path / 'ran'}"}
    (far / "package.json").write_text(json.dumps({"name": "far", "scripts": scripts}))
    commit = "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a"
    subprocess.run(["sh", "-c", commit], cwd=far, check=True)
    index.package("far", "1.0.0")
    index.package("top", "1.0.0", dependencies={"far": source.format(folder=far, url=index.url)})
    packages = Dependencies(boot(), npm=True)
    with raises("install_failed", "git"):
        packages.install(["top"])
    assert (packages.list(), (tmp_path / "ran").exists()) == ([], False)


@pytest.mark.parametrize(
    "given",
    ["-g", "./a", "a/b", "a@file:..", "a@..", "a@npm:b", "a@git+ssh://h/a", "a.tgz", "a@b.tgz", ""],
)
def test_only_names_in_a_registry_are_npm_packages(boot, given):
    with raises("invalid_requirement"):
        Dependencies(boot(), npm=True).install([given])

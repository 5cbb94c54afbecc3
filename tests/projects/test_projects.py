"""Projects, and the sessions that belong to them."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from stead import sandbox
from support import forks
from support.kit import raises


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "store" / "api" / "v1").mkdir(parents=True)
    return tmp_path.resolve() / "store"


def test_a_project_outlasts_a_restart_in_its_own_profile(boot, shop):
    projects = boot().projects
    with ThreadPoolExecutor() as pool:
        [added] = set(pool.map(lambda _: projects.add("店", shop), range(4)))
    assert (boot().projects.list(), boot(profile="other").projects.list()) == ([added], [])


def test_the_innermost_project_holds_a_folder(boot, shop):
    projects = boot().projects
    outer, inner = projects.add("z", shop), projects.add("api", shop / "api")
    found = map(projects.find, (shop / "api" / "v1", shop / "api-old", shop.parent))
    assert list(found) == [inner, outer, None]


def test_a_bad_project_is_refused_and_changes_nothing(boot, shop, home):
    projects = boot().projects
    added = projects.add("shop", shop)
    for code, name, folder in (
        ("project_exists", "shop", shop / "api"),
        ("project_exists", "twin", shop),
        ("invalid_workspace", "gone", shop / "gone"),
        ("invalid_workspace", "data", home / "default"),
        ("invalid_input", "a\nb", shop / "api"),
        ("invalid_input", "none", None),
    ):
        with raises(code):
            projects.add(name, folder)
    assert projects.list() == [added]


def test_sessions_join_by_name_or_by_folder_and_outlast_the_project(boot, shop):
    runtime = boot(workspace=shop / "api")
    runtime.session("before")
    runtime.projects.add("shop", shop)
    assert runtime.session("named", project="shop").info().workspace == str(shop)
    assert runtime.session("inside").info().workspace == str(shop / "api")
    assert {info.name for info in runtime.sessions(project="shop")} == {"named", "inside"}
    runtime.projects.remove("shop")
    with raises("project_not_found"):
        runtime.session("late", project="shop")
    assert len(runtime.sessions()) == 3
    assert runtime.projects.add("shop", shop / "api") == runtime.projects.get("shop")


def test_notes_are_frozen_until_a_reload(boot, shop):
    (shop / "AGENTS.md").write_text("Use tabs.")
    session = boot(workspace=shop).session()
    (shop / "AGENTS.md").write_text("Use spaces.")
    assert "Use tabs." in session.snapshot().system
    session.reload()
    assert "Use spaces." in session.snapshot().system


def test_a_session_in_a_worktree_stays_there_and_keeps_the_originals_policy(boot, repo):
    (repo / ".stead").mkdir()
    rule = '[[rules]]\nname = "no"\npath = "*.py"\nverdict = "deny"\n'
    (repo / ".stead" / "policy.toml").write_text(rule)
    session = boot(workspace=repo).session("fix", worktree=True)
    session.reload()
    for path in ("new.txt", "new.py"):
        session.call_sync("write_file", {"path": path, "content": ""})
    assert list(repo.parent.rglob("new.*")) == [repo.parent / "shop.worktrees" / "fix" / "new.txt"]


def test_a_confined_command_commits_to_the_sessions_branch_alone(boot, repo, git):
    if not (status := sandbox.status()).available:
        pytest.skip(status.reason)
    session = boot(workspace=repo).session("fix", worktree=True)
    command = "touch new && git add new && git -c user.name=A -c user.email=a@b commit -m Work"
    assert session.call_sync("shell", {"command": command}).status == "completed"
    subjects = [git(repo, "log", "-1", "--format=%s", name) for name in ("main", "stead/fix")]
    assert subjects == ["First", "Work"]


def test_the_command_line_manages_projects_and_worktrees(boot, repo, home):
    def stead(*words):
        command = [sys.executable, "-m", "stead_frontends", "--json", "--home", home, *words]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
        return json.loads(forks.run(command, cwd=repo, check=False, **pipes).stdout)

    assert stead("projects", "add", "shop") == {"name": "shop", "folder": str(repo)}
    (runtime := boot()).session("fix", project="shop", worktree=True)
    shown = stead("projects", "show", "shop")
    assert (shown["sessions"], shown["worktrees"][0]["branch"]) == (["fix"], "stead/fix")
    assert stead("worktrees", "remove", "fix")["error"]["code"] == "confirmation_required"
    assert stead("worktrees", "remove", "fix", "--yes") == shown["worktrees"][0]
    stead("projects", "remove", "shop")
    assert (runtime.projects.list(), runtime.projects.worktrees()) == ([], [])

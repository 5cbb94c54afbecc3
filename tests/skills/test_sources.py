import os
import socket
import subprocess

import pytest

from skills.samples import serving
from stead import SteadError
from stead.home import create_profile
from stead.vetting import contents, repositories
from stead.vetting.locations import locate
from stead.vetting.sources import quarantine

FILES = {"README.md": b"one\r\n", "tools/a/run.sh": b"echo a\n", ".gitattributes": b"* filter=x\n"}


def names_in(folder):
    return [each.name for each in folder.iterdir()]


def git(folder, *words):
    who = ["-c", "user.name=T", "-c", "user.email=t@example.com", "-c", "core.autocrlf=false"]
    done = subprocess.run(["git", *who, *words], cwd=folder, check=True, capture_output=True)
    return done.stdout.decode().strip()


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "owner" / "work"
    for name, data in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    (folder / "tools/a/run.sh").chmod(0o755)
    (folder / "out").symlink_to(folder.parent)
    git(folder, "init", "-b", "main")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "First")
    git(folder, "tag", "v1")
    git(folder, "branch", "feature/x")
    (folder / "README.md").write_bytes(b"two\n")
    git(folder, "commit", "-am", "Second")
    git(folder, "clone", "--bare", ".", "../bare.git")
    git(folder.parent / "bare.git", "update-server-info")
    return folder


@pytest.fixture(scope="module")
def server(repo):
    with serving(repo.parent.parent) as host:
        yield host


def test_a_folder_and_its_commit_give_the_same_copy(repo, tmp_path):
    sources = [repo, repo.as_uri(), repo.parent / "bare.git"]
    copies = [quarantine(each, tmp_path / str(number)) for number, each in enumerate(sources)]
    head = git(repo, "rev-parse", "HEAD")
    assert [each.commit for each in copies] == [None, head, head]
    assert len({each.digest for each in copies}) == 1
    for copy in copies:
        assert sorted(names_in(copy.folder)) == [".gitattributes", "README.md", "tools"]
        assert copy.contents.links == {"out": str(repo.parent)}
        assert os.access(copy.folder / "tools/a/run.sh", os.X_OK)


@pytest.mark.parametrize("tail", ["@v1", "#v1", "@feature/x", "@{short}", "#ref={long}"])
def test_a_ref_chooses_the_commit(repo, tmp_path, tail):
    first = git(repo, "rev-parse", "v1")
    copy = quarantine(
        f"git+{repo.as_uri()}{tail}".format(short=first[:8], long=first), tmp_path / "q"
    )
    assert (copy.commit, (copy.folder / "README.md").read_bytes()) == (first, b"one\r\n")


def test_a_page_link_gives_a_sub_folder_and_its_password_is_not_kept(server, tmp_path):
    copy = quarantine(
        f"http://me:hunter2@{server}/owner/bare.git/tree/feature/x/tools/a", tmp_path / "q"
    )
    assert copy.source == f"http://{server}/owner/bare.git#ref=feature/x&subdirectory=tools/a"
    assert (copy.name, list(copy.contents.files)) == ("a", ["run.sh"])
    assert quarantine(copy.source, tmp_path / "again").digest == copy.digest


def test_a_failure_shows_no_password_and_leaves_nothing(server, tmp_path):
    with pytest.raises(SteadError, match="git_failed") as caught:
        quarantine(f"http://hunter2@{server}/missing.git?token=hunter2", tmp_path / "q")
    assert "hunter2" not in str(caught.value)
    assert not (tmp_path / "q").exists()


def test_a_server_that_never_answers_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(repositories, "SECONDS", 0)
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(SteadError, match="timeout"):
        quarantine(f"git://127.0.0.1:{mute.getsockname()[1]}/r", tmp_path / "q")


def test_an_ssh_address_is_fetched_through_the_users_own_command(repo, tmp_path, monkeypatch):
    (ssh := tmp_path / "ssh").write_text('#!/bin/sh\nfor last; do :; done\nexec sh -c "$last"\n')
    ssh.chmod(0o755)
    monkeypatch.setenv("GIT_SSH_COMMAND", str(ssh))
    copy = quarantine(f"git@localhost:{repo}@v1", tmp_path / "q")
    assert copy.commit == git(repo, "rev-parse", "v1")


def test_no_filter_or_hook_of_the_users_runs(repo, tmp_path, monkeypatch):
    hook = tmp_path / "hooks" / "reference-transaction"
    hook.parent.mkdir()
    hook.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    hook.chmod(0o755)
    settings = f'[filter "x"]\nsmudge = {hook}\n[core]\nhooksPath = {hook.parent}\n'
    (tmp_path / "config").write_text(settings)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    quarantine(repo.as_uri(), tmp_path / "q", ref=git(repo, "rev-parse", "--short=8", "v1"))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "source",
    [
        "ext::sh -c true",
        "ext::https://a.example",
        "ssh://-oProxyCommand=true/a",
        "https://a.example/r.git@--upload-pack=true",
        "https://a.example/r.git#subdirectory=../..",
        "http://a.example/r.git",
        "ftp://a.example/r.git",
        "https://a.example:port/r",
        "a\nb",
        "",
    ],
)
def test_a_source_that_could_do_more_than_be_fetched_is_refused(source):
    with pytest.raises(SteadError, match="invalid_source"):
        locate(source)


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("git@a.example:o/r.git@v2", "git@a.example:o/r.git#ref=v2"),
        ("git+ssh://git:pw@a.example/o/r", "ssh://git@a.example/o/r"),
        ("https://a.example/o/r/blob/v/s/SKILL.md", "https://a.example/o/r#ref=v&subdirectory=s"),
        ("https://a.example/g/o/r/-/tree/v/s/", "https://a.example/g/o/r#ref=v&subdirectory=s"),
    ],
)
def test_the_usual_spellings_are_understood(source, shown):
    assert locate(source).shown == locate(shown).shown == shown


def test_pipes_environments_caches_and_profiles_are_left_out(tmp_path):
    for name in ("a.py", ".env", "__pycache__/a.pyc", "env/pyvenv.cfg", "node_modules/x/y.js"):
        (tmp_path / "s" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "s" / name).write_text("x")
    create_profile(tmp_path / "s" / "home" / "default")
    (tmp_path / "s" / "home" / "default" / "secrets.json").write_text("{}")
    os.mkfifo(tmp_path / "s" / "pipe")
    copy = quarantine(tmp_path / "s", tmp_path / "q")
    assert list(copy.contents.files) == ["a.py"]
    assert copy.contents.links == {"pipe": ""}


@pytest.mark.parametrize(
    ("module", "limit", "remote"),
    [
        (contents, "MAX_FILES", False),
        (contents, "MAX_BYTES", False),
        (contents, "MAX_FILES", True),
        (contents, "MAX_BYTES", True),
        (repositories, "MAX_DOWNLOAD", True),
    ],
)
def test_a_source_past_a_limit_is_refused(repo, tmp_path, monkeypatch, module, limit, remote):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(SteadError, match="too_large"):
        quarantine(repo.as_uri() if remote else repo, tmp_path / "q")
    assert not (tmp_path / "q").exists()

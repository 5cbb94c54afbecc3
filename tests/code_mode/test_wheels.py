import sys

import pytest

from stead import SteadError
from stead.dependencies.python import install_python
from support.kit import raises


def test_requirements_and_what_they_need_are_installed_and_pinned(index, tmp_path):
    index.wheel("top_one", "1.0", requires=["base"])
    index.wheel("base", "1.0")
    index.wheel("base", "2.0")
    pins = install_python(["Top.One"], tmp_path / "a", index=index.python)
    assert pins == {"base": "2.0", "top-one": "1.0"}
    assert (tmp_path / "a" / "top_one.py").is_file()
    held = install_python(["top-one"], tmp_path / "b", constraints=["base<2"], index=index.python)
    assert held["base"] == "1.0"


def test_a_package_with_no_wheel_is_refused_and_its_script_never_runs(index, tmp_path):
    index.sdist("built", "1.0", f"open({str(tmp_path / 'ran')!r}, 'w')")
    with raises("install_failed", "no usable wheels"):
        install_python(["built"], tmp_path / "set", index=index.python)
    assert list(tmp_path.iterdir()) == []


def test_the_current_folder_and_the_environment_do_not_configure_uv(index, tmp_path, monkeypatch):
    index.wheel("base", "1.0")
    (tmp_path / "uv.toml").write_text("[pip]\nno-index = true\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))
    assert install_python(["base"], tmp_path / "set", index=index.python) == {"base": "1.0"}


def test_an_index_password_is_used_and_never_shown(index, tmp_path):
    index.wheel("base", "1.0")
    index.login = "me:open/sesame"
    url = index.python.replace("://", "://me:open%2Fsesame@")
    assert install_python(["base"], tmp_path / "a", index=url) == {"base": "1.0"}
    index.login = "me:changed"
    with pytest.raises(SteadError, match="401") as caught:
        install_python(["base"], tmp_path / "b", index=url)
    assert "sesame" not in str(caught.value)


@pytest.mark.parametrize(
    "given",
    [
        "-e .",
        "--index-url=http://127.0.0.1/",
        "./here",
        "a.whl",
        "a-1.0.tar.gz",
        "a @ file:///a",
        "git+http://127.0.0.1/a",
        "a\n--no-binary :all:",
        "a; os_name == '${HOME}'",
        "",
        "a" * 501,
        7,
    ],
)
def test_only_names_in_an_index_are_requirements(given, index, tmp_path):
    with raises("invalid_requirement"):
        install_python([given], tmp_path / "set", index=index.python)


def test_without_uv_the_error_gives_the_command_and_an_empty_set_needs_none(
    index, tmp_path, monkeypatch
):
    monkeypatch.setitem(sys.modules, "uv", None)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert install_python([], tmp_path / "empty") == {}
    with raises("missing_extra", r"\[uv\]"):
        install_python(["base"], tmp_path / "set", index=index.python)

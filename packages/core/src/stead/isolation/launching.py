"""Starting a plugin's worker, which sees the SDK and nothing else of Stead's install."""

import json
import os
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from stead.isolation.answers import blame
from stead.isolation.description import Description, read_description
from stead.isolation.installation import Installation
from stead.sandbox.exchanges import Serve
from stead.sandbox.peers import Peer, PeerEnded, PeerError, python_command
from stead_sdk import Confinement, InvalidInput, SteadError
from stead_sdk.project import import_root

SETUP_SECONDS = 60
LENT = """
stead_sdk annotated_types attr attrs docstring_parser jsonschema jsonschema_specifications pydantic
pydantic_core referencing rpds typing_extensions typing_inspection
"""
"""The SDK and what it imports. A plugin's own copy of any but the first comes before Stead's."""

_ONLY_THE_SDK = "import from stead_sdk, since stead itself is not in its process"
_DECLARE_IT = "list that module's package under `dependencies` in its pyproject.toml"

_BOOTSTRAP = """
import importlib.util, json, site, sys
lent, root, libraries = json.loads(sys.argv.pop())

class Lender:
    def __init__(self, names):
        self.names = names
    def find_spec(self, name, path=None, target=None):
        if name in self.names:
            return importlib.util.spec_from_file_location(name, lent[name])

sys.meta_path[:] = [Lender(["stead_sdk"]), *sys.meta_path, Lender(lent)]
sys.path.append(root)
if libraries:
    site.addsitedir(libraries)
from stead_sdk._worker.main import main
main()
"""


def launch(
    installation: Installation,
    confinement: Confinement,
    serve: Serve,
    *,
    folder: Path | None = None,
    own: Sequence[Path] = (),
    readable: Sequence[Path] = (),
    writable: Sequence[Path] = (),
) -> Peer:
    """Start the worker. None of the plugin's modules runs until `set_up`."""
    installation.verify()
    code, libraries = installation.code.resolve(), installation.libraries
    libraries = libraries and libraries.resolve()
    origins, lent = _lent()
    plan = [origins, str(import_root(code, installation.manifest)), libraries and str(libraries)]
    return Peer.start(
        [*python_command(), "-c", _BOOTSTRAP, json.dumps(plan)],
        name=f"Plugin {installation.name}",
        confinement=confinement,
        folder=folder,
        own=[*lent, code, *filter(None, [libraries]), *own],
        readable=readable,
        writable=writable,
        shared=bool(folder and writable),
        environment={"PYDANTIC_DISABLE_PLUGINS": "1"},
        serve=serve,
    )


def set_up(peer: Peer, installation: Installation, folder: Path | None = None) -> Description:
    """Run the plugin's `setup`, and check what it registered."""
    name, manifest = installation.name, installation.manifest
    given = {
        "name": name,
        "entry": manifest.entry,
        "settings": dict(installation.settings),
        "folder": str(folder or "."),
    }
    advice = "Tell the plugin's author."
    try:
        return read_description(peer.call_sync("setup", given, timeout=SETUP_SECONDS), manifest)
    except PeerError as error:
        cause = blame(error)
        if isinstance(cause, SteadError) and cause.code in ("invalid_plugin", "invalid_tool"):
            raise InvalidInput(
                cause.message, code="invalid_plugin", next_step=cause.next_step
            ) from None
        words = f"{type(cause).__name__}: {error.message:.2000}"
        trace = str(error.error.get("trace", ""))[:2000]
        trace = trace.replace(f"{installation.code.resolve()}{os.sep}", "")
        fault = f"The setup of plugin {name} raised {words}\n{trace}"
        if type(cause).__name__ == "ModuleNotFoundError":
            ours = error.message == "No module named 'stead'"
            advice = f"The plugin must {_ONLY_THE_SDK if ours else _DECLARE_IT}."
    except PeerEnded as ended:
        fault = f"{ended.message} That was during its setup.\n{peer.take_output()[0][-2000:]}"
    raise SteadError(fault.strip(), code="plugin_failed", next_step=advice)


@cache
def _lent() -> tuple[dict[str, str], list[Path]]:
    """Where each module is, and what must be readable for it to be imported."""
    origins, paths = {}, []
    for spec in filter(None, map(find_spec, LENT.split())):
        if spec.origin is not None:
            origins[spec.name] = os.path.realpath(spec.origin)
            places = spec.submodule_search_locations or filter(None, [spec.origin, spec.cached])
            paths += [Path(place).resolve() for place in places]
    return origins, paths

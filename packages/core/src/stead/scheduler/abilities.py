"""Whether this process has what a job was added with."""

from stead.runtime.services import Services
from stead.scheduler.books import Terms
from stead.scheduler.destinations import command_for
from stead_sdk import SteadError


class Unable(SteadError):
    """The job is left to a process that has what it needs."""

    code = "job_incompatible"
    next_step = (
        "Run the daemon with the program or the plugins that the job was added with "
        "(--app module:attribute), or remove the job."
    )


def check_ability(services: Services, terms: Terms, *, only_to_send: bool = False) -> None:
    """A message takes the abilities of the process that stores it, so it too needs the policy."""
    here = {*services.plugins.tools(terms.workspace)}
    here |= {name for host in services.plugins.hosts for name in host.commands}
    needs = [e for e in terms.needs if not only_to_send or e == command_for(terms.to or "")]
    missing = [name for name in needs if name not in here]
    missing += ["its policy"] if terms.has_policy and services.policy is None else []
    try:
        services.models.recall(terms.model, "", terms.name)
    except SteadError:
        missing.append(f"the model {terms.model.name}")
    if missing:
        raise Unable(f"The job {terms.name} cannot run here, for want of {', '.join(missing)}.")

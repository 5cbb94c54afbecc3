"""Code mode: scripts that run in the sandbox and act only through the session's tools."""

from stead.code.files import ScriptFile
from stead.code.plugin import Code
from stead.code.reports import Fault, ScriptRun, StepResult
from stead.code.scripts import Script, Scripts

__all__ = ["Code", "Fault", "Script", "ScriptFile", "ScriptRun", "Scripts", "StepResult"]

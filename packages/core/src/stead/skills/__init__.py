"""Skills: instructions in the Agent Skills format, which the model loads when it needs them."""

from stead.skills.library import SkillLibrary
from stead.skills.plugin import Skills
from stead.skills.reports import Listed, SkillInfo, SkillSearch

__all__ = ["Listed", "SkillInfo", "SkillLibrary", "SkillSearch", "Skills"]

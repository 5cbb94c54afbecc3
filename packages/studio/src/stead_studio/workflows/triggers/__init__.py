"""What starts a workflow without a person: schedules, files, webhooks and plugins."""

from stead_studio.workflows.triggers.triggers import Triggers
from stead_studio.workflows.triggers.views import TriggerEvent, TriggerStatus, WebhookReply

__all__ = ["TriggerEvent", "TriggerStatus", "Triggers", "WebhookReply"]

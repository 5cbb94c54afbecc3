"""What starts a workflow without a person: schedules, files, webhooks and plugins."""

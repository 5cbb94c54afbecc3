"""Files of steps that run with no model."""

"""Third-party packages, installed without running any of their code."""

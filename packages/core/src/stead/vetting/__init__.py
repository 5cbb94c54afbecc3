"""What comes from a stranger is copied aside and scanned before anyone approves it."""

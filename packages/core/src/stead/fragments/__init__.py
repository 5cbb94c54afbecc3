"""Values that are put into a skill or a note at the moment when it is read."""

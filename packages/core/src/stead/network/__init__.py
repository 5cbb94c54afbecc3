"""Which addresses may be reached, and HTTP that keeps to that. It is not public."""

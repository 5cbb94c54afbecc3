"""CEL over plain JSON values, with cel-python. Only `values` is quick to import."""

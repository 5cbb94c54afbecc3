"""What runs in the converter's process. It imports nothing of Stead, so that it starts quickly."""

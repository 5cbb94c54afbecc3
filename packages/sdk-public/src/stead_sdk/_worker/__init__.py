"""What runs an installed plugin inside its sandbox. Stead trusts it no more than the plugin."""

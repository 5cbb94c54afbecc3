"""Looking at what a node has made, before it is accepted."""

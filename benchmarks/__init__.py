"""Measures jobkeep beside the machine's floor and a peer. README.md has the method."""

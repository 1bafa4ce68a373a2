"""Readers that turn a corpus or folder into recordings."""

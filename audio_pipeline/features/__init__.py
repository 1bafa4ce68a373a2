"""Measurements of a conversation: prosody and chronograms."""

"""Error counts that add up."""

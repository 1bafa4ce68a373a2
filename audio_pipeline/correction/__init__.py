"""Speaker correction: a second pass that gives words to the right speaker, and never changes one."""

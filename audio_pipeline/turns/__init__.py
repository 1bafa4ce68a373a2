"""Turn structure and the models that predict it."""

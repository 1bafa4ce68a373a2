"""Recipes, stages, the store and workers."""

"""Who speaks next: the benchmark of Hilgert and Niehues, and a timed and a strictly causal version of it."""

from pathlib import Path

SHIPPED = Path(__file__).with_name("rankers.npz")

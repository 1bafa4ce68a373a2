"""One causal language model of whole dialogues, in the manner of TurnGPT: next speakers, turn shifts and surprisal."""

from pathlib import Path

SHIPPED = Path(__file__).with_name("shipped")

"""Will another speaker take the floor after this word? After Schlangen (2006), From Reaction to Prediction."""

from pathlib import Path

SHIPPED = Path(__file__).with_name("english.npz")
SHIPPED_VOICE = Path(__file__).with_name("prosody.npz")

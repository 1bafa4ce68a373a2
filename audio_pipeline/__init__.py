"""Who said what and when in recorded conversation, how good that is, and how the speakers take turns."""

import os

# Recordings are private. These must be set before the libraries are imported.
os.environ["PYANNOTE_METRICS_ENABLED"] = "0"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

__version__ = "0.1.0"

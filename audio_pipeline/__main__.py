import sys

from audio_pipeline.cli import main

sys.exit(main())

"""From audio to speaker-attributed words: diarize, transcribe, align, attribute."""

"""The copy of a recording that its page plays."""

from pathlib import Path

import numpy as np

from audio_pipeline.audio import RATE

# MP3 is the one compressed format that every browser plays. At this constant rate each frame has exactly 144 bytes,
# so a browser finds any moment by arithmetic, where a variable rate would leave it guessing by seconds.
_BITS_PER_SECOND = 32_000
# Level 7 is LAME's own `-f`. With a bit reservoir a frame needs those before it, and a seek loses a word's start.
_OPTIONS = {"compression_level": "7", "reservoir": "0"}
_BLOCK = 60 * RATE
_HEADROOM = 0.9
_MOST_GAIN = 100.0  # so that a silent file's noise is not made deafening
_CLICK = 3.0  # a peak this many times above the loudest hundredth of the frames is not speech


def encode_audio(mix: Path, target: Path) -> None:
    """Write decoded audio as an MP3, raised to a level that can be heard. It carries none of the source's tags."""
    import av
    import soundfile

    gain = _HEADROOM / max(_speech_peak(mix), _HEADROOM / _MOST_GAIN)
    with av.open(str(target.absolute()), "w", format="mp3") as container:
        stream = container.add_stream("libmp3lame", RATE, _OPTIONS, layout="mono")
        assert isinstance(stream, av.AudioStream)
        stream.bit_rate = _BITS_PER_SECOND
        for number, block in enumerate(soundfile.blocks(mix, _BLOCK, dtype="float32")):
            frame = av.AudioFrame.from_ndarray((gain * block[None]).clip(-1, 1), format="fltp", layout="mono")
            frame.sample_rate, frame.pts = RATE, number * _BLOCK
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


def _speech_peak(mix: Path) -> float:
    import soundfile

    blocks = soundfile.blocks(mix, _BLOCK, dtype="float32")
    peaks = [np.maximum.reduceat(abs(block), np.arange(0, len(block), RATE // 100)) for block in blocks]
    heights = np.concatenate([np.zeros(1), *peaks])
    return float(min(heights.max(), _CLICK * np.quantile(heights[heights > 0], 0.99))) if heights.any() else 0.0

"""Taking voice prints: of a recording's speakers, and of people from their samples."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import soundfile

from audio_pipeline.audio import RATE, Decoded, Samples, decode, load
from audio_pipeline.errors import InputError
from audio_pipeline.speech.diarization.acoustics import in_each_setting
from audio_pipeline.speech.diarization.diarize import Diarizer
from audio_pipeline.speech.diarization.embedding import Embedder
from audio_pipeline.speech.diarization.voices import VoicePrint, print_clips
from audio_pipeline.transcript import Segment


def speaker_prints(embedder: Embedder, decoded: Decoded, segments: Sequence[Segment]) -> dict[str, VoicePrint]:
    """For each speaker who says enough alone, and from their own channel if they have one."""
    speakers = dict.fromkeys(segment.speaker for segment in segments)
    return {
        speaker: VoicePrint.of(embedder(decoded.speakers.get(speaker, decoded.mix), [[clip] for clip in clips]))
        for speaker in speakers
        if (clips := print_clips(segments, speaker))
    }


def sample_prints(diarizer: Diarizer, embedder: Embedder, files: Sequence[Path]) -> list[VoicePrint]:
    """Of whoever talks most in each file, since a sample may hold an interviewer's question too."""
    clips = []
    for file in files:
        with tempfile.TemporaryDirectory() as folder:
            decoded, talk = decode([file], Path(folder)), Counter[str]()
            for segment in (segments := diarizer(decoded)):
                talk[segment.speaker] += round(1000 * segment.duration)
            for speaker, _ in talk.most_common(1):
                clips += [load(decoded.mix, *clip) for clip in print_clips(segments, speaker)]
    if not clips:
        raise InputError(f"{files[0]} has too little speech to know a voice by; about 20 s is best")
    return prints_in_settings(embedder, clips)


def prints_in_settings(embedder: Embedder, clips: Sequence[Samples]) -> list[VoicePrint]:
    """One voice as it was recorded, and then as other microphones would have heard it."""
    spans, prints = [[span] for span in pairwise(np.cumsum([0, *map(len, clips)]) / RATE)], []
    with tempfile.TemporaryDirectory() as folder:
        for samples in in_each_setting(np.concatenate(clips)):
            soundfile.write(path := Path(folder, "clips.wav"), samples, RATE, "FLOAT")
            prints.append(VoicePrint.of(embedder(path, spans)))
    return prints

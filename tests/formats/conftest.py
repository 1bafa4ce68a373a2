import pytest

from audio_pipeline import formats


@pytest.fixture
def read(tmp_path):
    def read(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        (transcript,) = formats.read(tmp_path / name)
        return transcript

    return read

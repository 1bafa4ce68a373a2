"""Real data for tests. `AUDIO_PIPELINE_TEST_DATA` names the folder; without it those tests skip."""

import os
import shutil
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings

from audio_pipeline.hub import cache_folder

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("AUDIO_PIPELINE_TEST_DATA")
    if not folder:
        pytest.skip("AUDIO_PIPELINE_TEST_DATA does not name the folder of real corpora and audio")
    return Path(folder).absolute()


@pytest.fixture(scope="session")
def unpacked(data):
    """`unpacked("icsi_nxt")` is the folder into which that archive has been unpacked, outside the checkout."""

    def unpack(name):
        archive = data / f"{name}.tar.xz"
        folder = cache_folder() / "test-data" / f"{name}-{archive.stat().st_size}"
        if not folder.exists():
            partial = folder.with_name(f"partial-{os.getpid()}")
            with tarfile.open(archive) as tar:
                tar.extractall(partial, filter="data")
            try:
                partial.rename(folder)
            except OSError:  # the other test process got there first
                shutil.rmtree(partial)
        return folder

    return unpack

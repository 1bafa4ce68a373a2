from dataclasses import replace

import pytest

from audio_pipeline import corpora
from audio_pipeline.turns.dialogue.card import find_tuned_model


@pytest.fixture(scope="session")
def ami_test(unpacked):
    """The 16 test meetings, by id."""
    sources = corpora.sources(corpora.load("ami"), unpacked("ami_public_manual_1.6.2"))
    return {one.id: one.reference for source in sources if source.split == "test" for one in source.read()}


@pytest.fixture(scope="session")
def meeting(ami_test):
    """The first 1,500 words of a held-out meeting."""
    return replace(ami_test["ES2004a"], words=ami_test["ES2004a"].words[:1500], segments=())


@pytest.fixture(scope="session")
def dialogue_model():
    from audio_pipeline.turns.dialogue.model import DialogueModel

    base, tuned = find_tuned_model("shipped")
    return DialogueModel(base, "cpu", tuned.path)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """An untrained GPT-2 of one narrow layer with the real tokenizer, for tests that train."""
    import torch
    import transformers

    from audio_pipeline.hub import find_model

    folder = tmp_path_factory.mktemp("tiny")
    torch.manual_seed(0)
    config = transformers.GPT2Config(n_embd=32, n_layer=1, n_head=2, n_positions=256, initializer_range=0.2)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(find_model("distilbert/distilgpt2").path).save_pretrained(folder)
    return find_model(str(folder))

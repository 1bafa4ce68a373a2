"""AMI and ICSI: the real annotations, and small NXT files with their quirks."""

from collections import Counter

import pytest

from audio_pipeline import InputError, corpora, formats, score

NITE = 'xmlns:nite="http://nite.sourceforge.net/"'


def read(source):
    [recording] = source.read()
    return recording


@pytest.fixture(scope="module")
def ami(unpacked):
    return corpora.sources(corpora.load("ami"), unpacked("ami_public_manual_1.6.2"), "headsets")


@pytest.fixture(scope="module")
def setup(unpacked):
    return unpacked("ami-diarization-setup") / "ami-diarization-setup"


@pytest.fixture(scope="module")
def icsi(unpacked):
    return corpora.sources(corpora.load("icsi"), unpacked("icsi_nxt"))


def test_ami_has_171_meetings_in_the_published_split(ami, setup):
    assert Counter(source.split for source in ami) == {"train": 136, "dev": 18, "test": 16, "unused": 1}
    for split in ("train", "dev", "test"):
        published = (setup / f"lists/{split}.meetings.txt").read_text().split()
        assert {source.id for source in ami if source.split == split} == set(published)


def test_ami_s_test_references_match_the_published_rttms(ami, setup, tmp_path):
    references = [read(source).reference for source in ami if source.split == "test"]
    formats.write(references, tmp_path / "ours.rttm")
    total = score(setup / "only_words/rttms/test", tmp_path / "ours.rttm").total
    assert total["der"].rate < 0.005
    published = {one.recording: set(one.speakers) for one in formats.read(setup / "only_words/rttms/test")}
    assert {one.recording: set(one.speakers) for one in references} == published


def test_ami_s_headsets_follow_its_speakers(ami):
    headsets = {source.id: len(source.absent) for source in ami}
    assert {name for name, count in headsets.items() if count == 5} == {"EN2001a", "EN2001d", "EN2001e"}
    assert {"EN2002c", "EN2003a", "EN2009b", "EN2009c", "IN1001"} <= {name for name, n in headsets.items() if n == 3}
    meeting = read(next(source for source in ami if source.id == "ES2004a"))
    assert meeting.people["FEE013"] == {"person": "FEE013", "role": "project manager"}


def test_icsi_has_75_meetings_of_which_29_are_bmr(icsi):
    assert len(icsi) == 75 and sum(source.id.startswith("Bmr") for source in icsi) == 29
    assert Counter(source.split for source in icsi) == {"train": 70, "dev": 2, "test": 3}


def test_icsi_words_are_timed_and_clitics_stay_with_their_host(icsi):
    meeting = read(next(source for source in icsi if source.id == "Bmr013"))
    words = meeting.reference.words
    assert all(0 <= word.start <= word.end for word in words)
    texts = Counter(word.text.lower() for word in words)
    assert texts["we're"] > 5 and not texts["'re"]
    assert meeting.people["me013"]["seniority"] == "Professor"


def small_ami(folder, words):
    """One speaker, whose one segment from 1 s to 9 s holds `words`."""
    root = folder / "ami_public_manual_1.6.2"
    numbered = "".join(word.replace(" ", f' nite:id="w{index}" ', 1) for index, word in enumerate(words))
    files = {
        "corpusResources/meetings.xml": '<r><meeting observation="ES2004a">'
        '<speaker nxt_agent="A" global_name="ann" channel="0"/></meeting></r>',
        "words/ES2004a.A.words.xml": f"<nite:root {NITE}>{numbered}</nite:root>",
        "segments/ES2004a.A.segments.xml": f'<nite:root {NITE}><segment transcriber_start="1" transcriber_end="9">'
        f'<nite:child href="x#id(w0)..id(w{len(words) - 1})"/></segment></nite:root>',
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def only_source(data, microphone=None):
    [source] = corpora.sources(corpora.load("ami"), data, microphone)
    return source


def test_untimed_words_lie_between_their_neighbours_and_sounds_are_left_out(tmp_path):
    words = [
        '<w starttime="1" endtime="2">So</w>',
        '<w punc="true" starttime="2" endtime="2">,</w>',
        '<vocalsound starttime="2" endtime="3"/>',
        "<w >very</w>",
        '<w starttime="4" endtime="4">good</w>',
        "<w >then</w>",
    ]
    found = read(only_source(small_ami(tmp_path, words))).reference.words
    assert [(w.text, w.start, w.end) for w in found] == [("So,", 1, 2), ("very", 2, 4), ("good", 4, 4), ("then", 4, 9)]


@pytest.mark.parametrize("suffix", [".wav", ".flac"])
@pytest.mark.parametrize("below", ["", "ami_public_manual_1.6.2"])
def test_audio_is_found_from_the_data_folder_or_the_corpus_s_own(tmp_path, below, suffix):
    small_ami(tmp_path, ['<w starttime="1" endtime="2">So</w>'])
    (sound := tmp_path / f"amicorpus/ES2004a/audio/ES2004a.Mix-Headset{suffix}").parent.mkdir(parents=True)
    sound.touch()
    assert read(only_source(tmp_path / below, "headset-mix")).audio == (sound,)
    assert read(only_source(tmp_path / below, "distant")).audio == ()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'<!DOCTYPE r [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><r>&b;</r>', "entities"),
        ('<!DOCTYPE r [<!ENTITY a "aa">]><r>&a;</r>'.encode("utf-16"), "entities"),
        (b"<r><w>cut sh", "not valid XML"),
        (b"<r/>", "points to"),
    ],
)
def test_bad_xml_is_refused_by_name(tmp_path, content, cause):
    root = small_ami(tmp_path, ['<w starttime="1" endtime="2">So</w>'])
    (root / "words/ES2004a.A.words.xml").write_bytes(content)
    with pytest.raises(InputError, match=cause) as raised:
        read(only_source(root))
    assert "ES2004a.A.words.xml" in str(raised.value)


def test_a_folder_without_the_corpus_and_an_unknown_microphone(tmp_path):
    with pytest.raises(InputError, match=r"no ami_public_manual_1\.6\.2/corpusResources/meetings\.xml"):
        only_source(tmp_path)
    with pytest.raises(InputError, match="did you mean headset-mix"):
        only_source(small_ami(tmp_path, ["<w >So</w>"]), "headsetmix")

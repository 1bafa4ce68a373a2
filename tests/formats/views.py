def turns(transcript):
    return [(said.speaker, said.text) for said in transcript.utterances]


def spans(transcript):
    return [(said.start, said.end) for said in transcript.utterances]

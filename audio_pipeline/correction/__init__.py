"""Second-pass speaker labels from a BERT-LSTM or a language model."""

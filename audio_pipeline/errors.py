"""The errors that reach users. Each message names the cause and, where there is one, the fix."""


class PipelineError(Exception):
    """Base of every error that this package raises on purpose."""


class InputError(PipelineError, ValueError):
    """A file, option or setting cannot be used as given."""


class ModelError(PipelineError):
    """A model cannot be found, fetched or loaded."""

"""The two kinds of failure that users see."""


class InputError(ValueError):
    """Bad input or usage. The message names the file, the cause and the remedy."""


class ClusterError(RuntimeError):
    """The workers could not start or could not finish the job."""

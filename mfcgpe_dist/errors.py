"""The two kinds of failure that users see, and their special cases."""


class InputError(ValueError):
    """Bad input or usage. The message names the file, the cause and the remedy."""


class ClusterError(RuntimeError):
    """The workers could not start or could not finish the job."""


class RayLostError(ClusterError):
    """Ray's head died, or the raylet that this process depends on."""


class UnsafeRayError(ClusterError):
    """The installed Ray cannot be kept to this machine, so no private one is started."""

class KnowableError(Exception):
    """The job cannot be done. The message names the cause; the command prints it and exits 2."""

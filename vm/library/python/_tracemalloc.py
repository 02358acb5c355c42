"""Taipan's heap does not record where objects are made, so tracing is always off."""


def start(nframe=1, /):
    """Raise NotImplementedError."""
    raise NotImplementedError("Taipan cannot trace memory allocations")


def stop():
    """Do nothing, since tracing is off."""


def is_tracing():
    """Return False."""
    return False


def get_traceback_limit():
    """Return the most frames that a trace would hold."""
    return 1


def get_traced_memory():
    """Return the current and the peak size of traced blocks, of which there are none."""
    return 0, 0


def get_tracemalloc_memory():
    """Return the size of the traces, of which there are none."""
    return 0


def _get_traces():
    return []


def _get_object_traceback(obj, /):
    return None


clear_traces = reset_peak = stop

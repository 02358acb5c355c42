"""The settings of the build that `sysconfig` cannot read from a file."""


def config_vars():
    """Return the settings by name."""
    return {"Py_GIL_DISABLED": 0, "Py_DEBUG": 0}

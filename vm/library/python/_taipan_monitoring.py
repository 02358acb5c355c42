"""`sys.monitoring`: the names of events and the registry of tools, which `bdb` needs to load.

No event can be switched on. Use `sys.settrace` and `sys.setprofile`.
"""

import sys as _sys

__name__ = "sys.monitoring"

DEBUGGER_ID, COVERAGE_ID, PROFILER_ID, OPTIMIZER_ID = 0, 1, 2, 5
DISABLE, MISSING = object(), object()

_EVENTS = """
    PY_START PY_RESUME PY_RETURN PY_YIELD CALL LINE INSTRUCTION JUMP BRANCH_LEFT BRANCH_RIGHT
    STOP_ITERATION RAISE EXCEPTION_HANDLED PY_UNWIND PY_THROW RERAISE C_RETURN C_RAISE BRANCH
"""
events = type(_sys.implementation)({name: 1 << bit for bit, name in enumerate(_EVENTS.split())})
events.NO_EVENTS = 0

_tools = {}


def get_tool(tool_id, /):
    if tool_id not in range(6):
        raise ValueError(f"invalid tool {tool_id} (must be between 0 and 5)")
    return _tools.get(tool_id)


def use_tool_id(tool_id, name, /):
    if get_tool(tool_id) is not None:
        raise ValueError(f"tool {tool_id} is already in use")
    if not isinstance(name, str):
        raise ValueError("tool name must be a str")
    _tools[tool_id] = name


def free_tool_id(tool_id, /):
    if get_tool(tool_id) is not None:
        del _tools[tool_id]


def _unsupported(*args):
    raise NotImplementedError("sys.monitoring has no events in Taipan; use sys.settrace")


register_callback = set_events = set_local_events = _unsupported

"""Pickles a rule as its source, its VM's limits and grants, and the globals that it can reach."""

import pickle
from collections.abc import Callable
from typing import Any

from ._errors import Error
from ._native import Rule, Vm

# Goes up with any change to what `reduce_rule` or `snapshot.py` writes, bytecode included.
FORMAT = 3


def reduce_rule(rule: Rule) -> tuple[Callable[..., Rule], tuple[Any, ...]]:
    vm, saved = rule.vm, None
    if vm.isolated:
        raise pickle.PicklingError(f"cannot pickle {rule!r}: its copy would not be isolated")
    if not vm._is_blank:
        try:
            saved = vm._save(rule.reads)
        except Error as error:
            raise pickle.PicklingError(f"cannot pickle {rule!r}: {error.message}") from error
    options = {name: getattr(vm, name) for name in ("max_output", "count_tool_time", "default")}
    options |= vm.limits
    return load_rule, (FORMAT, rule.source, options, vm.folders, vm.native_code, saved)


def load_rule(version: int, *contents: Any) -> Rule:
    if version == 1:
        # It had no grant of native code. Format 2 lacks only some of the options.
        contents = (*contents[:3], False, *contents[3:])
    elif not 1 < version <= FORMAT:
        raise pickle.UnpicklingError(
            f"the rule was pickled in format {version}, and this taipan reads only up to {FORMAT}"
        )
    source, options, folders, native_code, saved = contents
    vm = Vm(**options, folders=folders, native_code=native_code)
    if saved is not None:
        vm._restore(saved)
    return vm.compile(source)

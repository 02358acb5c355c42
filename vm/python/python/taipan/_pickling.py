"""Pickles a rule as its source, its VM's limits and grants, and the globals that it can reach."""

import pickle
from collections.abc import Callable
from typing import Any

from ._errors import Error
from ._native import Rule, Vm

# Goes up with any change to what `reduce_rule` or `snapshot.py` writes, bytecode included.
FORMAT = 2


def reduce_rule(rule: Rule) -> tuple[Callable[..., Rule], tuple[Any, ...]]:
    vm, saved = rule.vm, None
    if not vm._is_blank:
        try:
            saved = vm._save(rule.reads)
        except Error as error:
            raise pickle.PicklingError(f"cannot pickle {rule!r}: {error.message}") from error
    return load_rule, (FORMAT, rule.source, vm.limits, vm.folders, vm.native_code, saved)


def load_rule(version: int, *contents: Any) -> Rule:
    if version == 1:
        # It had no grant of native code.
        contents = (*contents[:3], False, *contents[3:])
    elif version != FORMAT:
        raise pickle.UnpicklingError(
            f"the rule was pickled in format {version}, and this version of taipan reads {FORMAT}"
        )
    source, limits, folders, native_code, saved = contents
    vm = Vm(**limits, folders=folders, native_code=native_code)
    if saved is not None:
        vm._restore(saved)
    return vm.compile(source)

"""Run one module of CPython's tests, in the interpreter that `conformance.py` is measuring.

Tests of CPython's internals are left out, for CPython too: those that it marks as such, and those
that call its C test helpers.
"""

import importlib
import sys
import unittest
from types import ModuleType
from typing import Any, NoReturn, cast

C_API_HELPERS = ["_testcapi", "_testinternalcapi", "_testlimitedcapi"]
HELPERS = [*C_API_HELPERS, "_testbuffer", "_testclinic", "_ctypes_test"]
# Whole packages of tests import these, though few of their tests use them.
EXTENSIONS = ["_testmultiphase", "_testsinglephase"]


def forbid_helpers() -> None:
    loaded: dict[str, Any] = sys.modules
    for name in HELPERS:
        loaded[name] = None


def make_stand_in(helper: str) -> ModuleType:
    """A helper that can be imported, whose constants are zero and whose functions skip the test."""

    def skip(*_positional: object, **_named: object) -> NoReturn:
        raise unittest.SkipTest(f"needs {helper}")

    def look_up(name: str) -> object:
        if name.startswith("__") or name == "get_c_recursion_remaining":
            raise AttributeError(name)
        return 0 if name.isupper() else skip

    module = ModuleType(helper)
    vars(module)["__getattr__"] = look_up
    return module


def load(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except (ImportError, unittest.SkipTest):
        for helper in C_API_HELPERS:
            sys.modules[helper] = make_stand_in(helper)
        module = importlib.import_module(name)
        forbid_helpers()
        return module


def is_for_other_implementations(**guards: bool) -> bool:
    """Answers `check_impl_detail` as for an implementation that no guard names."""
    return bool(guards) and not any(guards.values())


def leave_out_subinterpreters() -> None:
    vars(importlib.import_module("concurrent.futures"))["InterpreterPoolExecutor"] = None


def main() -> None:
    sys.path[0], module, results_path = sys.argv[1:]
    sys.argv[1:] = []
    forbid_helpers()
    sys.modules.update({name: make_stand_in(name) for name in EXTENSIONS})
    if module.startswith("concurrent_futures"):
        leave_out_subinterpreters()
    vars(importlib.import_module("test.support")).update(
        check_impl_detail=is_for_other_implementations,
        has_no_debug_ranges=lambda: False,
        use_resources={},
        verbose=0,
    )
    # Each line is written at once, so a crash loses no earlier pass.
    with open(results_path, "w", buffering=1, encoding="utf-8") as results:

        class Result(unittest.TextTestResult):
            def addSuccess(self, test: unittest.TestCase) -> None:
                super().addSuccess(test)
                if "InterpreterPool" not in test.id():
                    results.write(f"{test.id()}\n")

        tests = unittest.defaultTestLoader.loadTestsFromModule(load(f"test.test_{module}"))
        unittest.TextTestRunner(resultclass=cast(Any, Result)).run(tests)


if __name__ == "__main__":
    main()
elif __name__ == "__mp_main__":
    # A worker of a process pool imports the tests too.
    leave_out_subinterpreters()

"""Running source, rules and host functions."""

import dataclasses
import doctest
import gc
import io
import weakref
from collections import ChainMap
from collections.abc import Callable

import pytest

import taipan

PRICING = "price * qty * (0.9 if qty > 10 else 1)"


def test_the_documented_examples() -> None:
    pages = ["package", "rules", "agents", "isolation"]
    guides = [doctest.testfile(f"../../../docs/{page}.md") for page in pages]
    for failed, attempted in [*guides, doctest.testmod(taipan)]:
        assert attempted and not failed


def test_globals_last_between_calls() -> None:
    vm = taipan.Vm()
    vm["base"] = 40
    vm.exec("def f(n, times=1): return base + n * times")
    assert (vm.eval("f(3)"), vm.call("f", 1, times=2), vm["base"]) == (43, 42, 40)
    del vm["base"]
    assert "base" not in vm
    with pytest.raises(KeyError):
        vm["base"]


def test_a_rule_takes_keywords_mappings_and_dataclasses() -> None:
    line = dataclasses.make_dataclass("Line", ["price", "qty", "unused"])(2.5, 20, object())
    rule = taipan.Vm().compile(PRICING)
    assert rule(price=2.5, qty=20, unused=object()) == rule(line) == 45.0
    assert rule.map([{"price": 1, "qty": 2}, ChainMap({"price": 3}, {"qty": 1}), line]) == [
        2,
        3,
        45,
    ]
    with pytest.raises(TypeError, match="keywords, or else one record"):
        rule(2.5, 20)  # type: ignore[call-overload]


def test_a_record_comes_before_globals_and_builtins() -> None:
    vm = taipan.Vm()
    rule = vm.compile("type == kind and len(self)")
    assert (rule.names, rule.reads) == (("type", "kind", "self"), ("type", "kind", "len", "self"))
    vm["kind"], vm["type"] = "a", "b"
    assert rule.names == ("self",)
    assert rule.map([{"type": "a", "self": "xy"}, {}, {"type": 1, "kind": 1, "self": ""}]) == [
        2,
        False,
        0,
    ]


@pytest.mark.parametrize("count", [0, 1, 255, 256, 257, 1000])
def test_map_gives_what_eval_gives(count: int) -> None:
    records = [{"price": n / 7, "qty": n % 20} for n in range(count)]
    expected = [eval(PRICING, {}, record) for record in records]
    assert taipan.Vm().compile(PRICING).map(iter(records)) == expected
    assert taipan.Vm().compile("7").map(records) == [7] * count


def test_map_names_the_first_record_that_fails() -> None:
    rule = taipan.Vm().compile("1 / x")
    with pytest.raises(taipan.Error, match="ZeroDivisionError") as caught:
        rule.map([{"x": 1}] * 300 + [{"x": 0}, {"x": object()}])
    assert caught.value.__notes__ == ["in record 300"]
    with pytest.raises(TypeError, match="a mapping or a dataclass, not int") as refused:
        rule.map([{"x": 1}, 2])  # type: ignore[list-item]
    assert refused.value.__notes__ == ["in record 1"]


def test_a_script_error_has_its_type_message_and_traceback() -> None:
    with pytest.raises(taipan.Error) as caught:
        taipan.Vm().exec("def f():\n    raise TimeoutError('mine')\nf()", "job.py")
    error = caught.value
    assert (error.type_name, error.message, str(error)) == (
        "TimeoutError",
        "mine",
        "TimeoutError: mine",
    )
    assert 'File "job.py", line 2, in f' in error.traceback
    assert not isinstance(error, TimeoutError)
    with pytest.raises(taipan.Error, match="SyntaxError"):
        taipan.Vm().compile("1 +")


def test_host_functions_take_any_arguments_and_call_back() -> None:
    vm = taipan.Vm()
    vm["echo"] = echo = lambda *args, **kwargs: (args, kwargs)
    vm["again"] = lambda n: vm.eval(f"down({n})")
    vm["size"] = len
    vm.exec("def down(n): return n and 1 + again(n - 1)")
    assert vm.eval("echo(1, [2], x=None, y=3)") == ((1, [2]), {"x": None, "y": 3})
    assert vm.eval("down(5), sorted(['bb', 'a'], key=size)") == (5, ["a", "bb"])
    assert vm["echo"] is echo


def test_a_host_exception_reaches_the_script_and_then_the_caller() -> None:
    class MissingError(KeyError):
        pass

    def lookup(key: str) -> None:
        raise MissingError(key)

    vm = taipan.Vm()
    vm["lookup"] = lookup
    vm.exec("try: lookup('k')\nexcept KeyError as error: seen = error.args")
    assert vm["seen"] == ("k",)
    with pytest.raises(taipan.Error, match="KeyError: 'k'") as caught:
        vm.eval("lookup('k')")
    assert isinstance(caught.value.__cause__, MissingError)


def test_a_host_function_can_exit() -> None:
    def leave() -> None:
        raise SystemExit(3)

    vm = taipan.Vm()
    vm["leave"] = leave
    with pytest.raises(SystemExit):
        vm.exec("try: leave()\nexcept BaseException: pass")
    assert vm.eval("1") == 1


def test_output_goes_to_the_given_stream_or_the_hosts(capsys: pytest.CaptureFixture[str]) -> None:
    stream = io.StringIO()
    taipan.Vm(stdout=stream).exec("import sys; print('é', 1); print('oops', file=sys.stderr)")
    taipan.Vm().exec("print('plain')")
    assert (stream.getvalue(), *capsys.readouterr()) == ("é 1\n", "plain\n", "oops\n")


def test_a_vm_is_dropped_quietly_while_its_error_unwinds(
    capsys: pytest.CaptureFixture[str],
) -> None:
    with pytest.raises(taipan.Error, match="ZeroDivisionError"):
        taipan.Vm().exec("print('before'); 1 / 0")
    with io.StringIO() as stream:
        vm = taipan.Vm(stdout=stream)
        vm.exec("print('kept')")
    del vm
    assert capsys.readouterr() == ("before\n", "")


def test_host_functions_are_freed_even_in_cycles() -> None:
    def closure_over(held: object) -> Callable[[], int]:
        return lambda: id(held)

    vm = taipan.Vm()
    vm["f"] = closure_over(None)
    replaced = weakref.ref(vm["f"])
    vm["f"] = closure_over(vm.compile("f()"))
    assert replaced() is None
    dropped = weakref.ref(vm)
    del vm
    gc.collect()
    assert dropped() is None

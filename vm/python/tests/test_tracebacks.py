"""What an error's traceback shows."""

import pickle

import pytest

import taipan

HEAD = 'Traceback (most recent call last):\n  File "job.py", '
# As CPython 3.14 prints them.
EXPECTED = {
    "def f(d):\n    return 1 + d['a']['b']\nf({'a': {}})": HEAD
    + """line 3, in <module>
    f({'a': {}})
    ~^^^^^^^^^^^
  File "job.py", line 2, in f
    return 1 + d['a']['b']
               ~~~~~~^^^^^
KeyError: 'b'
""",
    "total = 1\n-totl": HEAD
    + """line 2, in <module>
    -totl
     ^^^^
NameError: name 'totl' is not defined. Did you mean: 'total'?
""",
    "whille True: pass": """  File "job.py", line 1
    whille True: pass
    ^^^^^^
SyntaxError: invalid syntax. Did you mean 'while'?
""",
    "e = OSError('a')\ne.add_note('n')\nraise ExceptionGroup('g', [e])": """\
  + Exception Group Traceback (most recent call last):
  |   File "job.py", line 3, in <module>
  |     raise ExceptionGroup('g', [e])
  | ExceptionGroup: g (1 sub-exception)
  +-+---------------- 1 ----------------
    | OSError: a
    | n
    +------------------------------------
""",
}
ENDINGS = {
    "[].apend": "Did you mean: 'append'?",
    "from math import flor": "Did you mean: 'floor'?",
    "csv.reader": "Did you forget to import 'csv'?",
    "class A:\n  x = 1\n  def f(self): x\nA().f()": "Did you mean: 'self.x'?",
    "def f(count): cont\nf(1)": "Did you mean: 'count'?",
    "def f(): f()\nf()": "more times]\nRecursionError: maximum recursion depth exceeded",
}


def failure(vm, source):
    with pytest.raises(taipan.Error) as caught:
        vm.run(source, filename="job.py")
    return caught.value


@pytest.mark.parametrize("source", EXPECTED)
def test_a_traceback_is_cpythons(new_vm, source):
    error = failure(new_vm(max_fuel=10_000), source)
    assert pickle.loads(pickle.dumps(error)).traceback == error.traceback == EXPECTED[source]


@pytest.mark.parametrize("source", ENDINGS)
def test_a_traceback_suggests_and_abridges(source):
    assert failure(taipan.Vm(), source).traceback.endswith(ENDINGS[source] + "\n")


def test_lines_come_from_the_call_that_defined_the_function():
    vm = taipan.Vm()
    vm.run("def f(): raise KeyError  # first", filename="job.py")
    traceback = failure(vm, "import json; json.loads('1', parse_int=lambda _: f())").traceback
    assert "# first" in traceback and "self.scan_once(s, idx)" in traceback


def test_a_huge_error_is_cut_short(new_vm):
    source = """text = 'x' * 5_000_000
kind, error = type(text, (Exception,), {}), None
for _ in range(500):
    earlier, error = error, ExceptionGroup('g', [kind(text)] * 50)
    error.__cause__, error.__notes__ = earlier, [text] * 100
raise kind(text) from error"""
    error = failure(new_vm(max_memory=64 << 20), source)
    assert len(error.message) < 17_000 and error.message.endswith("more bytes]")
    assert (
        len(error.traceback) <= 64 << 10
        and "\n    raise kind(text) from error\n" in error.traceback
    )

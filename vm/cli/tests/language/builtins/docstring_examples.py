# The examples in the docstrings of builtins are right.
import builtins
import doctest

runner, tried = doctest.DocTestRunner(), []
for test in doctest.DocTestFinder().find(builtins):
    if test.examples and not runner.run(test).failed:
        tried.append(test.name.removeprefix("builtins."))
print(tried, runner.failures)
print(all(getattr(int, name).__doc__ for name in ("__add__", "__rsub__", "__neg__", "__hash__")))

# What `inspect` shows of natives that take their arguments apart themselves.
import inspect
import operator

print(inspect.signature(map), inspect.signature(operator.call))

import _warnings
import traceback
import warnings

print(warnings.warn is _warnings.warn, warnings.filters[-1])


def old_api():
    warnings.warn("old", DeprecationWarning, stacklevel=2)


for action in "default", "always", "module", "once", "ignore":
    with warnings.catch_warnings(record=True, action=action) as caught:
        for _ in range(2):
            old_api()
        old_api()
    print(action, [warning.lineno for warning in caught])

with warnings.catch_warnings(action="error"):
    try:
        old_api()
    except DeprecationWarning as error:
        print([frame.name for frame in traceback.extract_tb(error.__traceback__)])

with warnings.catch_warnings(record=True, action="always") as caught:
    warnings.filterwarnings("ignore", "quiet", module="place")
    for text in "quiet please", "loud":
        warnings.warn_explicit(text, UserWarning, "place.py", 7)
    warnings.warn(FutureWarning("instance"), UserWarning, source=print)
    warnings.warn("far", stacklevel=99)
print([(it.category.__name__, str(it.message), it.lineno, it.source) for it in caught])

try:
    warnings.warn("x", 3)
except TypeError as error:
    print(error)

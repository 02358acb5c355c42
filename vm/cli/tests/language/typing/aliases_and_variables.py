import pickle
import typing


def function[T: int = bool, U: (str, bytes) = str, *Ts = *tuple[int], **P = ...]():
    pass


T, U, Ts, P = function.__type_params__
print(T, T.__bound__, T.__default__, U.__constraints__, Ts.__default__, P.args, P.kwargs, *Ts)
print(dict[T, list[U]].__parameters__, dict[T, list[U]][int], tuple[T, *Ts][int, str, bytes], tuple[()])
print(int | None, (list[T] | None)[str], int | str == str | int, isinstance(None, int | None), int | int)
print(T | "Forward", typing.Union[int, typing.Union[str, int]], typing.TypeVar("V", covariant=True))
print(pickle.loads(pickle.dumps(dict[str, int | None])), list[int]([1]), list[int].append)

type Tree[T] = T | list[Tree[T]]
print(Tree, Tree.__value__, Tree[int], Tree.__module__)


class Box[T]:
    pass


print(Box.__orig_bases__, Box[int]().__orig_class__)

for action in (
    lambda: list[int][int],
    lambda: list[T][int, str],
    lambda: isinstance([], list[int]),
    lambda: int | "str",
    lambda: typing.TypeVar("V", int),
    lambda: typing.Union[()],
):
    try:
        action()
    except TypeError as error:
        print(error)

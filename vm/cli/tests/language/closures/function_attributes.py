# Each attribute that a `def` sets, made afresh every time that it runs.
def make(n):
    def function[T](a: int, b: T = [n], *, c=n + 1, d: str) -> "result":
        "The doc."
        return a, b, c, d, n

    return function


first, second = make(1), make(2)
for function in first, second:
    print(function.__defaults__, function.__kwdefaults__, function.__annotations__)
    print(function.__name__, function.__qualname__, function.__doc__, function.__module__)
    print(function.__type_params__, function(0, d="d"))
print(first.__code__ is second.__code__, first.__defaults__[0] is second.__defaults__[0])

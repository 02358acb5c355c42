import io
import marshal

loop = [2**70, -1.5, 2j, "é\ud800", b"x", {1: (None, ...)}, frozenset({3}), slice(1, 2)]
loop.append(loop)
print(ascii(marshal.loads(marshal.dumps(loop))))
print(eval(marshal.loads(marshal.dumps(compile("[n * 2 for n in (1, 2)]", "f", "eval")))))

stream = io.BytesIO(marshal.dumps("first") + marshal.dumps("second"))
print(marshal.load(stream), marshal.load(stream))
for bad in (lambda: marshal.load(stream), lambda: marshal.dumps(object())):
    try:
        bad()
    except (EOFError, ValueError) as error:
        print(repr(error))

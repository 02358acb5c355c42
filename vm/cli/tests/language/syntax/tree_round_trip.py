import ast
import copy

SOURCE = """
@decorate
async def f[T: int](a, /, *b: T, c=u"x") -> None:
    with g() as (h, i):
        match h:
            case {"k": [1, *rest]} | C(x=rest) if not rest: return f"{a!r:>{c}} {b=}"
    if a: pass
    elif b: del a[1:], c.d
"""
tree = ast.parse(SOURCE)
print(ast.dump(tree, include_attributes=True))
print(ast.unparse(copy.deepcopy(tree)))
print(compile(tree, "f", "exec") == compile(SOURCE, "f", "exec"))
print(ast.parse("x + 1", mode="eval"), ast.BinOp.__doc__, ast.Name._field_types)


class Double(ast.NodeTransformer):
    def visit_Constant(self, node):
        return ast.Constant(node.value * 2)


doubled = ast.fix_missing_locations(Double().visit(ast.parse("1 + 2", mode="eval")))
print(eval(compile(doubled, "f", "eval")), ast.literal_eval("{'a': [-1, 2j]}"))

for body in (ast.Name("x", ast.Store()), ast.BoolOp(ast.Or(), []), ast.Constant([]), ast.Pass()):
    try:
        compile(ast.fix_missing_locations(ast.Expression(body)), "f", "eval")
    except (TypeError, ValueError) as error:
        print(repr(error))

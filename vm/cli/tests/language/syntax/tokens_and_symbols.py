import io
import symtable
import tokenize

SOURCE = """def f(a):  # note
    def g(): return f'{a:>{b}} {{' + '''x
y'''
"""
for token in tokenize.generate_tokens(io.StringIO(SOURCE).readline):
    print(tokenize.tok_name[token.exact_type], repr(token.string), token.start, token.end)


def show(table):
    names = [(it.get_name(), it.is_local(), it.is_free()) for it in table.get_symbols()]
    print(table.get_name(), table.get_type(), sorted(names))
    for child in table.get_children():
        show(child)


show(symtable.symtable(SOURCE, "f", "exec"))

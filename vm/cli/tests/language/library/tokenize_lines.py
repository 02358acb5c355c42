import io
import tokenize

SOURCES = [
    "if é:\n\tx = 0x_f + 1.e-3j  # note\n\n\ty = [1,\n 2] \\\n + 3\nz //= ...",
    "f'a{{b{c!r:>{w}}\\N{DASH}' rb'\\'' t\"\"\"one\n{x}\"\"\"\n'''two\nlines'''\n",
    "if x:\n    y\n  z\n",
    "x = (1,\n",
    "x = 'open\n",
    "1_\n",
]
for source in SOURCES:
    try:
        for token in tokenize.generate_tokens(io.StringIO(source).readline):
            print(tokenize.tok_name[token.exact_type], ascii(token.string), *token.start, *token.end)
    except (SyntaxError, tokenize.TokenError) as error:
        print(type(error).__name__, error.args[0])

# `tokenize` reads some things that the compiler refuses, and joins lines before it counts a margin.
import io
import tokenize

for source in ("2sin(x)", "1 <> 012", "if x:\n    \\\n  y\n    z\n", "pass\n  \\\n\nx\n", "1_", "0x"):
    try:
        tokens = tokenize.generate_tokens(io.StringIO(source).readline)
        print([(tokenize.tok_name[it.type], it.string, it.start) for it in tokens])
    except tokenize.TokenError as error:
        print(error.args[0])

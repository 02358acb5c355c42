"""Messages that depend on more than the type at fault."""

import struct
import types


class Plain:
    pass


class Opaque:
    __iter__ = None


for source in (
    "del Plain()[0]",
    "del Plain()['key']",
    "del object()[0]",
    "del 'text'[2**70]",
    "1 in Opaque()",
    "types.ModuleType('m').__dict__ = {}",
    "complex('1__0j')",
    "complex('1jj')",
    "struct.pack('<f', 10**40)",
    "struct.pack('<f', 1e40)",
    "str(b'', 'ascii', 'strict', errors='ignore')",
):
    try:
        exec(source)
    except Exception as error:
        print(type(error).__name__, error)

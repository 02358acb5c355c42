"""The classes of syntax tree nodes, made from the compiler's own description of them."""

from _taipan_syntax import add_methods as _add_methods
from _taipan_syntax import grammar as _grammar

PyCF_ONLY_AST = 0x400
PyCF_TYPE_COMMENTS = 0x1000
PyCF_ALLOW_TOP_LEVEL_AWAIT = 0x2000
PyCF_OPTIMIZED_AST = 0x8000 | PyCF_ONLY_AST

_POSITION = ("lineno", "col_offset", "end_lineno", "end_col_offset")
_SCALARS = {"identifier": str, "string": str, "int": int, "constant": object}


class AST:
    __module__ = "ast"
    _fields = __match_args__ = _attributes = ()


def _signature(name, fields):
    marks = [f"{kind}{'?' * optional}{'*' * many} {it}" for it, kind, many, optional in fields]
    return f"{name}({', '.join(marks)})" if fields else name


def _define(name, base, fields, doc, is_located=None):
    names = tuple(field[0] for field in fields)
    namespace = {"_fields": names, "__match_args__": names, "__module__": "ast", "__doc__": doc}
    namespace |= {it: None for it, _, many, optional in fields if optional and not many}
    if is_located is not None:
        namespace["_attributes"] = _POSITION if is_located else ()
    if is_located and name not in ("pattern", "type_param"):
        namespace |= {"end_lineno": None, "end_col_offset": None}
    _classes[name] = type(name, (base,), namespace)
    return _classes[name]


def _field_type(kind, many, optional):
    item = _SCALARS.get(kind) or _classes[kind]
    return list[item] if many else item | None if optional else item


def _define_all(families):
    for family, is_located, forms in families:
        signatures = [_signature(*form) for form in forms]
        if forms[0][0] == family:
            _define(family, AST, forms[0][1], signatures[0], is_located)
            continue
        is_marker = not any(fields for _, fields in forms)
        separator = " | " if is_marker else f"\n{' ' * len(family)} | "
        base = _define(family, AST, (), f"{family} = {separator.join(signatures)}", is_located)
        for (name, fields), signature in zip(forms, signatures, strict=True):
            cls = _define(name, base, fields, signature)
            if is_marker:
                _shared[name] = cls()
    for _, _, forms in families:
        for name, fields in forms:
            types = {field: _field_type(*shape) for field, *shape in fields}
            _classes[name]._field_types = _classes[name].__annotations__ = types


_classes = {}
# The one instance that parsed trees have of each operator and context.
_shared = {}
_add_methods(AST)
_define_all(_grammar())
globals().update(_classes)

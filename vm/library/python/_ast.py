"""The classes of syntax tree nodes, made from the compiler's own description of them."""

from _taipan_syntax import grammar as _grammar

PyCF_ONLY_AST = 0x400
PyCF_TYPE_COMMENTS = 0x1000
PyCF_ALLOW_TOP_LEVEL_AWAIT = 0x2000
PyCF_OPTIMIZED_AST = 0x8000 | PyCF_ONLY_AST

_POSITION = ("lineno", "col_offset", "end_lineno", "end_col_offset")
_SCALARS = {"identifier": str, "string": str, "int": int, "constant": object}
_GenericAlias = type(list[int])
_Union = type(int | None)


def _deprecated(message):
    import warnings

    warnings.warn(message, DeprecationWarning, stacklevel=3)


def _describe(value, depth):
    if isinstance(value, AST):
        if depth == 0:
            return f"{type(value).__name__}(...)"
        fields = (f"{name}={_describe(getattr(value, name), depth - 1)}" for name in value._fields)
        return f"{type(value).__name__}({', '.join(fields)})"
    if not isinstance(value, list | tuple) or not value:
        return repr(value)
    ends = [_describe(item, depth) for item in (value if len(value) < 3 else (value[0], value[-1]))]
    shown = (", ..., " if len(value) > 2 else ", ").join(ends)
    return f"[{shown}]" if isinstance(value, list) else f"({shown})"


class AST:
    __module__ = "ast"
    _fields = __match_args__ = _attributes = ()

    def __init__(self, /, *args, **kwargs):
        cls = type(self)
        fields = cls._fields
        if len(args) > len(fields):
            limit = f"{'at most ' if fields else ''}{len(fields)} positional argument"
            raise TypeError(f"{cls.__name__} constructor takes {limit}{'s' * (len(fields) != 1)}")
        for name, value in zip(fields, args, strict=False):
            setattr(self, name, value)
        for name, value in kwargs.items():
            if name in fields[: len(args)]:
                raise TypeError(f"{cls.__name__} got multiple values for argument {name!r}")
            if name not in fields and name not in cls._attributes:
                _deprecated(
                    f"{cls.__name__}.__init__ got an unexpected keyword argument {name!r}. "
                    "Support for arbitrary keyword arguments is deprecated and will be removed "
                    "in Python 3.15."
                )
            setattr(self, name, value)
        types = getattr(cls, "_field_types", None)
        for name in fields[len(args) :] if types is not None else ():
            if name in kwargs or isinstance(types.get(name), _Union):
                continue
            if name not in types:
                _deprecated(
                    f"Field {name!r} is missing from {cls.__name__}._field_types. "
                    "This will become an error in Python 3.15."
                )
            elif isinstance(types[name], _GenericAlias):
                setattr(self, name, [])
            elif types[name] is _classes["expr_context"]:
                setattr(self, name, _shared["Load"])
            else:
                _deprecated(
                    f"{cls.__name__}.__init__ missing 1 required positional argument: {name!r}. "
                    "This will become an error in Python 3.15."
                )

    def __repr__(self):
        return _describe(self, 3)

    def __reduce__(self):
        # The state fills the fields in, so that a cycle through one of them can be copied.
        given = next((i for i, name in enumerate(self._fields) if name not in vars(self)), None)
        return type(self), (None,) * len(self._fields[:given]), vars(self)

    def __replace__(self, /, **changes):
        cls = type(self)
        names = (*cls._fields, *cls._attributes)
        for name in changes:
            if name not in names:
                raise TypeError(
                    f"{cls.__name__}.__replace__ got an unexpected keyword argument {name!r}."
                )
        values = {name: vars(self)[name] for name in names if name in vars(self)} | changes
        types = getattr(cls, "_field_types", {})
        required = (name for name in cls._fields if not isinstance(types.get(name), _Union))
        if missing := sorted(repr(name) for name in required if name not in values):
            count = f"{len(missing)} keyword argument{'s' * (len(missing) > 1)}"
            raise TypeError(f"{cls.__name__}.__replace__ missing {count}: {', '.join(missing)}.")
        return cls(**values)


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
_define_all(_grammar())
globals().update(_classes)

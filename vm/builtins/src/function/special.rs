//! What each special method is called for, which serves as its docstring.

#[rustfmt::skip]
const OPERATORS: &[(&str, &str)] = &[
    ("add", "+"), ("sub", "-"), ("mul", "*"), ("matmul", "@"), ("truediv", "/"), ("floordiv", "//"),
    ("mod", "%"), ("pow", "**"), ("lshift", "<<"), ("rshift", ">>"), ("and", "&"), ("or", "|"),
    ("xor", "^"), ("eq", "=="), ("ne", "!="), ("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">="),
];

/// The code that calls the method with this name.
pub(super) fn usage(name: &str) -> Option<String> {
    let stem = name.strip_prefix("__")?.strip_suffix("__")?;
    let sign = |stem: &str| OPERATORS.iter().find(|(name, _)| *name == stem).map(|(_, sign)| sign);
    let form = match stem {
        "abs" | "aiter" | "anext" | "bool" | "float" | "hash" | "int" | "iter" | "len" | "next"
        | "repr" | "str" => return Some(format!("{stem}(self)")),
        "await" => "await self",
        "call" => "self(*args, **kwargs)",
        "contains" => "key in self",
        "delattr" => "delattr(self, name)",
        "delitem" => "del self[key]",
        "divmod" => "divmod(self, value)",
        "getattribute" => "getattr(self, name)",
        "getitem" => "self[key]",
        "index" => "operator.index(self)",
        "invert" => "~self",
        "neg" => "-self",
        "pos" => "+self",
        "rdivmod" => "divmod(value, self)",
        "setattr" => "setattr(self, name, value)",
        "setitem" => "self[key] = value",
        _ => {
            return (sign(stem).map(|sign| format!("self {sign} value")))
                .or_else(|| Some(format!("value {} self", sign(stem.strip_prefix('r')?)?)))
                .or_else(|| Some(format!("self {}= value", sign(stem.strip_prefix('i')?)?)));
        }
    };
    Some(form.to_owned())
}

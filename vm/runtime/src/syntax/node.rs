//! The methods of `ast.AST`, which go by the `_fields` and `_field_types` of a node's class.

use taipan_builtins::{GENERIC_ALIAS, UNION};
use taipan_object::prelude::*;

/// So many levels of a tree are spelled out in its repr.
const SHOWN_DEPTH: usize = 3;

pub(super) fn add_methods(vm: &Vm, base: &Class) -> PyResult<()> {
    methods::MEMBERS.iter().filter_map(|it| it.function()).try_for_each(|method| {
        vm.set_attr(&base.to_value(), method.name, &vm.new_native_method(base, method))
    })
}

/// The names in an attribute of the node's class.
fn names_in(vm: &Vm, node: &Value, attribute: &str) -> PyResult<Ref<Tuple>> {
    vm.to_tuple(&vm.get_attr(vm.class_of(node).as_value(), attribute)?)
}

fn field_types(vm: &Vm, node: &Value) -> PyResult<Option<Value>> {
    vm.find_attr(vm.class_of(node).as_value(), "_field_types")
}

fn as_name<'a>(vm: &Vm, name: &'a Value) -> PyResult<&'a Str> {
    name.as_str().ok_or_else(|| {
        vm.type_error(format!("attribute name must be string, not '{}'", vm.type_name(name)))
    })
}

fn position_of(vm: &Vm, names: &Tuple, name: &Str) -> PyResult<Option<usize>> {
    vm.position_in(names, &name.to_value(), 0..names.len())
}

fn is_given(keywords: Keywords<'_>, name: &Str) -> bool {
    keywords.iter().any(|(given, _)| given.equals(name))
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

fn deprecated(vm: &Vm, message: &str) -> PyResult<()> {
    (vm.hooks().runtime.warn)(vm, vm.class(Builtin::DeprecationWarning), message, 1)
}

/// Gives a field that the constructor was not given its default, if its type has one.
fn fill_in(vm: &Vm, node: &Value, name: &Str, kind: Option<Value>) -> PyResult<()> {
    let complaint = match kind {
        Some(kind) if vm.is_a(&kind, &UNION) => return Ok(()),
        Some(kind) if vm.is_a(&kind, &GENERIC_ALIAS) => {
            return vm.set_attr(node, name, vm.new_list(Vec::new()).as_value());
        }
        Some(kind) if kind.is(&vm.import_from("_ast", "expr_context")?) => {
            let shared = vm.import_from("_ast", "_shared")?;
            return vm.set_attr(node, name, &vm.get_item(&shared, vm.intern("Load").as_value())?);
        }
        Some(_) => format!(
            "{}.__init__ missing 1 required positional argument: {}",
            vm.class_of(node).name(),
            vm.repr(&name.to_value())?
        ),
        None => format!(
            "Field {} is missing from {}._field_types",
            vm.repr(&name.to_value())?,
            vm.class_of(node).name()
        ),
    };
    deprecated(vm, &format!("{complaint}. This will become an error in Python 3.15."))
}

fn describe_node(vm: &Vm, out: &mut TextBuf, node: &Value, depth: usize) -> PyResult<()> {
    out.push_text(&vm.class_of(node).name());
    let Some(depth) = depth.checked_sub(1) else {
        out.push_str("(...)");
        return Ok(());
    };
    out.push_str("(");
    for (position, name) in names_in(vm, node, "_fields")?.iter().enumerate() {
        let name = as_name(vm, name)?;
        out.push_str(if position > 0 { ", " } else { "" });
        out.push_text(name);
        out.push_str("=");
        describe_field(vm, out, &vm.get_attr(node, name)?, depth)?;
    }
    out.push_str(")");
    Ok(())
}

/// Of a list or a tuple, only the ends are shown.
fn describe_field(vm: &Vm, out: &mut TextBuf, value: &Value, depth: usize) -> PyResult<()> {
    vm.descend()?;
    if vm.is_instance(value, &vm.import_from("_ast", "AST")?)? {
        return describe_node(vm, out, value, depth);
    }
    let (items, [open, close]) = match (value.downcast::<List>(), value.downcast::<Tuple>()) {
        (Some(list), _) if !list.is_empty() => (list.to_vec(), ["[", "]"]),
        (_, Some(tuple)) if !tuple.is_empty() => (tuple.to_vec(), ["(", ")"]),
        _ => return vm.write_repr(out, value),
    };
    out.push_str(open);
    describe_field(vm, out, &items[0], depth)?;
    if let [_, skipped @ .., last] = &items[..] {
        out.push_str(if skipped.is_empty() { ", " } else { ", ..., " });
        describe_field(vm, out, last, depth)?;
    }
    out.push_str(close);
    Ok(())
}

fn attributes_of(vm: &Vm, node: &Value) -> Ref<Dict> {
    vm.instance_dict(node).unwrap_or_else(|| vm.new_dict())
}

#[natives("AST")]
mod methods {
    #[method(parameters = "/, *args, **kwargs")]
    fn __init__(vm: &Vm, node: &Value, args: Args<'_>) -> PyResult<()> {
        let (fields, class_name) = (names_in(vm, node, "_fields")?, || vm.class_of(node).name());
        let (given, keywords) = (args.positional(), args.keywords());
        let Some(later_fields) = fields.get(given.len()..) else {
            let (bound, most) = (if fields.is_empty() { "" } else { "at most " }, fields.len());
            return Err(vm.type_error(format!(
                "{} constructor takes {bound}{most} positional argument{}",
                class_name(),
                plural(most)
            )));
        };
        for (name, value) in fields.iter().zip(given) {
            vm.set_attr(node, as_name(vm, name)?, value)?;
        }
        for (name, value) in keywords.iter() {
            match position_of(vm, &fields, name)? {
                Some(position) if position < given.len() => {
                    let (class, name) = (class_name(), vm.repr(&name.to_value())?);
                    let message = format!("{class} got multiple values for argument {name}");
                    return Err(vm.type_error(message));
                }
                None if position_of(vm, &*names_in(vm, node, "_attributes")?, name)?.is_none() => {
                    let (class, name) = (class_name(), vm.repr(&name.to_value())?);
                    let message = format!(
                        "{class}.__init__ got an unexpected keyword argument {name}. Support for \
                         arbitrary keyword arguments is deprecated and will be removed in Python 3.15."
                    );
                    deprecated(vm, &message)?;
                }
                _ => {}
            }
            vm.set_attr(node, name, value)?;
        }
        let is_missing = |name: &&Value| name.as_str().is_none_or(|it| !is_given(keywords, it));
        for name in later_fields.iter().filter(is_missing) {
            let Some(types) = field_types(vm, node)? else { break };
            fill_in(vm, node, as_name(vm, name)?, vm.find_item(&types, name)?)?;
        }
        Ok(())
    }

    #[method]
    fn __repr__(vm: &Vm, node: &Value) -> PyResult<TextBuf> {
        let mut out = TextBuf::new();
        describe_node(vm, &mut out, node, SHOWN_DEPTH).map(|()| out)
    }

    #[method]
    fn __reduce__(vm: &Vm, node: &Value) -> PyResult {
        // The state fills the fields in, so that a cycle through one of them can be copied.
        let (fields, state) = (names_in(vm, node, "_fields")?, attributes_of(vm, node));
        let is_set = |name: &&Value| name.as_str().is_some_and(|it| state.get_name(it).is_some());
        let placeholders = vec![Value::NONE; fields.iter().take_while(is_set).count()];
        vm.value((vm.class_of(node), vm.new_tuple_from(placeholders), state))
    }

    /// Return a copy of the node, with some fields or attributes changed.
    #[method(parameters = "/, **fields")]
    fn __replace__(vm: &Vm, node: &Value, changes: Keywords<'_>) -> PyResult {
        let (class, fields) = (vm.class_of(node), names_in(vm, node, "_fields")?);
        let names = vm.concat_tuples(&fields, &names_in(vm, node, "_attributes")?);
        let (values, state) = (vm.new_dict(), attributes_of(vm, node));
        for name in names.iter() {
            state.get(vm, name)?.map_or(Ok(()), |value| values.set(vm, name, value))?;
        }
        for (name, value) in changes.iter() {
            if position_of(vm, &names, name)?.is_none() {
                let (class, name) = (class.name(), vm.repr(&name.to_value())?);
                let message =
                    format!("{class}.__replace__ got an unexpected keyword argument {name}.");
                return Err(vm.type_error(message));
            }
            values.set(vm, &name.to_value(), value.clone())?;
        }
        let (types, mut missing) = (field_types(vm, node)?, Vec::new());
        for name in fields.iter() {
            let kind = types.as_ref().map(|types| vm.find_item(types, name)).transpose()?.flatten();
            if !values.contains(vm, name)? && !kind.is_some_and(|kind| vm.is_a(&kind, &UNION)) {
                missing.push(vm.repr(name)?.to_string());
            }
        }
        missing.sort();
        match missing.len() {
            0 => vm.call_with_dict(class.as_value(), &[], Some(&values)),
            count => Err(vm.type_error(format!(
                "{}.__replace__ missing {count} keyword argument{}: {}.",
                class.name(),
                plural(count),
                missing.join(", ")
            ))),
        }
    }
}

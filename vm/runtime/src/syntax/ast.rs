//! Converts between the compiler's tree and instances of the classes in `_ast`.

use std::collections::HashMap;

use taipan_bytecode::{Constant, Location};
use taipan_compiler::ast::reflect::{Family, FieldType, Form, Item, Node, Reflect};
use taipan_compiler::ast::{FAMILIES, Literal, Mod, validate};
use taipan_compiler::{Bump, Mode, Options};
use taipan_object::prelude::*;

use super::reporting;

const POSITION: [&str; 4] = ["lineno", "col_offset", "end_lineno", "end_col_offset"];

/// A family, with the Python objects of its forms.
struct Classes {
    family: &'static Family,
    forms: Vec<FormClass>,
}

struct FormClass {
    class: Ref<Class>,
    field_names: Vec<Ref<Str>>,
    /// The one instance of an operator or a context.
    shared: Option<Value>,
}

struct Grammar {
    families: HashMap<&'static str, Classes>,
    position: [Ref<Str>; 4],
}

pub fn field_name(raw: &str) -> &str {
    raw.trim_start_matches("r#")
}

fn grammar(vm: &Vm) -> PyResult<&Grammar> {
    let kept = vm.state::<std::cell::OnceCell<Grammar>>();
    if let Some(grammar) = kept.get() {
        return Ok(grammar);
    }
    let module = vm.import("_ast")?;
    let shared = vm.get_attr(&module, "_shared")?;
    let describe = |form: &Form| {
        Ok(FormClass {
            class: vm
                .get_attr(&module, form.name)?
                .into_ref()
                .map_err(|_| vm.system_error("_ast lacks a class"))?,
            field_names: form.fields.iter().map(|(name, _)| vm.intern(field_name(name))).collect(),
            shared: vm.find_item(&shared, vm.intern(form.name).as_value())?,
        })
    };
    let classes = |family: &'static Family| {
        Ok((
            family.name,
            Classes { family, forms: family.forms.iter().map(describe).collect::<PyResult<_>>()? },
        ))
    };
    let families = FAMILIES.iter().map(classes).collect::<PyResult<_>>()?;
    Ok(kept.get_or_init(|| Grammar { families, position: POSITION.map(|name| vm.intern(name)) }))
}

/// What `compile()` is asked for.
#[derive(Clone, Copy, PartialEq)]
pub enum Product {
    Code,
    Tree,
    OptimizedTree,
}

pub fn parse(vm: &Vm, source: &str, options: &Options<'_>, product: Product) -> PyResult {
    super::announce(vm, source, options)?;
    let arena = Bump::new();
    let module = reporting(vm, options.filename, |warnings| {
        taipan_compiler::parse(&arena, source, options, warnings)
    })?;
    produce(vm, &arena, module, options, product)
}

fn produce<'a>(
    vm: &Vm,
    arena: &'a Bump,
    module: &'a Mod<'a>,
    options: &Options<'_>,
    product: Product,
) -> PyResult {
    if product == Product::Code {
        let unit = reporting(vm, options.filename, |warnings| {
            taipan_compiler::compile_tree(arena, module, options, warnings)
        })?;
        return vm.load_code(unit).map(Value::from);
    }
    let tree = reporting(vm, options.filename, |_| {
        taipan_compiler::reflect_tree(arena, module, options, product == Product::OptimizedTree)
    })?;
    export(vm, grammar(vm)?, &tree, Mod::TYPE.name)
}

fn export(vm: &Vm, grammar: &Grammar, item: &Item<'_>, type_name: &str) -> PyResult {
    vm.descend()?;
    let node = match item {
        Item::Absent => return Ok(Value::NONE),
        Item::Literal(literal) => {
            let value = vm.load_constant(literal.to_constant())?;
            // A name can become one of these when it is normalized.
            let is_constant =
                |name: &&Str| ["True", "False", "None"].iter().any(|it| name.text() == *it);
            if let Some(name) =
                value.as_str().filter(|_| type_name == "identifier").filter(is_constant)
            {
                return Err(
                    vm.value_error(format!("identifier field can't represent '{name}' constant"))
                );
            }
            return Ok(value);
        }
        Item::List(items) => {
            return vm.value(
                items
                    .iter()
                    .map(|it| export(vm, grammar, it, type_name))
                    .collect::<PyResult<Vec<_>>>(),
            );
        }
        Item::Node(node) => node,
    };
    let Classes { family, forms } = &grammar.families[type_name];
    let FormClass { class, field_names, shared } = &forms[node.form];
    if let Some(shared) = shared {
        return Ok(shared.clone());
    }
    let object = vm.instantiate(class)?;
    for ((name, (_, field_type)), item) in
        field_names.iter().zip(family.forms[node.form].fields).zip(&node.fields)
    {
        vm.set_attr(&object, name, &export(vm, grammar, item, field_type.name)?)?;
    }
    let Location { line, end_line, column, end_column } = node.span;
    for (name, number) in grammar
        .position
        .iter()
        .zip([line, column, end_line, end_column])
        .filter(|_| family.is_located)
    {
        vm.set_attr(&object, name, &Value::small_int(number))?;
    }
    Ok(object)
}

/// Checks a tree of Python objects, and compiles or copies it.
pub fn compile(vm: &Vm, tree: &Value, options: &Options<'_>, product: Product) -> PyResult {
    if !vm.is_instance(tree, &vm.import_from("_ast", "AST")?)? {
        return Err(vm.type_error("compile() arg 1 must be a string, bytes or AST object"));
    }
    vm.audit("compile", || (tree.clone(), Value::NONE))?;
    let expected = match options.mode {
        Mode::Exec => "Module",
        Mode::Eval => "Expression",
        Mode::Single => "Interactive",
        Mode::FunctionType => "FunctionType",
    };
    if !vm.is_instance(tree, &vm.import_from("_ast", expected)?)? {
        return Err(
            vm.type_error(format!("expected {expected} node, got {}", vm.class_of(tree).name()))
        );
    }
    let arena = Bump::new();
    let item = Importer { vm, arena: &arena, grammar: grammar(vm)? }.value(tree, Mod::TYPE.name)?;
    let module = <&Mod>::from_item(&item, &arena)
        .ok_or_else(|| vm.value_error("an identifier in the tree is not valid UTF-8"))?;
    validate(module).map_err(|invalid| {
        vm.raise(
            if invalid.is_of_type { Builtin::TypeError } else { Builtin::ValueError },
            invalid.message,
        )
    })?;
    produce(vm, &arena, module, options, product)
}

struct Importer<'a, 'vm> {
    vm: &'vm Vm,
    arena: &'a Bump,
    grammar: &'vm Grammar,
}

impl<'a> Importer<'a, '_> {
    fn value(&self, value: &Value, type_name: &str) -> PyResult<Item<'a>> {
        let vm = self.vm;
        vm.descend()?;
        Ok(Item::Literal(match (type_name, value.exact::<Str>()) {
            ("constant", _) => self.constant(value)?,
            ("int", _) => Literal::Int(self.int(value)?.into()),
            ("identifier" | "string", Some(text)) => Literal::text(self.arena, text.text()),
            ("identifier" | "string", None) => {
                return Err(vm.type_error(format!("AST {type_name} must be of type str")));
            }
            _ => return self.node(value, &self.grammar.families[type_name]).map(Item::Node),
        }))
    }

    fn int(&self, value: &Value) -> PyResult<i32> {
        match value.as_int() {
            Some(_) => self.vm.to_integer(value, "C int"),
            None => {
                Err(self.vm.value_error(format!("invalid integer value: {}", self.vm.repr(value)?)))
            }
        }
    }

    fn constant(&self, value: &Value) -> PyResult<Literal<'a>> {
        let vm = self.vm;
        vm.descend()?;
        let items = || {
            let literals = vm
                .to_vec(value)?
                .iter()
                .map(|item| self.constant(item))
                .collect::<PyResult<Vec<_>>>()?;
            Ok(&*self.arena.alloc_slice_copy(&literals))
        };
        let invalid = || {
            vm.type_error(format!("got an invalid type in Constant: {}", vm.class_of(value).name()))
        };
        match vm.class_of(value).definition().and_then(|definition| definition.builtin) {
            Some(Builtin::Tuple) => return items().map(Literal::Tuple),
            Some(Builtin::FrozenSet) => return items().map(Literal::FrozenSet),
            None | Some(Builtin::Slice | Builtin::Code) => return Err(invalid()),
            Some(_) => {}
        }
        Ok(match vm.suppress(Builtin::Exception, vm.to_constant(value))? {
            Some(Constant::None) => Literal::None,
            Some(Constant::Ellipsis) => Literal::Ellipsis,
            Some(Constant::Bool(truth)) => Literal::Bool(truth),
            Some(Constant::Int(number)) => Literal::big_int(self.arena, &number),
            Some(Constant::Float(number)) => Literal::Float(number),
            Some(Constant::Complex(real, imaginary)) => Literal::Complex(real, imaginary),
            Some(Constant::Str(text)) => Literal::text(self.arena, &text),
            Some(Constant::Bytes(bytes)) => Literal::Bytes(self.arena.alloc_slice_copy(&bytes)),
            _ => return Err(invalid()),
        })
    }

    fn node(&self, object: &Value, Classes { family, forms }: &Classes) -> PyResult<Node<'a>> {
        let vm = self.vm;
        let is_record = family.forms[0].name == family.name;
        let Some(form) =
            forms.iter().position(|form| is_record || vm.has_class(object, &form.class))
        else {
            return Err(vm.type_error(format!(
                "expected some sort of {}, but got {}",
                family.name,
                vm.repr(object)?
            )));
        };
        let span = if family.is_located { self.span(object, family.name)? } else { Location::NONE };
        let Form { name: class, fields } = family.forms[form];
        let described = forms[form].field_names.iter().zip(fields);
        let fields = described
            .map(|(name, &(_, field_type))| self.field(object, class, name, field_type))
            .collect::<PyResult<_>>()?;
        Ok(Node { form, fields, span })
    }

    fn missing(&self, field: &Str, class: &str) -> Raised {
        self.vm.type_error(format!("required field \"{field}\" missing from {class}"))
    }

    fn span(&self, object: &Value, class: &str) -> PyResult<Location> {
        let [line, column, end_line, end_column] = &self.grammar.position;
        let read = |name: &Str, default: Option<i32>| match self.vm.find_attr(object, name)? {
            Some(value) if !value.is_none() || default.is_none() => self.int(&value),
            _ => default.ok_or_else(|| self.missing(name, class)),
        };
        let (line, column) = (read(line, None)?, read(column, None)?);
        Ok(Location {
            line,
            column,
            end_line: read(end_line, Some(line))?,
            end_column: read(end_column, Some(column))?,
        })
    }

    fn field(
        &self,
        object: &Value,
        class: &str,
        name: &Str,
        field_type: FieldType,
    ) -> PyResult<Item<'a>> {
        let vm = self.vm;
        let one = |value: &Value| match (value.is_none(), field_type.name) {
            (true, _) if field_type.is_optional => Ok(Item::Absent),
            (false, type_name) | (true, type_name @ ("constant" | "int")) => {
                self.value(value, type_name)
            }
            (true, _) if !field_type.is_list => {
                Err(vm.value_error(format!("field '{name}' is required for {class}")))
            }
            (true, "stmt") => Err(vm.value_error("None disallowed in statement list")),
            (true, _) => Err(vm.value_error("None disallowed in expression list")),
        };
        match vm.find_attr(object, name)? {
            None if field_type.is_list => Ok(Item::List(Vec::new())),
            None if field_type.is_optional => Ok(Item::Absent),
            None => Err(self.missing(name, class)),
            Some(value) if !field_type.is_list => one(&value),
            Some(value) => match value.downcast::<List>() {
                Some(list) => {
                    list.to_vec().iter().map(one).collect::<PyResult<_>>().map(Item::List)
                }
                None => Err(vm.type_error(format!(
                    "{class} field \"{name}\" must be a list, not a {}",
                    vm.type_name(&value)
                ))),
            },
        }
    }
}

pub static GRAMMAR: ModuleDef =
    ModuleDef::new("_taipan_syntax", "Describes the compiler's tree to `_ast`.")
        .members(&[functions::MEMBERS]);

#[natives]
mod functions {
    /// Give the base of all nodes its methods.
    #[function]
    fn add_methods(vm: &Vm, base: &Class) -> PyResult<()> {
        crate::syntax::node::add_methods(vm, base)
    }

    /// Return each family of nodes: its name, whether it has a position, and its forms.
    #[function]
    fn grammar(vm: &Vm) -> PyResult<Vec<Value>> {
        let field = |&(name, it): &(&str, FieldType)| {
            vm.value((field_name(name), it.name, it.is_list, it.is_optional))
        };
        let form = |form: &Form| {
            vm.value((form.name, form.fields.iter().map(field).collect::<PyResult<Vec<_>>>()))
        };
        let family = |it: &Family| {
            vm.value((
                it.name,
                it.is_located,
                it.forms.iter().map(form).collect::<PyResult<Vec<_>>>(),
            ))
        };
        FAMILIES.iter().map(family).collect()
    }
}

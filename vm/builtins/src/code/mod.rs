//! Code objects.

mod construct;
mod tables;

use taipan_bytecode::local_kind::{CELL, FREE, LOCAL};
use taipan_object::prelude::*;

pub static CODE: ClassDef = ClassDef::builtin(Builtin::Code)
    .doc("Compiled code.")
    .with_weak_references()
    .members(&[methods::MEMBERS, construct::methods::MEMBERS, tables::methods::MEMBERS]);

/// The names of the variables of one [`taipan_bytecode::local_kind`].
fn variables(vm: &Vm, code: &Code, kind: u8) -> Ref<Tuple> {
    let all = code.local_names().iter().zip(&code.bytecode().local_kinds);
    let names = all.filter(|(_, kinds)| *kinds & kind != 0).map(|(name, _)| name.clone());
    vm.new_tuple_from(names.collect::<Vec<_>>())
}

/// Stricter than `==`: `0`, `0.0`, `-0.0` and `False` all differ.
fn same_constant(vm: &Vm, left: &Value, right: &Value) -> PyResult<bool> {
    vm.descend()?;
    let bits = |value: &Value| match value.payload::<Complex>() {
        Some(number) => Some((number.real.to_bits(), number.imaginary.to_bits())),
        None => value.as_float().map(|number| (number.to_bits(), 0)),
    };
    if !vm.class_of(left).is(&vm.class_of(right)) || bits(left) != bits(right) {
        return Ok(false);
    }
    match (left.exact::<Tuple>(), right.exact::<Tuple>()) {
        (Some(left), Some(right)) => same_constants(vm, left, right),
        _ => vm.same_or_equal(left, right),
    }
}

fn same_constants(vm: &Vm, left: &[Value], right: &[Value]) -> PyResult<bool> {
    let mut answers = left.iter().zip(right).map(|(left, right)| same_constant(vm, left, right));
    let first_difference = answers.find(|answer| !matches!(answer, Ok(true)));
    first_difference.unwrap_or(Ok(left.len() == right.len()))
}

/// The numbers that count for equality.
fn essence(code: &Code) -> [u32; 5] {
    let it = code.bytecode();
    [it.arg_count, it.positional_only_count, it.keyword_only_count, it.flags, it.first_line]
}

fn same_code(vm: &Vm, left: &Code, right: &Code) -> PyResult<bool> {
    let (ours, theirs) = (left.bytecode(), right.bytecode());
    Ok(left.name.text() == right.name.text()
        && essence(left) == essence(right)
        && ours.instructions == theirs.instructions
        && ours.line_table == theirs.line_table
        && ours.exception_table == theirs.exception_table
        && same_constants(vm, left.names(), right.names())?
        && same_constants(vm, left.local_names(), right.local_names())?
        && same_constants(vm, left.constants(), right.constants())?)
}

#[natives("code")]
mod methods {
    #[method]
    fn __repr__(code: &Code) -> String {
        let (name, address, file) = (&code.name, code.to_value().id(), code.filename());
        let line = Some(i64::from(code.outline.first_line)).filter(|line| *line != 0).unwrap_or(-1);
        format!("<code object {name} at {address:#x}, file \"{file}\", line {line}>")
    }

    #[method]
    fn __eq__(vm: &Vm, code: &Code, value: &Value) -> PyResult {
        let Some(other) = value.downcast::<Code>() else { return Ok(Value::NOT_IMPLEMENTED) };
        Ok((code.is(other) || same_code(vm, code, other)?).into())
    }

    #[method]
    fn __hash__(vm: &Vm, code: &Code) -> PyResult<i64> {
        let it = code.bytecode();
        let tables = [&it.instructions, &it.line_table, &it.exception_table];
        let numbers = essence(code).map(i64::from);
        let numbers = numbers.into_iter().chain(tables.map(|table| vm.hash_bytes(table)));
        let mut parts: Vec<Value> = numbers.map(|number| vm.new_int(number)).collect();
        parts.extend([code.constants(), code.names(), code.local_names()].map(|it| it.to_value()));
        parts.push(code.name.to_value());
        vm.hash_items(&parts)
    }

    /// Return the name of the local, cell or free variable with this number.
    #[method]
    fn _varname_from_oparg(vm: &Vm, code: &Code, #[named] oparg: i32) -> PyResult {
        let name = usize::try_from(oparg).ok().and_then(|index| code.local_names().get(index));
        name.cloned().ok_or_else(|| vm.index_error("tuple index out of range"))
    }

    #[getter]
    fn co_argcount(code: &Code) -> u32 {
        code.outline.arg_count
    }

    #[getter]
    fn co_posonlyargcount(code: &Code) -> u32 {
        code.outline.positional_only_count
    }

    #[getter]
    fn co_kwonlyargcount(code: &Code) -> u32 {
        code.outline.keyword_only_count
    }

    #[getter]
    fn co_stacksize(code: &Code) -> u32 {
        code.bytecode().stack_size
    }

    #[getter]
    fn co_flags(code: &Code) -> u32 {
        code.outline.flags
    }

    #[getter]
    fn co_nlocals(code: &Code) -> usize {
        code.bytecode().local_kinds.iter().filter(|kind| *kind & LOCAL != 0).count()
    }

    #[getter]
    fn co_consts(code: &Code) -> Ref<Tuple> {
        code.constants().clone()
    }

    #[getter]
    fn co_names(code: &Code) -> Ref<Tuple> {
        code.names().clone()
    }

    #[getter]
    fn co_filename(code: &Code) -> Ref<Str> {
        code.filename()
    }

    #[getter]
    fn co_name(code: &Code) -> Ref<Str> {
        code.name.clone()
    }

    #[getter]
    fn co_qualname(code: &Code) -> Ref<Str> {
        code.qualified_name.clone()
    }

    #[getter]
    fn co_firstlineno(code: &Code) -> u32 {
        code.outline.first_line
    }

    #[getter]
    fn co_linetable(code: &Code) -> &[u8] {
        &code.bytecode().line_table
    }

    #[getter]
    fn co_exceptiontable(code: &Code) -> &[u8] {
        &code.bytecode().exception_table
    }

    #[getter(alias = "_co_code_adaptive")]
    fn co_code(code: &Code) -> &[u8] {
        &code.bytecode().instructions
    }

    #[getter]
    fn co_varnames(vm: &Vm, code: &Code) -> Ref<Tuple> {
        variables(vm, code, LOCAL)
    }

    #[getter]
    fn co_cellvars(vm: &Vm, code: &Code) -> Ref<Tuple> {
        variables(vm, code, CELL)
    }

    #[getter]
    fn co_freevars(vm: &Vm, code: &Code) -> Ref<Tuple> {
        variables(vm, code, FREE)
    }
}

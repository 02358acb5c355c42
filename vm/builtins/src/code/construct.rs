//! Making code objects from Python: the constructor and `replace`.

use taipan_bytecode::flags::{OPTIMIZED, VAR_ARGS, VAR_KEYWORDS};
use taipan_bytecode::local_kind::{CELL, FREE, HIDDEN, LOCAL};
use taipan_bytecode::{Bytecode, Opcode};
use taipan_object::prelude::*;

use super::variables;

/// The three lists of variables that Python sees, where code has one.
struct Variables<'a> {
    locals: &'a Tuple,
    cells: &'a Tuple,
    free: &'a Tuple,
    local_count: i32,
}

fn checked_names(vm: &Vm, names: &Tuple) -> PyResult<Vec<Value>> {
    let intern = |name: &Value| match name.as_str() {
        Some(name) => Ok(vm.intern_str(name).into()),
        None => Err(vm.type_error(format!(
            "name tuples must contain only strings, not '{}'",
            vm.type_name(name)
        ))),
    };
    names.iter().map(intern).collect()
}

impl Variables<'_> {
    /// Fills in the kinds of the locals, checks the bytecode against them and returns their names.
    fn merge_into(&self, vm: &Vm, bytecode: &mut Bytecode) -> PyResult<Ref<Tuple>> {
        let mut names = checked_names(vm, self.locals)?;
        let mut kinds = vec![LOCAL; names.len()];
        for cell in checked_names(vm, self.cells)? {
            match names[..self.locals.len()].iter().position(|local| local.is(&cell)) {
                Some(index) => kinds[index] |= CELL,
                None => {
                    names.push(cell);
                    kinds.push(CELL);
                }
            }
        }
        names.extend(checked_names(vm, self.free)?);
        kinds.resize(names.len(), FREE);
        if bytecode.flags & OPTIMIZED == 0 {
            self.hide_comprehension_variables(vm, bytecode, &mut kinds)?;
        }
        if usize::try_from(self.local_count) != Ok(self.locals.len()) {
            return Err(vm.value_error("code: co_nlocals != len(co_varnames)"));
        }
        if !bytecode.instructions.len().is_multiple_of(2) {
            return Err(vm.value_error("code: co_code is malformed"));
        }
        if bytecode.positional_only_count > bytecode.arg_count {
            return Err(vm.value_error("code: co_posonlyargcount exceeds co_argcount"));
        }
        let variadic = (bytecode.flags & (VAR_ARGS | VAR_KEYWORDS)).count_ones();
        let counts = [bytecode.arg_count, bytecode.keyword_only_count, variadic];
        if counts.into_iter().map(|count| count as usize).sum::<usize>() > self.locals.len() {
            return Err(vm.value_error("code: co_varnames is too small"));
        }
        bytecode.local_kinds = kinds.into();
        Ok(vm.new_tuple_from(names))
    }

    fn hide_comprehension_variables(
        &self,
        vm: &Vm,
        bytecode: &Bytecode,
        kinds: &mut [u8],
    ) -> PyResult<()> {
        let instructions = bytecode.decode().map_while(Result::ok);
        for saved in instructions.filter(|it| it.opcode == Opcode::LoadFastAndClear) {
            let index = saved.arg;
            *kinds[..self.locals.len()].get_mut(index as usize).ok_or_else(|| {
                vm.value_error(format!("code: LOAD_FAST_AND_CLEAR oparg {index} out of range"))
            })? |= HIDDEN;
        }
        Ok(())
    }
}

fn audited_code(vm: &Vm, parts: CodeParts) -> PyResult<Ref<Code>> {
    vm.audit("code.__new__", || {
        let it = &parts.bytecode;
        let locals = it.local_kinds.iter().filter(|kind| **kind & LOCAL != 0).count() as u32;
        let numbers = [
            it.arg_count,
            it.positional_only_count,
            it.keyword_only_count,
            locals,
            it.stack_size,
            it.flags,
        ];
        let texts = [
            vm.new_bytes(&it.instructions).into(),
            parts.filename.to_value(),
            parts.name.to_value(),
        ];
        vm.new_tuple_from(Vec::from_iter(
            texts.into_iter().chain(numbers.map(|it| vm.new_int(it.into()))),
        ))
    })?;
    vm.new_code(parts)
}

fn count(vm: &Vm, name: &str, number: i32) -> PyResult<u32> {
    u32::try_from(number).map_err(|_| vm.value_error(format!("code: {name} must not be negative")))
}

#[natives("code")]
pub(super) mod methods {
    #[new(parameters = "argcount, posonlyargcount, kwonlyargcount, nlocals, stacksize, flags, \
                        codestring, constants, names, varnames, filename, name, qualname, \
                        firstlineno, linetable, exceptiontable, freevars=(), cellvars=(), /")]
    fn new(
        vm: &Vm,
        _: &Class,
        argcount: i32,
        posonlyargcount: i32,
        kwonlyargcount: i32,
        nlocals: i32,
        stacksize: i32,
        flags: i32,
        codestring: &Bytes,
        constants: Ref<Tuple>,
        names: &Tuple,
        varnames: &Tuple,
        filename: Ref<Str>,
        name: Ref<Str>,
        qualname: Ref<Str>,
        firstlineno: i32,
        linetable: &Bytes,
        exceptiontable: &Bytes,
        freevars: Option<&Tuple>,
        cellvars: Option<&Tuple>,
    ) -> PyResult<Ref<Code>> {
        let mut bytecode = Bytecode {
            arg_count: count(vm, "argcount", argcount)?,
            positional_only_count: count(vm, "posonlyargcount", posonlyargcount)?,
            keyword_only_count: count(vm, "kwonlyargcount", kwonlyargcount)?,
            stack_size: count(vm, "stacksize", stacksize)?,
            flags: count(vm, "flags", flags)?,
            first_line: count(vm, "firstlineno", firstlineno)?,
            instructions: codestring[..].into(),
            local_kinds: Box::default(),
            line_table: linetable[..].into(),
            exception_table: exceptiontable[..].into(),
        };
        count(vm, "nlocals", nlocals)?;
        let none = vm.empty_tuple();
        let (cells, free) = (cellvars.unwrap_or(&none), freevars.unwrap_or(&none));
        let variables = Variables { locals: varnames, cells, free, local_count: nlocals };
        let local_names = variables.merge_into(vm, &mut bytecode)?;
        let names = vm.new_tuple_from(checked_names(vm, names)?);
        let qualified_name = qualname;
        audited_code(
            vm,
            CodeParts { bytecode, constants, names, local_names, filename, name, qualified_name },
        )
    }

    /// Return a copy with new values for the named attributes.
    #[method(alias = "__replace__", parameters = "/, **changes")]
    fn replace(
        vm: &Vm,
        code: &Code,
        #[keyword] co_argcount: Option<i32>,
        co_posonlyargcount: Option<i32>,
        co_kwonlyargcount: Option<i32>,
        co_nlocals: Option<i32>,
        co_stacksize: Option<i32>,
        co_flags: Option<i32>,
        co_firstlineno: Option<i32>,
        co_code: Option<&Bytes>,
        co_consts: Option<Ref<Tuple>>,
        co_names: Option<&Tuple>,
        co_varnames: Option<Ref<Tuple>>,
        co_freevars: Option<Ref<Tuple>>,
        co_cellvars: Option<Ref<Tuple>>,
        co_filename: Option<Ref<Str>>,
        co_name: Option<Ref<Str>>,
        co_qualname: Option<Ref<Str>>,
        co_linetable: Option<&Bytes>,
        co_exceptiontable: Option<&Bytes>,
    ) -> PyResult<Ref<Code>> {
        let mut bytecode = code.bytecode().clone();
        let mut local_count = variables(vm, code, LOCAL).len() as u32;
        let numbers = [
            ("co_argcount", co_argcount, &mut bytecode.arg_count),
            ("co_posonlyargcount", co_posonlyargcount, &mut bytecode.positional_only_count),
            ("co_kwonlyargcount", co_kwonlyargcount, &mut bytecode.keyword_only_count),
            ("co_nlocals", co_nlocals, &mut local_count),
            ("co_stacksize", co_stacksize, &mut bytecode.stack_size),
            ("co_flags", co_flags, &mut bytecode.flags),
            ("co_firstlineno", co_firstlineno, &mut bytecode.first_line),
        ];
        for (name, given, field) in numbers {
            let negative = |_| vm.value_error(format!("{name} must be a positive integer"));
            *field = given.map_or(Ok(*field), u32::try_from).map_err(negative)?;
        }
        let tables = [
            (co_code, &mut bytecode.instructions),
            (co_linetable, &mut bytecode.line_table),
            (co_exceptiontable, &mut bytecode.exception_table),
        ];
        for (given, table) in tables {
            if let Some(given) = given {
                *table = given[..].into();
            }
        }
        let [locals, cells, free] =
            [(co_varnames, LOCAL), (co_cellvars, CELL), (co_freevars, FREE)]
                .map(|(given, kind)| given.unwrap_or_else(|| variables(vm, code, kind)));
        let local_count = local_count as i32;
        let variables = Variables { locals: &locals, cells: &cells, free: &free, local_count };
        audited_code(
            vm,
            CodeParts {
                local_names: variables.merge_into(vm, &mut bytecode)?,
                bytecode,
                constants: co_consts.unwrap_or_else(|| code.constants().clone()),
                names: vm.new_tuple_from(checked_names(vm, co_names.unwrap_or(code.names()))?),
                filename: co_filename.unwrap_or_else(|| code.filename()),
                name: co_name.unwrap_or_else(|| code.name.clone()),
                qualified_name: co_qualname.unwrap_or_else(|| code.qualified_name.clone()),
            },
        )
    }
}

//! The state of one code object while it is compiled.

use std::mem;

use taipan_bytecode::{
    Bytecode, CodeUnit, FunctionAttribute, LineTableWriter, Location, Locations, flags, local_kind,
};
use taipan_text::TextBuf;

use super::annotation::DeferredAnnotation;
use super::unwind::Cleanup;
use super::{Generator, start_of_line};
use crate::ast::{Arguments, Name};
use crate::flow::{self, Constants, Sequence, Slots};
use crate::symbols::{
    Binding, CLASS_CELLS, CONDITIONAL_ANNOTATIONS, ScopeId, ScopeKind, SymbolTable, usage,
};
use crate::{FUTURE_FLAGS, IndexMap, IndexSet};

#[derive(Default)]
pub(super) struct Unit<'a> {
    pub scope: ScopeId,
    pub name: Name<'a>,
    pub qualified_name: String,
    pub first_line: i32,
    pub code: Sequence,
    pub constants: Constants,
    pub names: IndexSet<Name<'a>>,
    pub locals: IndexSet<Name<'a>>,
    pub cells: IndexSet<Name<'a>>,
    pub free: IndexSet<Name<'a>>,
    /// The variables of comprehensions inlined into a module or class, and whether each is in use.
    pub hidden: IndexMap<Name<'a>, bool>,
    pub signature: Signature,
    pub has_docstring: bool,
    /// What leaving each enclosing statement takes, outermost first.
    pub cleanups: Vec<Cleanup<'a>>,
    pub in_comprehension: bool,
    pub in_conditional: bool,
    pub annotations: Vec<DeferredAnnotation<'a>>,
    pub conditional_annotations: usize,
    /// In a class, the attributes that its methods assign through `self`.
    pub static_attributes: Vec<Name<'a>>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Signature {
    pub positional_only: usize,
    /// Counts the positional-only parameters too.
    pub positional: usize,
    pub keyword_only: usize,
    pub has_varargs: bool,
    pub has_varkeywords: bool,
}

impl Signature {
    pub fn of(args: &Arguments<'_>) -> Self {
        Signature {
            positional_only: args.posonlyargs.len(),
            positional: args.posonlyargs.len() + args.args.len(),
            keyword_only: args.kwonlyargs.len(),
            has_varargs: args.vararg.is_some(),
            has_varkeywords: args.kwarg.is_some(),
        }
    }

    fn kinds(self) -> impl Iterator<Item = u8> {
        use local_kind::{KEYWORD, POSITIONAL, VARIADIC};
        let groups = [
            (POSITIONAL, self.positional_only),
            (POSITIONAL | KEYWORD, self.positional - self.positional_only),
            (KEYWORD, self.keyword_only),
            (POSITIONAL | VARIADIC, self.has_varargs.into()),
            (KEYWORD | VARIADIC, self.has_varkeywords.into()),
        ];
        groups.into_iter().flat_map(|(kind, count)| std::iter::repeat_n(kind, count))
    }
}

impl<'a> Unit<'a> {
    pub fn new(
        table: &SymbolTable<'a>,
        id: ScopeId,
        name: Name<'a>,
        qualified_name: String,
        first_line: i32,
    ) -> Self {
        let scope = &table.scopes[id];
        let sorted = |binding, usage| {
            let chosen =
                scope.symbols.iter().filter(|(_, it)| it.binding == binding || it.has(usage));
            let mut names: IndexSet<_> = chosen.map(|(&name, _)| name).collect();
            let comes_last =
                |name| scope.kind == ScopeKind::Annotations && name == CONDITIONAL_ANNOTATIONS;
            names.sort_unstable_by_key(|&name| (comes_last(name), name));
            names
        };
        let mut cells = sorted(Binding::Cell, usage::COMPREHENSION_CELL);
        cells.extend(
            CLASS_CELLS.iter().zip(scope.provides).filter_map(|(&name, has)| has.then_some(name)),
        );
        Unit {
            scope: id,
            name,
            qualified_name,
            first_line,
            locals: scope.parameters.iter().copied().collect(),
            cells,
            free: sorted(Binding::Free, usage::FREE_IN_METHODS),
            ..Unit::default()
        }
    }

    /// Lays out locals, then the cells that are not also locals, then free variables.
    fn layout(&self) -> (Vec<TextBuf>, Vec<u8>, Slots) {
        let mut names: Vec<_> = self.locals.iter().copied().collect();
        let is_hidden = |name| u8::from(self.hidden.contains_key(name));
        let mut kinds: Vec<_> = names
            .iter()
            .map(|name| local_kind::LOCAL | (local_kind::HIDDEN * is_hidden(name)))
            .collect();
        kinds.iter_mut().zip(self.signature.kinds()).for_each(|(kind, role)| *kind |= role);
        let mut of_cell = Vec::new();
        for (index, &name) in self.cells.iter().chain(&self.free).enumerate() {
            let is_cell = index < self.cells.len();
            let slot = self.locals.get_index_of(name).filter(|_| is_cell).unwrap_or_else(|| {
                names.push(name);
                kinds.push(0);
                names.len() - 1
            });
            kinds[slot] |= if is_cell { local_kind::CELL } else { local_kind::FREE };
            of_cell.push(slot as u32);
        }
        let parameters = self.signature.kinds().count();
        let slots = Slots { parameters, locals: self.locals.len(), of_cell, free: self.free.len() };
        (names.into_iter().map(TextBuf::from).collect(), kinds, slots)
    }
}

/// A finished unit, and what a function made from it must capture.
pub(super) struct Compiled<'a> {
    pub code: CodeUnit,
    free: IndexSet<Name<'a>>,
}

impl<'a> Generator<'a, '_> {
    /// Compiles a nested code object. `body` must end it with a return.
    pub(super) fn nested(
        &mut self,
        scope: ScopeId,
        name: Name<'a>,
        first_line: i32,
        body: impl FnOnce(&mut Self),
    ) -> Compiled<'a> {
        let unit = Unit::new(&self.table, scope, name, self.qualify(scope, name), first_line);
        self.enclosing.push(mem::replace(&mut self.unit, unit));
        emit!(self, start_of_line(first_line); Resume);
        body(self);
        let code = self.assemble();
        let outer = self.enclosing.pop().expect("pushed above");
        Compiled { code, free: mem::replace(&mut self.unit, outer).free }
    }

    fn qualify(&self, id: ScopeId, name: Name<'a>) -> String {
        let scopes = &self.table.scopes;
        let is_ordinary = |id: ScopeId| {
            matches!(scopes[id].kind, ScopeKind::Module | ScopeKind::Class | ScopeKind::Function)
        };
        let parent = match self.enclosing.last() {
            Some(grandparent) if !is_ordinary(self.unit.scope) => grandparent,
            _ => &self.unit,
        };
        let scope = &scopes[parent.scope];
        let binding = scope.symbol(scope.mangle(self.arena, name)).binding;
        if scope.kind == ScopeKind::Module || is_ordinary(id) && binding == Binding::DeclaredGlobal
        {
            name.to_owned()
        } else if scope.kind == ScopeKind::Function && scope.comprehension.is_none() {
            format!("{}.<locals>.{name}", parent.qualified_name)
        } else {
            format!("{}.{name}", parent.qualified_name)
        }
    }

    fn code_flags(&self) -> u32 {
        let (scope, signature) = (self.scope(), self.unit.signature);
        let is_function = scope.is_function_like();
        let is_generator = is_function && scope.is_generator;
        let bits = [
            (flags::OPTIMIZED | flags::NEW_LOCALS, is_function),
            (flags::NESTED, is_function && scope.is_nested),
            (flags::GENERATOR, is_generator && !scope.is_coroutine),
            (flags::ASYNC_GENERATOR, is_generator && scope.is_coroutine),
            (flags::COROUTINE, !is_generator && scope.is_coroutine),
            (flags::VAR_ARGS, signature.has_varargs),
            (flags::VAR_KEYWORDS, signature.has_varkeywords),
            (flags::HAS_DOCSTRING, self.unit.has_docstring),
            (flags::METHOD, scope.is_method),
            (self.future.flags & FUTURE_FLAGS, true),
        ];
        bits.into_iter().filter(|&(_, is_set)| is_set).map(|(bit, _)| bit).sum()
    }

    pub(super) fn assemble(&mut self) -> CodeUnit {
        if self.diagnostics.has_failed() {
            return CodeUnit::default();
        }
        let (local_names, local_kinds, slots) = self.unit.layout();
        let mut bytecode = Bytecode {
            arg_count: self.unit.signature.positional as u32,
            positional_only_count: self.unit.signature.positional_only as u32,
            keyword_only_count: self.unit.signature.keyword_only as u32,
            flags: self.code_flags(),
            first_line: self.unit.first_line as u32,
            local_kinds: local_kinds.into(),
            ..Bytecode::default()
        };
        let (code, constants) =
            (mem::take(&mut self.unit.code), mem::take(&mut self.unit.constants));
        let constants = flow::assemble(code, constants, &slots, &mut bytecode);
        if self.options.omits_columns {
            bytecode.line_table = without_columns(&bytecode);
        }
        CodeUnit {
            constants,
            bytecode,
            names: self.unit.names.iter().map(|&name| name.into()).collect(),
            local_names,
            filename: self.options.filename.to_owned(),
            name: self.unit.name.into(),
            qualified_name: self.unit.qualified_name.as_str().into(),
        }
    }

    /// Makes a function. The values of its `attributes` are on the stack, in that order.
    pub(super) fn make_function(
        &mut self,
        at: Location,
        compiled: Compiled<'a>,
        attributes: &[FunctionAttribute],
    ) {
        let Compiled { code, free } = compiled;
        for name in &free {
            let is_class_cell = self.scope().kind == ScopeKind::Class && CLASS_CELLS.contains(name);
            let is_own = is_class_cell || self.scope().symbol(name).binding == Binding::Cell;
            emit!(self, at; [LoadClosure](self.cell_index(name, is_own)));
        }
        if !free.is_empty() {
            emit!(self, at; BuildTuple(free.len()));
        }
        self.load_constant(at, taipan_bytecode::Constant::Code(Box::new(code)));
        emit!(self, at; MakeFunction);
        let closure = (!free.is_empty()).then_some(&FunctionAttribute::Closure);
        for &attribute in closure.into_iter().chain(attributes.iter().rev()) {
            emit!(self, at; SetFunctionAttribute(attribute));
        }
    }
}

fn without_columns(bytecode: &Bytecode) -> Box<[u8]> {
    let mut table = LineTableWriter::new(bytecode.first_line);
    for (units, location) in Locations::new(&bytecode.line_table, bytecode.first_line) {
        table.push(Location::whole_line(location.line), units.len() as u32);
    }
    table.finish()
}

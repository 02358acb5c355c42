//! Loads, stores and deletes variables.

use taipan_bytecode::{Constant, Location, Opcode};

use super::Generator;
use crate::ast::{Context, Name};
use crate::flow::{Instruction, Op};
use crate::symbols::{Binding, CLASS_DICT, ScopeKind};

impl<'a> Generator<'a, '_> {
    pub(super) fn mangle(&self, name: Name<'a>) -> Name<'a> {
        self.scope().mangle(self.arena, name)
    }

    /// The index in `co_names`.
    pub(super) fn name(&mut self, name: Name<'a>) -> usize {
        let mangled = self.mangle(name);
        self.unit.names.insert_full(mangled).0
    }

    pub(super) fn local_index(&mut self, name: Name<'a>) -> usize {
        self.unit.locals.insert_full(name).0
    }

    /// An index into the unit's own cells followed by its free variables.
    pub(super) fn cell_index(&mut self, name: &str, is_own: bool) -> usize {
        let own = self.unit.cells.get_index_of(name);
        let free = self.unit.free.get_index_of(name).map(|index| self.unit.cells.len() + index);
        let index = if is_own { own.or(free) } else { free.or(own) };
        index.unwrap_or_else(|| {
            let at = Location::whole_line(self.unit.first_line);
            self.diagnostics.error(
                at,
                format!("the compiler found no cell for '{name}' in {}", self.unit.name),
            );
            0
        })
    }

    pub(super) fn load(&mut self, at: Location, name: Name<'a>) {
        self.variable(at, name, Context::Load);
    }

    pub(super) fn store(&mut self, at: Location, name: Name<'a>) {
        self.variable(at, name, Context::Store);
    }

    pub(super) fn variable(&mut self, at: Location, name: Name<'a>, context: Context) {
        use Opcode::*;
        if name == "__debug__" {
            return self.load_constant(at, Constant::Bool(self.options.optimize == 0));
        }
        let name = self.mangle(name);
        let scope = self.scope();
        let (is_function, sees_class) = (scope.is_function_like(), scope.sees_class);
        let (is_load, is_class) = (context == Context::Load, scope.kind == ScopeKind::Class);
        let (opcodes, index) = match scope.symbol(name).binding {
            binding @ (Binding::Free | Binding::Cell) => {
                let index = self.cell_index(name, binding == Binding::Cell);
                if is_load && is_class && !self.unit.in_comprehension {
                    return emit!(self, at; LoadLocals, LoadFromDictOrDeref(index));
                } else if is_load && sees_class {
                    let namespace = self.cell_index(CLASS_DICT, false);
                    return emit!(self, at; LoadDeref(namespace), LoadFromDictOrDeref(index));
                }
                ([LoadDeref, StoreDeref, DeleteDeref], index)
            }
            Binding::Local if is_function || self.unit.hidden.get(name) == Some(&true) => {
                ([LoadFast, StoreFast, DeleteFast], self.local_index(name))
            }
            Binding::Global if is_load && sees_class => {
                let namespace = self.cell_index(CLASS_DICT, false);
                return emit!(self, at; LoadDeref(namespace), LoadFromDictOrGlobals(self.name(name)));
            }
            binding => {
                let is_global = binding == Binding::DeclaredGlobal
                    || binding == Binding::Global && is_function
                    || is_load && is_class && self.unit.in_comprehension;
                let opcodes = match is_global {
                    true => [LoadGlobal, StoreGlobal, DeleteGlobal],
                    false => [LoadName, StoreName, DeleteName],
                };
                (opcodes, self.name(name))
            }
        };
        let opcode = opcodes[context as usize];
        self.instruction(at, opcode, index << opcode.name_shift());
    }

    /// Emits an instruction whose opcode is chosen at run time.
    pub(super) fn instruction(&mut self, at: Location, opcode: Opcode, arg: usize) {
        self.unit
            .code
            .push(Instruction { arg: arg as u32, ..Instruction::new(Op::Real(opcode), at) });
    }
}

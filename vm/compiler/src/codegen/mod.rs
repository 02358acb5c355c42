//! Walks the tree and emits instructions with symbolic labels, one sequence for each code object.

/// Emits instructions at one location. A bare name is an [`Opcode`], `name(argument)` gives it an
/// argument, `name -> label` makes it a jump, and a name in brackets is a pseudo-instruction.
macro_rules! emit {
    (@op [$pseudo:ident]) => { $crate::flow::Op::$pseudo };
    (@op $opcode:ident) => { $crate::flow::Op::Real(taipan_bytecode::Opcode::$opcode) };
    ($this:expr, $at:expr; $($op:tt $(($arg:expr))? $(-> $label:expr)?),+ $(,)?) => {{
        let at = $at;
        $(
            let instruction = $crate::flow::Instruction {
                $(arg: $arg as u32,)?
                $(target: Some($label),)?
                ..$crate::flow::Instruction::new(emit!(@op $op), at)
            };
            $this.unit.code.push(instruction);
        )+
    }};
}

mod annotation;
mod assignment;
mod call;
mod class;
mod collection;
mod comprehension;
mod condition;
mod exception;
mod expression;
mod function;
mod import;
mod lint;
mod name;
mod pattern;
mod statement;
mod string;
mod unit;
mod unwind;

use bumpalo::Bump;
use taipan_bytecode::{CodeUnit, Constant, Location};
use taipan_text::Text;

use crate::ast::{self, Body, Mod};
use crate::diagnostic::Diagnostics;
use crate::flow::{Label, STACK_GUIDELINE};
use crate::future::Future;
use crate::symbols::{self, CONDITIONAL_ANNOTATIONS, Scope, SymbolTable};
use crate::{CompileError, Options};
pub(crate) use pattern::signed_literal;
use unit::Unit;

/// For instructions that take the location of the one before them.
const NOWHERE: Location = Location::NONE;

struct Generator<'a, 'c> {
    arena: &'a Bump,
    table: SymbolTable<'a>,
    future: Future,
    options: &'c Options<'c>,
    is_interactive: bool,
    inlined_reductions: u8,
    diagnostics: Diagnostics<'c>,
    unit: Unit<'a>,
    /// The units around the current one, outermost first.
    enclosing: Vec<Unit<'a>>,
}

pub(crate) fn generate<'a, 'c>(
    arena: &'a Bump,
    module: &'a Mod<'a>,
    table: SymbolTable<'a>,
    future: Future,
    options: &'c Options<'c>,
    diagnostics: Diagnostics<'c>,
) -> Result<CodeUnit, Box<CompileError>> {
    let unit = Unit::new(&table, symbols::MODULE, "<module>", "<module>".into(), 1);
    let is_interactive = matches!(module, Mod::Interactive { .. });
    let enclosing = Vec::new();
    let mut generator = Generator {
        arena,
        table,
        future,
        options,
        is_interactive,
        inlined_reductions: 0,
        diagnostics,
        unit,
        enclosing,
    };
    generator.module(module);
    let code = generator.assemble();
    generator.diagnostics.finish(code)
}

impl<'a> Generator<'a, '_> {
    fn module(&mut self, module: &'a Mod<'a>) {
        emit!(self, Location { line: 0, ..start_of_line(1) }; Resume);
        match *module {
            Mod::Module { body, .. } | Mod::Interactive { body } => {
                let at = body.first().map_or(start_of_line(1), |first| first.span);
                if self.scope().has_conditional_annotations() {
                    emit!(self, at; BuildSet(0), StoreName(self.name(CONDITIONAL_ANNOTATIONS)));
                }
                self.namespace_body(body, at);
                // `__annotate__` is compiled last, and defined first.
                let end = self.unit.code.len();
                self.define_annotate(at);
                self.unit.code.move_tail(end, 1);
            }
            Mod::Expression { body } => {
                self.expression(body);
                return emit!(self, NOWHERE; ReturnValue);
            }
            Mod::FunctionType { .. } => {
                self.diagnostics.error(NOWHERE, "a function type cannot be compiled");
            }
        }
        self.return_none();
    }

    /// The statements of a module or class.
    fn namespace_body(&mut self, mut body: Body<'a>, at: Location) {
        if self.future.annotations() && self.scope().annotations.is_some() {
            emit!(self, at; SetupAnnotations);
        }
        let is_prompt = self.is_interactive && self.enclosing.is_empty();
        if let Some(docstring) = ast::docstring(body).filter(|_| !is_prompt)
            && let Some(text) = self.kept_docstring(&mut body)
        {
            self.load_constant(docstring.span, text);
            self.store(NOWHERE, "__doc__");
        }
        self.statements(body);
    }

    /// Takes the docstring off a body that has one, and returns it unless it is optimized away.
    fn kept_docstring(&mut self, body: &mut Body<'a>) -> Option<Constant> {
        let docstring = ast::docstring(body)?;
        *body = &body[1..];
        if self.options.optimize < 2 {
            return Some(Constant::Str(string::dedent_docstring(docstring.as_text()?)));
        }
        if body.is_empty() {
            let Location { line, column, .. } = docstring.span;
            emit!(self, Location { line, end_line: line, column, end_column: column + 4 }; Nop);
        }
        None
    }

    fn scope(&self) -> &Scope<'a> {
        &self.table.scopes[self.unit.scope]
    }

    fn label(&mut self) -> Label {
        self.unit.code.new_label()
    }

    fn labels<const N: usize>(&mut self) -> [Label; N] {
        std::array::from_fn(|_| self.label())
    }

    fn place(&mut self, label: Label) {
        self.unit.code.place(label);
    }

    fn load_constant(&mut self, at: Location, constant: Constant) {
        emit!(self, at; LoadConst(self.unit.constants.add(constant)));
    }

    fn load_none(&mut self, at: Location) {
        self.load_constant(at, Constant::None);
    }

    fn load_text(&mut self, at: Location, text: &str) {
        self.load_constant(at, text_constant(text));
    }

    fn load_int(&mut self, at: Location, value: usize) {
        self.load_constant(at, Constant::Int(value.into()));
    }

    fn load_names<'n>(&mut self, at: Location, names: impl IntoIterator<Item = &'n str>) {
        self.load_constant(at, Constant::Tuple(names.into_iter().map(text_constant).collect()));
    }

    fn return_none(&mut self) {
        self.load_none(NOWHERE);
        emit!(self, NOWHERE; ReturnValue);
    }
}

fn text_constant(text: &str) -> Constant {
    Constant::Str(Text::new(text).to_owned())
}

const fn start_of_line(line: i32) -> Location {
    Location { line, end_line: line, column: 0, end_column: 0 }
}

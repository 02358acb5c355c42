//! An expression as a function of the names that it reads, which makes them fast locals.

mod parts;
mod roles;

use bumpalo::Bump;
use rustc_hash::{FxHashMap, FxHashSet};
use taipan_bytecode::{CodeUnit, Constant};

pub use self::parts::{Parts, Step};
pub use self::roles::Role;
use crate::ast::{
    Arg, Arguments, Child, Context, Expr, ExprKind, Literal, Mod, Name, Visitor, Walk,
};
use crate::symbols::{Binding, MODULE, SymbolTable, usage};
use crate::{CompileError, Mode, Options, Warning, compile_tree, parse};

/// A name that an expression may read from the namespace that it is evaluated in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    pub name: String,
    /// Whether the expression also assigns it, with `:=`.
    pub is_assigned: bool,
    /// How it is used, other than as a function or a class.
    pub roles: Vec<Role>,
    /// What the expression can see of its value.
    pub parts: Parts,
}

/// The rest of a [`Visitor`] for an expression, which holds no other kind of node.
macro_rules! only_expressions {
    ($lifetime:lifetime) => {
        fn statement(&mut self, _: &$lifetime crate::ast::Stmt<$lifetime>) {}
        fn handler(&mut self, _: &$lifetime crate::ast::Handler<$lifetime>) {}
        fn pattern(&mut self, _: &$lifetime crate::ast::Pattern<$lifetime>) {}
        fn type_param(&mut self, _: &$lifetime crate::ast::TypeParam<$lifetime>) {}
    };
}
use only_expressions;

/// The inputs in the order in which they are first written. Fails wherever `eval` would.
pub fn inputs(
    source: &str,
    options: &Options<'_>,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Input>, Box<CompileError>> {
    let (arena, options) = (Bump::new(), Options { mode: Mode::Eval, ..*options });
    let module = parse(&arena, source, &options, warnings)?;
    compile_tree(&arena, module, &options, warnings)?;
    let table = SymbolTable::build(&arena, module, &options, &mut Vec::new())?;
    let symbols = table.scopes.iter().flat_map(|scope| &scope.symbols);
    let globals: FxHashSet<Name<'_>> =
        symbols.filter(|(_, it)| it.binding == Binding::Global).map(|(name, _)| *name).collect();

    let mut mentions = Mentions::default();
    body_of(module).walk(&mut mentions);
    let mut read = Vec::from_iter(mentions.read);
    read.sort_by_key(|&(_, place)| place);
    let is_assigned = |name| {
        mentions.assigned.contains(name)
            && table.scopes[MODULE].symbol(name).has(usage::ASSIGNED | usage::GLOBAL)
    };
    let names = read.into_iter().map(|(name, _)| name);
    let names = Vec::from_iter(names.filter(|name| is_assigned(*name) || globals.contains(name)));
    let mut roles = roles::of_names(body_of(module));
    let inputs = names.iter().zip(parts::of_inputs(body_of(module), &names, &mentions.stores));
    let inputs = inputs.map(|(&name, parts)| Input {
        name: name.into(),
        is_assigned: is_assigned(name),
        roles: roles.remove(name).into_iter().flatten().collect(),
        parts,
    });
    Ok(inputs.collect())
}

/// The code of `lambda parameters: source`, for source that [`inputs`] has accepted. The names in
/// `unbound` are locals that never get a value, and so hide any global or builtin.
pub fn compile(
    source: &str,
    parameters: &[&str],
    unbound: &[&str],
    options: &Options<'_>,
) -> Result<CodeUnit, Box<CompileError>> {
    let (arena, options) = (Bump::new(), Options { mode: Mode::Eval, ..*options });
    let body = body_of(parse(&arena, source, &options, &mut Vec::new())?);
    let body = with_locals(&arena, body, unbound);
    let parameter = |name: &&str| Arg {
        arg: arena.alloc_str(name),
        annotation: None,
        type_comment: None,
        span: body.span,
    };
    let args = arena.alloc(Arguments {
        posonlyargs: &[],
        args: arena.alloc_slice_fill_iter(parameters.iter().map(parameter)),
        vararg: None,
        kwonlyargs: &[],
        kw_defaults: &[],
        kwarg: None,
        defaults: &[],
    });
    let lambda = arena.alloc(Expr { kind: ExprKind::Lambda { args, body }, span: body.span });
    let module = arena.alloc(Mod::Expression { body: lambda });
    let constants = compile_tree(&arena, module, &options, &mut Vec::new())?.constants;
    let code = constants.into_iter().find_map(|constant| match constant {
        Constant::Code(code) => Some(*code),
        _ => None,
    });
    Ok(code.expect("a lambda's code is a constant"))
}

/// `body if True else (name := None)`, for each name.
fn with_locals<'a>(arena: &'a Bump, body: Child<'a>, names: &[&str]) -> Child<'a> {
    let span = body.span;
    let node = |kind| -> Child<'a> { arena.alloc(Expr { kind, span }) };
    let constant = |value| node(ExprKind::Constant { value, kind: None });
    names.iter().fold(body, |body, name| {
        let target = node(ExprKind::Name { id: arena.alloc_str(name), ctx: Context::Store });
        let orelse = node(ExprKind::NamedExpr { target, value: constant(Literal::None) });
        node(ExprKind::IfExp { test: constant(Literal::Bool(true)), body, orelse })
    })
}

fn body_of<'a>(module: &Mod<'a>) -> Child<'a> {
    let Mod::Expression { body } = module else { unreachable!("it was parsed as an expression") };
    body
}

#[derive(Default)]
struct Mentions<'a> {
    /// With the line and column of the first reading.
    read: FxHashMap<Name<'a>, (i32, i32)>,
    assigned: FxHashSet<Name<'a>>,
    /// How often each name is the target of `:=` or of a `for`.
    stores: FxHashMap<Name<'a>, usize>,
}

impl<'a> Visitor<'a> for Mentions<'a> {
    fn expression(&mut self, node: &'a Expr<'a>) {
        match node.kind {
            // The compiler makes `__debug__` a constant.
            ExprKind::Name { id, ctx: Context::Load } if id != "__debug__" => {
                let place = (node.span.line, node.span.column);
                self.read.entry(id).and_modify(|first| *first = place.min(*first)).or_insert(place);
            }
            ExprKind::Name { id, ctx: Context::Store } => *self.stores.entry(id).or_default() += 1,
            ExprKind::NamedExpr { target, .. } => self.assigned.extend(target.as_name()),
            _ => {}
        }
        node.kind.walk(self);
    }

    only_expressions!('a);
}

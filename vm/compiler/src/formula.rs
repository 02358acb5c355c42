//! An expression as a function of the names that it reads, which makes them fast locals.

use bumpalo::Bump;
use rustc_hash::{FxHashMap, FxHashSet};
use taipan_bytecode::{CodeUnit, Constant};

use crate::ast::{
    Arg, Arguments, Child, Context, Expr, ExprKind, Handler, Mod, Name, Pattern, Stmt, TypeParam,
    Visitor, Walk,
};
use crate::symbols::{Binding, MODULE, SymbolTable, usage};
use crate::{CompileError, Mode, Options, Warning, compile_tree, parse};

/// A name that an expression may read from the namespace that it is evaluated in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    pub name: String,
    /// Whether the expression also assigns it, with `:=`.
    pub is_assigned: bool,
}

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
    let inputs = read.into_iter().filter_map(|(name, _)| {
        let is_assigned = mentions.assigned.contains(name)
            && table.scopes[MODULE].symbol(name).has(usage::ASSIGNED | usage::GLOBAL);
        (is_assigned || globals.contains(name)).then(|| Input { name: name.into(), is_assigned })
    });
    Ok(inputs.collect())
}

/// The code of `lambda parameters: source`, for source that [`inputs`] has accepted.
pub fn compile(
    source: &str,
    parameters: &[&str],
    options: &Options<'_>,
) -> Result<CodeUnit, Box<CompileError>> {
    let (arena, options) = (Bump::new(), Options { mode: Mode::Eval, ..*options });
    let body = body_of(parse(&arena, source, &options, &mut Vec::new())?);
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

fn body_of<'a>(module: &Mod<'a>) -> Child<'a> {
    let Mod::Expression { body } = module else { unreachable!("it was parsed as an expression") };
    body
}

#[derive(Default)]
struct Mentions<'a> {
    /// With the line and column of the first reading.
    read: FxHashMap<Name<'a>, (i32, i32)>,
    assigned: FxHashSet<Name<'a>>,
}

impl<'a> Visitor<'a> for Mentions<'a> {
    fn expression(&mut self, node: &'a Expr<'a>) {
        match node.kind {
            // The compiler makes `__debug__` a constant.
            ExprKind::Name { id, ctx: Context::Load } if id != "__debug__" => {
                let place = (node.span.line, node.span.column);
                self.read.entry(id).and_modify(|first| *first = place.min(*first)).or_insert(place);
            }
            ExprKind::NamedExpr { target, .. } => self.assigned.extend(target.as_name()),
            _ => {}
        }
        node.kind.walk(self);
    }

    // An expression holds none of these.
    fn statement(&mut self, _: &'a Stmt<'a>) {}
    fn handler(&mut self, _: &'a Handler<'a>) {}
    fn pattern(&mut self, _: &'a Pattern<'a>) {}
    fn type_param(&mut self, _: &'a TypeParam<'a>) {}
}

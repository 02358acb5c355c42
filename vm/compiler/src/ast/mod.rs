//! The syntax tree. Its classes and fields are those of Python's `ast` module, in the same order.
//!
//! Nodes live in an arena, own nothing and never change, so a node's address identifies it.

#[macro_use]
mod declare;
mod literal;
pub(crate) mod optimize;
pub(crate) mod percent;
pub mod reflect;
mod unparse;
mod validate;
mod walk;

pub use literal::Literal;
pub(crate) use unparse::unparse;
pub use validate::{Invalid, validate};
pub(crate) use walk::{Visitor, Walk};

use bumpalo::Bump;
use reflect::{Described, Family, FieldType, Form, Item, Node, Reflect};
use taipan_bytecode::Location;
use taipan_text::Text;

pub type Name<'a> = &'a str;
pub type Child<'a> = &'a Expr<'a>;
pub type Exprs<'a> = &'a [Expr<'a>];
pub type Body<'a> = &'a [Stmt<'a>];
pub type TypeParams<'a> = &'a [TypeParam<'a>];
pub type Generators<'a> = &'a [Comprehension<'a>];
pub type Patterns<'a> = &'a [Pattern<'a>];
pub type Comment<'a> = Option<&'a Text>;

choices! {
    Mod "mod" {
        Module { body: Body<'a>, type_ignores: &'a [TypeIgnore<'a>] }
        Interactive { body: Body<'a> }
        Expression { body: Child<'a> }
        FunctionType { argtypes: Exprs<'a>, returns: Child<'a> }
    }

    TypeIgnore "type_ignore" {
        TypeIgnore { lineno: i32, tag: &'a Text }
    }
}

located_choices! {
    Stmt StmtKind "stmt" {
        FunctionDef {
            name: Name<'a>, args: &'a Arguments<'a>, body: Body<'a>, decorator_list: Exprs<'a>,
            returns: Option<Child<'a>>, type_comment: Comment<'a>, type_params: TypeParams<'a>
        }
        AsyncFunctionDef {
            name: Name<'a>, args: &'a Arguments<'a>, body: Body<'a>, decorator_list: Exprs<'a>,
            returns: Option<Child<'a>>, type_comment: Comment<'a>, type_params: TypeParams<'a>
        }
        ClassDef {
            name: Name<'a>, bases: Exprs<'a>, keywords: &'a [Keyword<'a>], body: Body<'a>,
            decorator_list: Exprs<'a>, type_params: TypeParams<'a>
        }
        Return { value: Option<Child<'a>> }
        Delete { targets: Exprs<'a> }
        Assign { targets: Exprs<'a>, value: Child<'a>, type_comment: Comment<'a> }
        TypeAlias { name: Child<'a>, type_params: TypeParams<'a>, value: Child<'a> }
        AugAssign { target: Child<'a>, op: Operator, value: Child<'a> }
        AnnAssign {
            target: Child<'a>, annotation: Child<'a>, value: Option<Child<'a>>, simple: bool
        }
        For {
            target: Child<'a>, iter: Child<'a>, body: Body<'a>, orelse: Body<'a>,
            type_comment: Comment<'a>
        }
        AsyncFor {
            target: Child<'a>, iter: Child<'a>, body: Body<'a>, orelse: Body<'a>,
            type_comment: Comment<'a>
        }
        While { test: Child<'a>, body: Body<'a>, orelse: Body<'a> }
        If { test: Child<'a>, body: Body<'a>, orelse: Body<'a> }
        With { items: &'a [WithItem<'a>], body: Body<'a>, type_comment: Comment<'a> }
        AsyncWith { items: &'a [WithItem<'a>], body: Body<'a>, type_comment: Comment<'a> }
        Match { subject: Child<'a>, cases: &'a [MatchCase<'a>] }
        Raise { exc: Option<Child<'a>>, cause: Option<Child<'a>> }
        Try { body: Body<'a>, handlers: &'a [Handler<'a>], orelse: Body<'a>, finalbody: Body<'a> }
        TryStar {
            body: Body<'a>, handlers: &'a [Handler<'a>], orelse: Body<'a>, finalbody: Body<'a>
        }
        Assert { test: Child<'a>, msg: Option<Child<'a>> }
        Import { names: &'a [Alias<'a>] }
        ImportFrom { module: Option<Name<'a>>, names: &'a [Alias<'a>], level: Option<i32> }
        Global { names: &'a [Name<'a>] }
        Nonlocal { names: &'a [Name<'a>] }
        Expr { value: Child<'a> }
        Pass {}
        Break {}
        Continue {}
    }

    Expr ExprKind "expr" {
        BoolOp { op: BoolOperator, values: Exprs<'a> }
        NamedExpr { target: Child<'a>, value: Child<'a> }
        BinOp { left: Child<'a>, op: Operator, right: Child<'a> }
        UnaryOp { op: UnaryOperator, operand: Child<'a> }
        Lambda { args: &'a Arguments<'a>, body: Child<'a> }
        IfExp { test: Child<'a>, body: Child<'a>, orelse: Child<'a> }
        Dict { keys: &'a [Option<Child<'a>>], values: Exprs<'a> }
        Set { elts: Exprs<'a> }
        ListComp { elt: Child<'a>, generators: Generators<'a> }
        SetComp { elt: Child<'a>, generators: Generators<'a> }
        DictComp { key: Child<'a>, value: Child<'a>, generators: Generators<'a> }
        GeneratorExp { elt: Child<'a>, generators: Generators<'a> }
        Await { value: Child<'a> }
        Yield { value: Option<Child<'a>> }
        YieldFrom { value: Child<'a> }
        Compare { left: Child<'a>, ops: &'a [CompareOperator], comparators: Exprs<'a> }
        Call { func: Child<'a>, args: Exprs<'a>, keywords: &'a [Keyword<'a>] }
        FormattedValue { value: Child<'a>, conversion: i32, format_spec: Option<Child<'a>> }
        Interpolation {
            value: Child<'a>, str: Literal<'a>, conversion: i32, format_spec: Option<Child<'a>>
        }
        JoinedStr { values: Exprs<'a> }
        TemplateStr { values: Exprs<'a> }
        Constant { value: Literal<'a>, kind: Option<&'a Text> }
        Attribute { value: Child<'a>, attr: Name<'a>, ctx: Context }
        Subscript { value: Child<'a>, slice: Child<'a>, ctx: Context }
        Starred { value: Child<'a>, ctx: Context }
        Name { id: Name<'a>, ctx: Context }
        List { elts: Exprs<'a>, ctx: Context }
        Tuple { elts: Exprs<'a>, ctx: Context }
        Slice { lower: Option<Child<'a>>, upper: Option<Child<'a>>, step: Option<Child<'a>> }
    }

    Handler HandlerKind "excepthandler" {
        ExceptHandler { r#type: Option<Child<'a>>, name: Option<Name<'a>>, body: Body<'a> }
    }

    Pattern PatternKind "pattern" {
        MatchValue { value: Child<'a> }
        MatchSingleton { value: Literal<'a> }
        MatchSequence { patterns: Patterns<'a> }
        MatchMapping { keys: Exprs<'a>, patterns: Patterns<'a>, rest: Option<Name<'a>> }
        MatchClass {
            cls: Child<'a>, patterns: Patterns<'a>, kwd_attrs: &'a [Name<'a>],
            kwd_patterns: Patterns<'a>
        }
        MatchStar { name: Option<Name<'a>> }
        MatchAs { pattern: Option<&'a Pattern<'a>>, name: Option<Name<'a>> }
        MatchOr { patterns: Patterns<'a> }
    }

    TypeParam TypeParamKind "type_param" {
        TypeVar { name: Name<'a>, bound: Option<Child<'a>>, default_value: Option<Child<'a>> }
        ParamSpec { name: Name<'a>, default_value: Option<Child<'a>> }
        TypeVarTuple { name: Name<'a>, default_value: Option<Child<'a>> }
    }
}

records! {
    Comprehension "comprehension" {
        target: Child<'a>, iter: Child<'a>, ifs: Exprs<'a>, is_async: bool
    }
    Arguments "arguments" {
        posonlyargs: &'a [Arg<'a>], args: &'a [Arg<'a>], vararg: Option<&'a Arg<'a>>,
        kwonlyargs: &'a [Arg<'a>], kw_defaults: &'a [Option<Child<'a>>],
        kwarg: Option<&'a Arg<'a>>, defaults: Exprs<'a>
    }
    Arg "arg" span { arg: Name<'a>, annotation: Option<Child<'a>>, type_comment: Comment<'a> }
    Keyword "keyword" span { arg: Option<Name<'a>>, value: Child<'a> }
    Alias "alias" span { name: Name<'a>, asname: Option<Name<'a>> }
    WithItem "withitem" { context_expr: Child<'a>, optional_vars: Option<Child<'a>> }
    MatchCase "match_case" { pattern: &'a Pattern<'a>, guard: Option<Child<'a>>, body: Body<'a> }
}

markers! {
    Context "expr_context" { Load Store Del }
    BoolOperator "boolop" { And Or }
    Operator "operator" {
        Add Sub Mult MatMult Div Mod Pow LShift RShift BitOr BitXor BitAnd FloorDiv
    }
    UnaryOperator "unaryop" { Invert Not UAdd USub }
    CompareOperator "cmpop" { Eq NotEq Lt LtE Gt GtE Is IsNot In NotIn }
}

/// Every type of node.
pub static FAMILIES: [Family; 19] = [
    Mod::FAMILY,
    TypeIgnore::FAMILY,
    Stmt::FAMILY,
    Expr::FAMILY,
    Handler::FAMILY,
    Pattern::FAMILY,
    TypeParam::FAMILY,
    Comprehension::FAMILY,
    Arguments::FAMILY,
    Arg::FAMILY,
    Keyword::FAMILY,
    Alias::FAMILY,
    WithItem::FAMILY,
    MatchCase::FAMILY,
    Context::FAMILY,
    BoolOperator::FAMILY,
    Operator::FAMILY,
    UnaryOperator::FAMILY,
    CompareOperator::FAMILY,
];

/// The `conversion` of a replacement field that has none.
pub const NO_CONVERSION: i32 = -1;

impl<'a> Expr<'a> {
    pub fn constant(value: Literal<'a>, span: Location) -> Self {
        Expr { kind: ExprKind::Constant { value, kind: None }, span }
    }

    pub fn is_starred(&self) -> bool {
        matches!(self.kind, ExprKind::Starred { .. })
    }

    pub fn as_name(&self) -> Option<Name<'a>> {
        if let ExprKind::Name { id, .. } = self.kind { Some(id) } else { None }
    }

    pub fn as_text(&self) -> Option<&'a Text> {
        match self.kind {
            ExprKind::Constant { value: Literal::Str(text), .. } => Some(text),
            _ => None,
        }
    }
}

/// What `def` and `async def` have in common.
pub(crate) struct Function<'a> {
    pub name: Name<'a>,
    pub args: &'a Arguments<'a>,
    pub body: Body<'a>,
    pub decorator_list: Exprs<'a>,
    pub returns: Option<Child<'a>>,
    pub type_params: TypeParams<'a>,
}

impl<'a> Stmt<'a> {
    pub(crate) fn as_function(&self) -> Option<Function<'a>> {
        use StmtKind::{AsyncFunctionDef, FunctionDef};
        let (FunctionDef { name, args, body, decorator_list, returns, type_params, .. }
        | AsyncFunctionDef { name, args, body, decorator_list, returns, type_params, .. }) =
            self.kind
        else {
            return None;
        };
        Some(Function { name, args, body, decorator_list, returns, type_params })
    }
}

impl<'a> TypeParam<'a> {
    pub fn name_and_default(&self) -> (Name<'a>, Option<Child<'a>>) {
        let (TypeParamKind::TypeVar { name, default_value, .. }
        | TypeParamKind::ParamSpec { name, default_value }
        | TypeParamKind::TypeVarTuple { name, default_value }) = self.kind;
        (name, default_value)
    }
}

impl<'a> Arguments<'a> {
    /// The parameters in the order of their local variables.
    pub fn parameters(&self) -> impl Iterator<Item = &'a Arg<'a>> + use<'a> {
        let named = self.posonlyargs.iter().chain(self.args).chain(self.kwonlyargs);
        named.chain(self.vararg).chain(self.kwarg)
    }
}

pub fn docstring<'a>(body: Body<'a>) -> Option<Child<'a>> {
    match body.first()?.kind {
        StmtKind::Expr { value } if value.as_text().is_some() => Some(value),
        _ => None,
    }
}

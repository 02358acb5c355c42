//! Tells the optimizer about code, constants and classes.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use taipan_bytecode::flags::{ASYNC_GENERATOR, COROUTINE, GENERATOR, VAR_ARGS, VAR_KEYWORDS};
use taipan_object::Word;
use taipan_object::class::ShapeId;
use taipan_object::heap::Header;
use taipan_object::native::{Binding, FunctionDef};
use taipan_object::prelude::*;
use taipan_specializer::optimize::{self, Callable, Consumer, Flow, Observed, Runs, Signature};
use taipan_specializer::{OpKind, WARM_UP_RUNS, lower};

use super::is_undisturbed;
use crate::frame::Fp;
use crate::handlers::adapt;
use crate::handlers::generic::known_constant;
use crate::link::verified;
use crate::stream::{self, Ip, Key, Pointers, Prepared, Stream, Watched};

type Body = optimize::Body<Pointers>;
type Constant = optimize::Constant<Pointers>;

/// Invariant: no Python code runs while there is one.
pub struct World {
    /// One of the root's, which may not have started.
    frame: Fp,
    bodies: RefCell<Vec<(Weak<Prepared>, Rc<Body>)>>,
}

fn hold<T>(part: &T) -> Watched<T> {
    // SAFETY: the optimizer reaches it through feedback, or through a function that it then inlines.
    // So its stream is discarded before the part can die.
    unsafe { Watched::new(part) }
}

fn constant(value: &Value) -> Constant {
    match value.word() {
        Word::UNBOUND => Constant::Unbound,
        Word::NONE => Constant::None,
        Word::NOT_IMPLEMENTED => Constant::NotImplemented,
        Word::ELLIPSIS => Constant::Ellipsis,
        word if word.is_bool() => Constant::Bool(word == Word::TRUE),
        word if word.is_int() => Constant::Int(word.int_value()),
        word if word.is_float() => Constant::Float(word.float_value().to_bits()),
        _ => Constant::Object(hold(value.header().expect("any other value is in the heap"))),
    }
}

fn observed(stream: &Stream, ip: Ip) -> Observed<Pointers> {
    let known =
        stream.known_state(ip, |state| (state.feedback.clone(), state.failures, state.changes));
    let runs = match adapt::cold_runs(ip) {
        // A probe is never cold.
        _ if ip.kind == OpKind::Probe => observed(stream, ip.next()).runs,
        // The end of a loop drops its iterator itself, and goes on past this op.
        Some(0) if ip.kind == OpKind::Move && ip.discards_result() => {
            observed(stream, ip.next()).runs
        }
        Some(0) if known.is_none() => Runs::Never,
        Some(runs) if runs < WARM_UP_RUNS => Runs::Few,
        _ => Runs::Many,
    };
    let (feedback, failures, changes) = known.unwrap_or_default();
    Observed { runs, failures, changes, feedback }
}

fn signature(code: &Code) -> Option<Signature> {
    let is_plain =
        code.outline.keyword_only_count == 0 && !code.has_flag(COROUTINE | ASYNC_GENERATOR);
    is_plain.then(|| Signature {
        positional: code.outline.arg_count,
        has_rest: code.has_flag(VAR_ARGS),
        has_keywords: code.has_flag(VAR_KEYWORDS),
        is_generator: code.has_flag(GENERATOR),
    })
}

impl World {
    pub fn new(frame: Fp) -> World {
        World { frame, bodies: RefCell::default() }
    }

    pub fn body(&self, prepared: &Prepared) -> Rc<Body> {
        let (code, mut bodies) = (prepared.code(), self.bodies.borrow_mut());
        if let Some((_, body)) = bodies.iter().find(|(_, it)| it.code == hold(code.header())) {
            return body.clone();
        }
        let program = verified(code.vm(), code).expect("the code was verified before it ran");
        let stream = lower(&program, prepared.form, None, prepared.disabled);
        let observed = Vec::from_iter(prepared.fast.ops().map(|ip| observed(&prepared.fast, ip)));
        let body = Rc::new(Body {
            code: hold(code.header()),
            flow: Flow::of(&stream, &observed),
            stream,
            observed,
            constants: code.constants().iter().map(constant).collect(),
            parameter_count: code.outline.parameter_count() as u32,
            signature: signature(code),
        });
        bodies.push((prepared.downgrade(), body.clone()));
        body
    }

    /// For the code of a body.
    pub fn prepared(&self, code: Watched<Header>) -> Weak<Prepared> {
        let bodies = self.bodies.borrow();
        bodies.iter().find(|(_, it)| it.code == code).expect("it has been asked for").0.clone()
    }

    fn function(&self, function: &Function) -> Option<optimize::Function<Pointers>> {
        let code = function.code();
        let cells = function.closure().unwrap_or_else(|| code.vm().empty_tuple());
        Some(optimize::Function {
            body: self.body(Prepared::of(&code).filter(|it| is_undisturbed(it))?),
            defaults: function
                .defaults
                .get()
                .map(|it| it.iter().map(constant).collect())
                .unwrap_or_default(),
            closure: cells.iter().filter_map(Value::header).map(hold).collect(),
        })
    }
}

fn native(function: &NativeFunction) -> Option<Callable<Pointers>> {
    let definition = Watched::of_static(function.definition);
    let is_function = function.receiver.is_some()
        && !matches!(function.definition.binding, Binding::Method | Binding::Slot | Binding::New);
    match function.role() {
        Role::Len if is_function => Some(Callable::Len),
        Role::IsInstance if is_function => Some(Callable::IsInstance),
        Role::Append if function.is_unbound_method() => Some(Callable::Append(definition)),
        Role::SquareRoot if is_function => Some(Callable::SquareRoot(definition)),
        _ if is_function && function.definition.of_float.is_some() => {
            Some(Callable::Math(definition))
        }
        _ if function.definition.shortcut.is_none() => None,
        _ if is_function => Some(Callable::Shortcut(definition)),
        _ => function.is_unbound_method().then_some(Callable::MethodShortcut(definition)),
    }
}

impl optimize::World for World {
    type Ids = Pointers;

    fn value_of(&self, global: stream::Constant) -> Constant {
        constant(&global.value())
    }

    fn peek(&self, cell: Watched<Field>) -> Constant {
        constant(&cell.value())
    }

    fn contents(&self, cell: Watched<Header>) -> Option<Watched<Field>> {
        cell.value().downcast::<ClosureCell>().map(|cell| hold(&cell.contents))
    }

    fn cell_layout(&self) -> (Key, u8) {
        let word = std::mem::offset_of!(ClosureCell, contents) / size_of::<Word>();
        (Key(Builtin::Cell.shape().bits()), word as u8)
    }

    fn peek_local(&self, local: u32) -> Constant {
        let (locals, cells) = (self.frame.locals(), self.frame.function().closure());
        let uncopied = || {
            let (cells, after) = (cells.as_ref()?, locals.len().checked_sub(local as usize)?);
            cells.get(cells.len().checked_sub(after)?).cloned()
        };
        let value = locals.get(local as usize).and_then(Field::get).or_else(uncopied);
        let contents = |it: Value| {
            it.downcast::<ClosureCell>().map_or(Some(it.clone()), |it| it.contents.get())
        };
        value.and_then(contents).map_or(Constant::Unbound, |it| constant(&it))
    }

    fn parameters(&self, code: Watched<Header>, names: Watched<Header>) -> Option<Vec<u32>> {
        let (code, names) = (code.value(), names.value());
        let code = code.downcast::<Code>()?;
        let find = |name: &Value| {
            let mut named = code.outline.positional_only_count..code.outline.arg_count;
            named.find(|it| code.local_names()[*it as usize].is(name))
        };
        names.exact::<Tuple>()?.iter().map(find).collect()
    }

    fn callable(&self, object: Watched<Header>) -> Callable<Pointers> {
        let object = object.value();
        let is_super = |class: &Class| class.is_builtin(Builtin::Super);
        let function = object.downcast().and_then(|it| self.function(it)).map(Callable::Function);
        function
            .or_else(|| native(object.downcast()?))
            .or_else(|| object.downcast().is_some_and(is_super).then_some(Callable::Super))
            .unwrap_or(Callable::Other)
    }

    fn consumer(&self, object: Watched<Header>, is_method: bool) -> Option<Consumer<Pointers>> {
        let object = object.value();
        if let Some(class) = object.downcast::<Class>().filter(|_| !is_method) {
            let consumers = [(Builtin::List, Consumer::List), (Builtin::Set, Consumer::Set)];
            return consumers.into_iter().find(|it| class.is_builtin(it.0)).map(|it| it.1);
        }
        let function =
            object.downcast::<NativeFunction>().filter(|it| it.is_unbound_method() == is_method)?;
        match function.role() {
            Role::Sum => Some(Consumer::Sum),
            Role::Best => Some(Consumer::Best(Watched::of_static(function.definition))),
            Role::Gatherer => Some(Consumer::Gatherer),
            _ => None,
        }
    }

    fn has_query(&self, native: Watched<FunctionDef>) -> bool {
        native.get().is_query
    }

    fn returns_itself(&self, native: Watched<FunctionDef>) -> bool {
        native.get().role == Role::Itself
    }

    fn body_of(&self, code: Watched<Header>) -> Option<Rc<Body>> {
        Some(self.body(Prepared::of(code.value().downcast()?).filter(|it| is_undisturbed(it))?))
    }

    fn name(&self, code: Watched<Header>, index: u32) -> Watched<Header> {
        let code = code.value();
        let name = code.downcast::<Code>().and_then(|it| it.names()[index as usize].header());
        hold(name.expect("it is the code of a body, whose names are strings"))
    }

    fn common_constant(&self, number: u32) -> Option<Constant> {
        known_constant(self.frame.code().vm(), number).map(|it| constant(&it))
    }

    fn is_class_of_number(&self, class: Watched<Header>, is_float: bool) -> Option<bool> {
        let (class, own) = (class.value(), if is_float { Builtin::Float } else { Builtin::Int });
        let class = class
            .downcast::<Class>()
            .filter(|it| Builtin::ALL.iter().any(|builtin| it.is_builtin(*builtin)))?;
        Some(class.is_builtin(own) || class.is_builtin(Builtin::Object))
    }

    fn range_class(&self) -> Watched<Header> {
        hold(self.frame.code().vm().class(Builtin::Range).header())
    }

    fn is_inert(&self, class: Watched<Class>) -> bool {
        class.get().has_inert_instances()
    }

    fn function_object(&self, function: Watched<Function>) -> Watched<Header> {
        hold(function.get().header())
    }

    fn class_object(&self, class: Watched<Class>) -> Watched<Header> {
        hold(class.get().header())
    }

    fn first_shape(&self, class: Watched<Class>) -> Option<Key> {
        class.get().next_shape().map(|shape| Key(shape.bits()))
    }

    fn shape_of(&self, object: Watched<Header>) -> Key {
        Key::of(&object.value())
    }

    fn version_of(&self, object: Watched<Header>) -> Option<Key> {
        Key::of_class(object.value().downcast()?)
    }

    fn is_shape(&self, key: Key) -> bool {
        !key.is_of_class()
    }

    fn is_permanent(&self, key: Key) -> bool {
        use ShapeId as S;
        let shapes = [S::LIST, S::TUPLE, S::STR, S::BYTES, S::DICT, S::SET, Builtin::Cell.shape()];
        shapes.iter().any(|it| it.bits() == key.0)
    }
}

//! Tells the optimizer about code, constants and classes.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use taipan_object::Word;
use taipan_object::class::ShapeId;
use taipan_object::heap::Header;
use taipan_object::native::Binding;
use taipan_object::prelude::*;
use taipan_specializer::optimize::{self, Callable, Observed, Runs};
use taipan_specializer::{OpKind, WARM_UP_RUNS, lower};

use super::is_undisturbed;
use crate::frame::Fp;
use crate::handlers::adapt;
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
    let known = stream.known_state(ip, |state| (state.feedback.clone(), state.failures));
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
    let (feedback, failures) = known.unwrap_or_default();
    Observed { runs, failures, feedback }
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
        let body = Rc::new(Body {
            code: hold(code.header()),
            stream: lower(&program, prepared.form, None, prepared.disabled),
            observed: prepared.fast.ops().map(|ip| observed(&prepared.fast, ip)).collect(),
            constants: code.constants().iter().map(constant).collect(),
            arity: Some(code.launch.get().arity).filter(|arity| *arity != u32::MAX),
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

    fn is_shape(&self, key: Key) -> bool {
        !key.is_of_class()
    }

    fn is_permanent(&self, key: Key) -> bool {
        use ShapeId as S;
        let shapes = [S::LIST, S::TUPLE, S::STR, S::BYTES, S::DICT, S::SET, Builtin::Cell.shape()];
        shapes.iter().any(|it| it.bits() == key.0)
    }
}

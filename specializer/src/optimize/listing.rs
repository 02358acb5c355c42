//! Typed ops as text.

use super::ir::{Action, Factor, Input, Output, Register, Test, Typed, Walk};
use super::world::Constant;
use crate::feedback::Ids;

impl<I: Ids> Test<I> {
    fn name(self) -> String {
        match self {
            Test::Ints(comparison) => format!("ints {}", comparison.text()),
            Test::Reals(comparison) => format!("reals {}", comparison.text()),
            Test::Shapes(_) => "shape".to_owned(),
            Test::Version(_) => "version".to_owned(),
            Test::Code(_) => "code".to_owned(),
            Test::Native(_) => "native".to_owned(),
            test => format!("{test:?}").to_lowercase(),
        }
    }
}

impl<I: Ids> Walk<I> {
    fn name(self) -> String {
        match self {
            Walk::Pairs(..) => "pairs".to_owned(),
            Walk::Native(..) => "native".to_owned(),
            walk => format!("{walk:?}").to_lowercase(),
        }
    }
}

impl<I: Ids> Action<I> {
    fn name(self) -> String {
        let checked = |shape: Option<I::Shape>, name: &str| {
            shape.map_or("", |_| "checked ").to_owned() + name
        };
        match self {
            Action::Ints(operator) => format!("ints {}", operator.text()),
            Action::Floats(operator) => format!("floats {}", operator.text()),
            Action::Numbers(operator) => format!("numbers {}", operator.text()),
            Action::Wide(operator) => format!("wide {}", operator.text()),
            Action::Field { shape, word } => checked(shape, &format!("field {word}")),
            Action::Item(sequence) => format!("{sequence:?} item").to_lowercase(),
            Action::FlatItem(_, items) => format!("flat {} item", char::from(items.code)),
            Action::FlatStore(_, items) => format!("flat {} store", char::from(items.code)),
            Action::FreeVariable(index) => format!("free variable {index}"),
            Action::AddField(_) => "add field".to_owned(),
            Action::Instantiate(..) => "instantiate".to_owned(),
            Action::Shortcut(_, shape) => checked(shape, "shortcut"),
            Action::Query(_, shape) => checked(shape, "query"),
            Action::Update { operator, are_ints, shape } => checked(
                shape,
                &format!("{} {}=", if are_ints { "ints" } else { "floats" }, operator.text()),
            ),
            Action::Math(_) => "math".to_owned(),
            Action::SquareRoot => "square root".to_owned(),
            Action::Turn(walk, true) => format!("if next of {}", walk.name()),
            Action::Turn(walk, false) => format!("unless next of {}", walk.name()),
            Action::Finish(walk) => format!("finish {}", walk.name()),
            Action::Range(1) => "range".to_owned(),
            Action::Range(step) => format!("range by {step}"),
            Action::Unpack { .. } => "unpack".to_owned(),
            Action::Slice(_) | Action::SliceBy => "slice".to_owned(),
            Action::CopySlice { is_backward: false, .. } => "copy slice".to_owned(),
            Action::CopySlice { .. } => "copy reversed slice".to_owned(),
            Action::Store(shape) => checked(shape, "store"),
            Action::AddToSet => "add to set".to_owned(),
            Action::Branch(test, true) => format!("if {}", test.name()),
            Action::Branch(test, false) => format!("unless {}", test.name()),
            Action::CheckStack => "check stack".to_owned(),
            action => format!("{action:?}").to_lowercase(),
        }
    }
}

impl<I: Ids> Typed<I> {
    /// Such as `floats * ~t0 <- self.2, ~acc`. A `~` marks an unboxed float, a `&` a result with no
    /// reference, and a `!` an operand whose reference is taken.
    pub fn describe(
        &self,
        register: impl Fn(Register) -> String,
        object: impl Fn(I::Object) -> String,
    ) -> String {
        let input = |input: &Input<I>| {
            Some(match *input {
                Input::Absent => return None,
                Input::Word(it) => register(it),
                Input::Taken(it) => format!("!{}", register(it)),
                Input::Unboxed(it) => format!("~{}", register(it)),
                Input::Accumulator(_) => "acc".to_owned(),
                Input::FloatAccumulator(_) | Input::Echoed(_) => "~acc".to_owned(),
                Input::Constant(Constant::Object(it)) => object(it),
                Input::Constant(Constant::Int(it)) => it.to_string(),
                Input::Constant(Constant::Float(bits)) => format!("{:?}", f64::from_bits(bits)),
                Input::Constant(Constant::Bool(it)) => if it { "True" } else { "False" }.to_owned(),
                Input::Constant(it) => format!("{it:?}"),
                Input::Cell(_) => "cell".to_owned(),
                Input::Field { object, word } => format!("{}.{word}", register(object)),
                Input::Element { list, index, plus } => match (index.map(&register), plus) {
                    (None, _) => format!("{}[{plus}]", register(list)),
                    (Some(index), 0) => format!("{}[{index}]", register(list)),
                    (Some(index), _) => format!("{}[{index}{plus:+}]", register(list)),
                },
                Input::Length(it) => format!("len({})", register(it)),
                Input::Product(factors) => factors
                    .map(|factor| match factor {
                        Factor::Unboxed(it) => format!("~{}", register(it)),
                        Factor::Word(it) => register(it),
                        Factor::Field { object, word } => format!("{}.{word}", register(object)),
                    })
                    .join("*"),
                Input::Several { .. } => {
                    Vec::from_iter(input.registers().map(&register)).join(", ")
                }
            })
        };
        let output = match self.output {
            Output::Absent => None,
            Output::Borrowed(it) => Some(format!("&{} <-", register(it))),
            Output::Unboxed(it) => Some(format!("~{} <-", register(it))),
            Output::Several { borrowed, .. } => {
                let mark = |index: usize| if borrowed >> index & 1 != 0 { "&" } else { "" };
                let outputs = self.output.registers().enumerate();
                let outputs = outputs.map(|(index, it)| format!("{}{}", mark(index), register(it)));
                Some(format!("{} <-", Vec::from_iter(outputs).join(", ")))
            }
            Output::Owned(it) | Output::Replacing(it) => Some(format!("{} <-", register(it))),
        };
        let inputs = Some(Vec::from_iter(self.inputs.iter().filter_map(input)).join(", "));
        let parts =
            [Some(self.action.name()), output, inputs, self.jump.map(|it| format!("@{it}"))];
        Vec::from_iter(parts.into_iter().flatten().filter(|part| !part.is_empty())).join(" ")
    }
}

//! Arithmetic.

use taipan_bytecode::BinaryOperator as Named;
use taipan_numeric::summation::Compensated;
use taipan_object::native::Lent;
use taipan_object::protocol::wide_binary;

use super::super::arithmetic::*;
use super::operand::field;
use super::prelude::*;
use crate::frame::Owned;
use crate::handlers::Next;
use crate::machine::keep_apart;

/// Bits of an op's detail.
const HAS_INT_CONSTANT: i32 = 1;
const REPLACES: i32 = 2;

/// A number as a float, and its word if it is an int. A constant has been converted already.
///
/// # Safety
/// The op has an operand of that kind.
#[inline(always)]
pub(super) unsafe fn real<const KIND: Kind>(
    op: Run<'_>,
    input: usize,
) -> Option<(f64, Option<Word>)> {
    // SAFETY: by the contract.
    let word = unsafe {
        match KIND {
            BARE | CARRIED_BARE => return Some((op.bare::<KIND>(input), None)),
            CONSTANT => return Some((op.part(input, 0), None)),
            BARE_BY_BARE => return product::<BARE, BARE>(op, input),
            BARE_BY_REGISTER => return product::<BARE, REGISTER>(op, input),
            BARE_BY_FIELD => return product::<BARE, FIELD>(op, input),
            REGISTER_BY_REGISTER => return product::<REGISTER, REGISTER>(op, input),
            REGISTER_BY_FIELD => return product::<REGISTER, FIELD>(op, input),
            FIELD_BY_FIELD => return product::<FIELD, FIELD>(op, input),
            _ => op.word::<KIND>(input)?,
        }
    };
    real_of(word)
}

/// # Safety
/// The input has a register and a word for each factor, and those are of these kinds.
#[inline(always)]
unsafe fn product<const A: Kind, const B: Kind>(
    op: Run<'_>,
    input: usize,
) -> Option<(f64, Option<Word>)> {
    // SAFETY: by the contract.
    let factor = |kind: Kind, part: usize| unsafe {
        match kind {
            BARE => Some((op.fp.register(op.part(input, part)).cast::<f64>().read(), None)),
            REGISTER => real_of(op.register(input, part)),
            _ => real_of(
                field(op.register(input, part), op.part::<u16>(input, part + 1).into()).read(),
            ),
        }
    };
    let ((left, left_int), (right, right_int)) = (factor(A, 0)?, factor(B, 2)?);
    (left_int.is_none() || right_int.is_none()).then_some((left * right, None))
}

#[inline(always)]
fn real_of(word: Word) -> Option<(f64, Option<Word>)> {
    if !word.is_float() {
        std::hint::cold_path();
        keep_apart();
        return word.is_int().then(|| (word.int_value() as f64, Some(word)));
    }
    Some((word.float_value(), None))
}

/// Turns the op's constants into floats, and says whether one was an int.
pub(super) fn convert_constants(encoding: &mut Encoding) -> bool {
    let mut has_int = false;
    for input in (0..2).filter(|it| encoding.kinds[*it] == CONSTANT) {
        let word = Word(u64::from_ne_bytes(encoding.inputs[input]));
        has_int |= word.is_int();
        let float = if word.is_int() { word.int_value() as f64 } else { word.float_value() };
        encoding.inputs[input] = float.to_ne_bytes();
    }
    has_int
}

/// Whether the float is that of just one int.
#[inline(always)]
pub(super) fn is_exact(float: f64) -> bool {
    float.abs() < (1u64 << 53) as f64
}

/// The optimizer has seen that a constant is one.
#[inline(always)]
pub(super) fn are_ints<const A: Kind, const B: Kind>(left: Word, right: Word) -> bool {
    match (A, B) {
        (CONSTANT, _) => right.is_int(),
        (_, CONSTANT) => left.is_int(),
        _ => left.both_ints(right),
    }
}

/// # Safety
/// The op has an output, and its detail says of which kind.
#[inline(always)]
unsafe fn give_number(op: Run<'_>, number: Word) -> Next {
    // SAFETY: by the contract.
    unsafe {
        if op.detail::<i32>() & REPLACES != 0 {
            op.give::<REPLACING>(number)
        } else {
            op.give::<KEPT>(number)
        }
    }
}

typed! {
    fn ints[O: Arithmetic, const A: Kind, const B: Kind, const OUTPUT: Kind](op) {
        let (left, right) = (op.word::<A>(0)?, op.word::<B>(1)?);
        require(are_ints::<A, B>(left, right))?;
        op.give::<OUTPUT>(O::ints(left, right)?)
    }

    fn floats[O: Arithmetic, const A: Kind, const B: Kind, const IS_BARE: bool](op) {
        let ((left, left_int), (right, right_int)) = (real::<A>(op, 0)?, real::<B>(op, 1)?);
        let is_int = |kind, int: Option<Word>| {
            int.is_some() || kind == CONSTANT && op.detail::<i32>() & HAS_INT_CONSTANT != 0
        };
        let may_be_ints = (left_int.is_some() || A == CONSTANT) && (right_int.is_some() || B == CONSTANT);
        if may_be_ints && is_int(A, left_int) && is_int(B, right_int) {
            require(O::OPERATOR == Operator::TrueDivide && is_exact(left) && is_exact(right))?;
        }
        let float = O::floats(left, right)?;
        if IS_BARE {
            return op.give_bare(float);
        }
        let word = Word::float(float)?;
        if op.detail::<i32>() & REPLACES != 0 { op.give::<REPLACING>(word) } else { op.give_echoed(word, float) }
    }

    /// The detail is the shape. The place has a number, so nothing is freed.
    fn update[O: Arithmetic, const ARE_INTS: bool, const A: Kind, const PLACE: Kind, const CHECKS: bool](op) {
        require(!CHECKS || op.detail::<Key>().fits(&Lent::new(op.register(1, 0))))?;
        let place = op.place::<PLACE>(1)?;
        let old = place.read();
        place.write(if ARE_INTS {
            let term = op.word::<A>(0)?;
            require(are_ints::<PLACE, A>(old, term))?;
            O::ints(old, term)?
        } else {
            let ((left, left_int), (right, right_int)) = (real_of(old)?, real::<A>(op, 0)?);
            let may_be_int = right_int.is_some() || A == CONSTANT && op.ip.short_arg() != 0;
            require(left_int.is_none() || !may_be_int)?;
            Word::float(O::floats(left, right)?)?
        });
        op.go::<false>()
    }

    fn square_root[const A: Kind, const OUTPUT: Kind](op) {
        let float = Some(real::<A>(op, 0)?.0).filter(|it| *it >= 0.0)?.sqrt();
        if OUTPUT == BARE { op.give_bare(float) } else { op.give::<OUTPUT>(Word::float(float)?) }
    }

    /// The second input is the function.
    fn math[const A: Kind, const OUTPUT: Kind](op) {
        let float = op.part::<fn(f64) -> f64>(1, 0)(real::<A>(op, 0)?.0);
        require(float.is_finite())?;
        if OUTPUT == BARE { op.give_bare(float) } else { op.give::<OUTPUT>(Word::float(float)?) }
    }

    /// One step of Neumaier's sum, as the builtin has it.
    fn compensate[const A: Kind](op) {
        let [total, error] = [0, 1].map(|index| op.fp.register(op.part(1, index)).cast::<f64>());
        let (before, (term, _)) = (total.read(), real::<A>(op, 0)?);
        let mut sum = Compensated { total: before, error: error.read() };
        sum.add(term);
        require(sum.error.is_finite())?;
        total.write(sum.total);
        error.write(sum.error);
        op.go::<false>()
    }

    /// For a site that has seen two ints and two floats by turns.
    fn numbers[O: Arithmetic, const A: Kind, const B: Kind](op) {
        let (left, right) = (op.word::<A>(0)?, op.word::<B>(1)?);
        let number = if left.both_floats(right) {
            Word::float(O::floats(left.float_value(), right.float_value())?)?
        } else if left.both_ints(right) {
            keep_apart();
            O::ints(left, right)?
        } else {
            require(left.is_number() && right.is_number())?;
            let real = |it: Word| if it.is_int() { it.int_value() as f64 } else { it.float_value() };
            Word::float(O::floats(real(left), real(right))?)?
        };
        give_number(op, number)
    }

    fn wide[const OUTPUT: Kind](op) {
        /// Gives `UNBOUND` if the result has gone into the box of `old`.
        #[inline(never)]
        fn work(vm: &Vm, left: Lent, operator: Operator, right: Lent, old: Lent) -> Option<Owned> {
            // The bitwise operators would keep bools as bools.
            let counts = matches!(operator, Operator::Add | Operator::Subtract | Operator::Multiply);
            let int = |it: &Value| it.as_wide_int().or_else(|| it.as_bool().filter(|_| counts).map(i128::from));
            let result = wide_binary(int(&left)?, operator, int(&right)?)?;
            // SAFETY: the op is about to release it, and has read its operands.
            Some(if unsafe { old.word().reuse_for_int(result) } { Owned::NOTHING } else { Owned::of(vm.new_wide_int(result)) })
        }
        let (left, right) = (op.value::<EITHER>(0)?, op.value::<EITHER>(1)?);
        let old = Lent::new(if OUTPUT == REPLACING { op.output().read() } else { Word::NONE });
        match work(op.vm, left, op.detail(), right, old)?.into_word() {
            Word::UNBOUND if OUTPUT == REPLACING => op.go::<false>(),
            result => op.give::<OUTPUT>(result),
        }
    }

    fn count[const A: Kind, const B: Kind, const OUTPUT: Kind](op) {
        let int = |word: Word| match word.is_int() {
            true => Some(word),
            false => Lent::new(word).as_bool().map(|truth| Word::small_int(truth.into())),
        };
        op.give::<OUTPUT>(Add::ints(int(op.word::<A>(0)?)?, int(op.word::<B>(1)?)?)?)
    }

    fn negate[const OUTPUT: Kind](op) {
        let float = -op.bare::<BARE>(0);
        if OUTPUT == BARE { op.give_bare(float) } else { op.give::<OUTPUT>(Word::float(float)?) }
    }
}

fn common_ints<O: Arithmetic>(encoding: &Encoding) -> Handler {
    let ([a, b], output) = (encoding.kinds, encoding.output_kind);
    variant!(ints<O>:
        of(a; REGISTER, CARRIED, CONSTANT, FIELD, ELEMENT),
        of(b; REGISTER, CARRIED, CONSTANT, FIELD, ELEMENT),
        of(output; REPLACING; else KEPT))
}

fn rare_ints<O: Arithmetic>(encoding: &Encoding) -> Handler {
    let (a, b, output) = (encoding.kinds[0], encoding.stored(1), encoding.output_kind);
    variant!(ints<O>: of(a; REGISTER, CARRIED, CONSTANT), of(b; REGISTER, CONSTANT), of(output; REPLACING; else KEPT))
}

fn common_floats<O: Arithmetic>(encoding: &Encoding) -> Handler {
    let [a, b] = [0, 1]
        .map(|it| if encoding.kinds[it] == ECHOED { CARRIED_BARE } else { encoding.stored(it) });
    variant!(floats<O>:
        of(a; BARE, CARRIED_BARE, REGISTER, CONSTANT, FIELD, ELEMENT),
        of(b; BARE, CARRIED_BARE, REGISTER, CONSTANT, FIELD, ELEMENT),
        flag(encoding.output_kind == BARE))
}

/// For a second input that may be a product.
fn summed_floats<O: Arithmetic>(encoding: &Encoding) -> Handler {
    if encoding.kinds[1] < BARE_BY_BARE {
        return common_floats::<O>(encoding);
    }
    let total = if encoding.kinds[0] == ECHOED { CARRIED_BARE } else { encoding.stored(0) };
    variant!(floats<O>:
        of(total; BARE, CARRIED_BARE, REGISTER, CONSTANT, FIELD, ELEMENT),
        product(encoding.kinds[1]),
        flag(encoding.output_kind == BARE))
}

fn rare_floats<O: Arithmetic>(encoding: &Encoding) -> Handler {
    let (a, b) = (encoding.stored(0), encoding.stored(1));
    variant!(floats<O>: of(a; REGISTER, CONSTANT; else BARE), of(b; REGISTER, CONSTANT; else BARE), flag(encoding.output_kind == BARE))
}

fn common_numbers<O: Arithmetic>(encoding: &Encoding) -> Handler {
    let [a, b] = encoding.kinds;
    variant!(numbers<O>: of(a; REGISTER, CARRIED, FIELD, ELEMENT; else EITHER), of(b; REGISTER, CARRIED, FIELD, ELEMENT; else EITHER))
}

fn rare_numbers<O: Arithmetic>(_: &Encoding) -> Handler {
    numbers::<O, EITHER, EITHER>
}

fn updates<O: Arithmetic, const ARE_INTS: bool>(encoding: &Encoding, checks: bool) -> Handler {
    let term = if ARE_INTS { encoding.kinds[0] } else { encoding.stored(0) };
    macro_rules! for_terms {
        ($axis:ident $terms:tt) => {
            variant!(update<O>: fixed(ARE_INTS), $axis $terms,
                cases((encoding.kinds[1], checks);
                    (FIELD, true) => [FIELD, true],
                    (FIELD, _) => [FIELD, false],
                    (ELEMENT, _) => [ELEMENT, false],
                    _ => [CELL, false]))
        };
    }
    match ARE_INTS {
        true => for_terms!(of(term; REGISTER, CONSTANT, CARRIED)),
        false if O::OPERATOR != Operator::Multiply && term >= BARE_BY_BARE => {
            for_terms!(product(term))
        }
        false => for_terms!(of(term; REGISTER, CONSTANT, BARE, CARRIED_BARE)),
    }
}

pub(super) fn select(op: &TypedOp, encoding: &mut Encoding) -> Handler {
    macro_rules! by_operator {
        ($operator:expr; $($select:ident: $($name:ident)*;)*) => {
            match $operator {
                $($(Named::$name => $select::<$name>(encoding),)*)*
                other => unreachable!("no typed op does {other:?}"),
            }
        };
    }
    encoding.detail = i32::from(encoding.output_kind == REPLACING) * REPLACES;
    match op.action {
        Action::Ints(operator) => by_operator!(operator;
            common_ints: Add Subtract Multiply And;
            rare_ints: FloorDivide Remainder Power Or Xor LeftShift RightShift;),
        Action::Floats(operator) => {
            encoding.detail |= i32::from(convert_constants(encoding)) * HAS_INT_CONSTANT;
            by_operator!(operator;
                summed_floats: Add Subtract;
                common_floats: Multiply TrueDivide;
                rare_floats: FloorDivide Remainder Power;)
        }
        Action::Numbers(operator) => {
            by_operator!(operator;
                common_numbers: Add Subtract Multiply;
                rare_numbers: FloorDivide Remainder Power;)
        }
        Action::Count => variant!(count:
            of(encoding.stored(0); REGISTER, CONSTANT),
            of(encoding.kinds[1]; REGISTER, CARRIED, CONSTANT),
            of(encoding.output_kind; REPLACING; else KEPT)),
        Action::Wide(named) => {
            let (operator, _) = Operator::of(named).expect("it is no subscript");
            encoding.detail = i32::from_ne_bytes([operator as u8, 0, 0, 0]);
            variant!(wide: of(encoding.output_kind; KEPT, REPLACING))
        }
        Action::Update { operator, are_ints, shape } => {
            let checks = shape.inspect(|it| encoding.detail = it.0 as i32).is_some();
            // It has no output, so that says whether the constant was an int.
            encoding.output = (!are_ints && convert_constants(encoding)).into();
            match (operator, are_ints) {
                (Named::Add, true) => updates::<Add, true>(encoding, checks),
                (_, true) => updates::<Subtract, true>(encoding, checks),
                (Named::Add, _) => updates::<Add, false>(encoding, checks),
                (Named::Subtract, _) => updates::<Subtract, false>(encoding, checks),
                _ => updates::<Multiply, false>(encoding, checks),
            }
        }
        Action::SquareRoot => {
            convert_constants(encoding);
            variant!(square_root: of(encoding.stored(0); BARE, CARRIED_BARE, REGISTER, CONSTANT),
                of(encoding.output_kind; BARE, KEPT, REPLACING))
        }
        Action::Math(native) => {
            convert_constants(encoding);
            let function = native.get().of_float.expect("that is why it has this op");
            encoding.inputs[1] = (function as usize as u64).to_ne_bytes();
            variant!(math: of(encoding.stored(0); BARE, CARRIED_BARE, REGISTER, CONSTANT),
                of(encoding.output_kind; BARE, KEPT, REPLACING))
        }
        Action::Compensate => {
            convert_constants(encoding);
            variant!(compensate: of(encoding.stored(0); BARE, CARRIED_BARE, REGISTER, CONSTANT))
        }
        _ => variant!(negate: of(encoding.output_kind; BARE, KEPT, REPLACING)),
    }
}

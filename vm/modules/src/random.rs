//! `_random`: the Mersenne Twister under `random`.

use std::cell::RefCell;

use dashu_int::UBig;
use dashu_int::ops::UnsignedAbs;
use taipan_builtins::{container, os};
use taipan_numeric::Twister;
use taipan_object::prelude::*;

pub static MODULE: ModuleDef =
    ModuleDef::new("_random", "The generator behind `random`.").classes(&[&RANDOM]);

static RANDOM: ClassDef = ClassDef::new("_random.Random")
    .doc("A generator of pseudo-random numbers.")
    .payload::<Random>()
    .subclassable()
    .members(&[methods::MEMBERS]);

#[derive(Payload)]
#[payload(RANDOM)]
struct Random(Counted<Box<RefCell<Twister>>>);

/// The bytes of a seed, the least significant first.
fn seed_bytes(vm: &Vm, seed: Option<&Value>) -> PyResult<Vec<u8>> {
    let Some(seed) = seed else {
        let mut entropy = vec![0; Twister::SIZE * 4];
        let filled = os::host(vm).fill_random(&mut entropy);
        return filled.map(|()| entropy).map_err(|error| os::os_error(vm, error, &[]));
    };
    let magnitude = match seed.as_int() {
        Some(number) => (&*number.to_big()).unsigned_abs(),
        None => UBig::from(vm.hash(seed)? as u64),
    };
    Ok(magnitude.to_le_bytes().into_vec())
}

#[natives("Random")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<Native<Random>>> {
        vm.new_instance(class, Random(Counted(Box::new(RefCell::new(Twister::seeded(&[0]))))))
    }

    #[method]
    fn __init__(
        vm: &Vm,
        random: Ref<Native<Random>>,
        #[or_none] n: Option<&Value>,
        keywords: Keywords<'_>,
    ) -> PyResult<()> {
        container::check_no_keywords(vm, &vm.class_of(random.as_value()), &RANDOM, keywords)?;
        seed(vm, &random, n)
    }

    /// Start the sequence that belongs to an int or to another object's hash, or else a fresh one.
    #[method]
    fn seed(vm: &Vm, random: &Native<Random>, #[or_none] n: Option<&Value>) -> PyResult<()> {
        let mut bytes = seed_bytes(vm, n)?;
        bytes.resize(bytes.len().max(1).next_multiple_of(4), 0);
        let key = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes));
        random.0.replace(Twister::seeded(&key));
        Ok(())
    }

    /// A float from 0 up to, but without, 1.
    #[method(shortcut = quick_random)]
    fn random(random: &Native<Random>) -> f64 {
        random.0.borrow_mut().next_float()
    }

    fn quick_random(vm: &Vm, generator: &Value) -> Option<Value> {
        Some(vm.new_float(random(generator.payload()?)))
    }

    fn quick_bits(vm: &Vm, random: &Value, k: &Value) -> Option<Value> {
        let count = k.as_small_int().filter(|count| (1..=32).contains(count))?;
        let word = random.payload::<Random>()?.0.borrow_mut().next_word();
        Some(vm.new_int((word >> (32 - count)).into()))
    }

    /// An int of `k` random bits.
    #[method(shortcut = quick_bits)]
    fn getrandbits(vm: &Vm, random: &Native<Random>, k: &Value) -> PyResult {
        if let Some(bits) = quick_bits(vm, &random.to_value(), k) {
            return Ok(bits);
        }
        let count = u64::try_from(vm.to_clamped_index(k)?)
            .map_err(|_| vm.value_error("Cannot convert negative int"))?;
        let mut twister = random.0.borrow_mut();
        let mut next = |wanted: u64| twister.next_word() >> 32_u64.saturating_sub(wanted);
        vm.check_int_size(count)?;
        let mut bytes = Vec::new();
        vm.reserve(&mut bytes, count.div_ceil(32) as usize * 4)?;
        for done in (0..count).step_by(32) {
            vm.check_limits()?;
            bytes.extend(next(count - done).to_le_bytes());
        }
        Ok(vm.new_big_int(UBig::from_le_bytes(&bytes).into()))
    }

    /// A tuple that `setstate` takes.
    #[method]
    fn getstate(vm: &Vm, random: &Native<Random>) -> Ref<Tuple> {
        let twister = random.0.borrow();
        let numbers =
            twister.words.iter().map(|word| i64::from(*word)).chain([twister.position as i64]);
        vm.new_tuple_from(Vec::from_iter(numbers.map(|number| vm.new_int(number))))
    }

    /// Go back to where the generator was at `getstate`.
    #[method]
    fn setstate(vm: &Vm, random: &Native<Random>, state: &Value) -> PyResult<()> {
        let state = state
            .downcast::<Tuple>()
            .ok_or_else(|| vm.type_error("state vector must be a tuple"))?;
        let Some((saved, [position])) = state.split_first_chunk::<{ Twister::SIZE }>() else {
            return Err(vm.value_error("state vector is the wrong size"));
        };
        let mut words = [0; Twister::SIZE];
        for (word, saved) in words.iter_mut().zip(saved) {
            *word = vm.to_integer::<u64>(saved, "C unsigned long")? as u32;
        }
        let position = usize::try_from(vm.to_integer::<i64>(position, "C long")?).ok();
        let position = position
            .filter(|it| *it <= Twister::SIZE)
            .ok_or_else(|| vm.value_error("invalid state"))?;
        random.0.replace(Twister { words, position });
        Ok(())
    }
}

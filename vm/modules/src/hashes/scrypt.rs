//! `hashlib.scrypt`.

use taipan_builtins::buffer::Buffer;
use taipan_object::BYTES_PER_UNIT;
use taipan_object::prelude::*;

/// What `maxmem=0` stands for.
const USUAL_MEMORY: u128 = 32 << 20;
/// A derivation cannot be stopped halfway. The memory limit bounds one lane, and where a VM may
/// have to halt, this bounds the bytes that several lanes mix.
const MOST_MIXED: u128 = 256 << 20;

fn unsigned(vm: &Vm, value: &Value) -> PyResult<u64> {
    if vm.to_clamped_index(value)? < 0 {
        return Err(vm.value_error("Cannot convert negative int"));
    }
    vm.to_integer(value, "C unsigned long")
}

#[natives("_hashlib")]
pub(super) mod function {
    /// A key of `dklen` bytes that is derived from a password at a cost in memory, as in RFC 7914.
    #[function(name = "scrypt")]
    fn derive(
        vm: &Vm,
        #[named] password: Buffer,
        #[keyword] salt: Buffer,
        n: &Value,
        r: &Value,
        p: &Value,
        #[default(0)] maxmem: i64,
        #[default(64)] dklen: i64,
    ) -> PyResult<Vec<u8>> {
        let (n, r, p) = (unsigned(vm, n)?, unsigned(vm, r)?, unsigned(vm, p)?);
        if n < 2 || !n.is_power_of_two() {
            return Err(vm.value_error("n must be a power of 2."));
        }
        if !(0..=i32::MAX.into()).contains(&maxmem) {
            return Err(vm.value_error("maxmem must be positive and smaller than 2147483647"));
        }
        if !(1..=i32::MAX.into()).contains(&dklen) {
            return Err(vm.value_error("dklen must be greater than 0 and smaller than 2147483647"));
        }
        let invalid = || vm.value_error("Invalid parameter combination for n, r, p, maxmem.");
        if r.checked_mul(p).is_none_or(|product| !(1..1 << 30).contains(&product)) {
            return Err(invalid());
        }
        let block = 128 * u128::from(r);
        let memory = block * (u128::from(n) + u128::from(p) + 2);
        let allowed = if maxmem == 0 { USUAL_MEMORY } else { maxmem as u128 };
        if memory > allowed {
            return Err(vm.value_error(format!(
                "memory limit exceeded: scrypt needs {memory} bytes, and maxmem allows {allowed}"
            )));
        }
        let mixed = block * u128::from(n) * u128::from(p);
        if p > 1 && mixed > MOST_MIXED && vm.may_halt() {
            return Err(vm.value_error(
                "in a VM with limits, scrypt with p above 1 needs n * r * p of at most 2**21",
            ));
        }
        let parameters =
            ::scrypt::Params::new(n.ilog2() as u8, r as u32, p as u32).map_err(|_| invalid())?;
        let (password, salt, mut key) = (password.snapshot(vm)?, salt.snapshot(vm)?, Vec::new());
        vm.fill(&mut key, dklen as usize, 0)?;
        vm.charge(memory as usize)?;
        vm.spend(mixed as usize / BYTES_PER_UNIT)?;
        let (password, salt) = (&*password.bytes(), &*salt.bytes());
        let derived = vm.without_turn(|| ::scrypt::scrypt(password, salt, &parameters, &mut key));
        derived.map(|()| key).map_err(|_| invalid())
    }
}

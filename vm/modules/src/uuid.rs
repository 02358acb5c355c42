//! `_uuid`: the time-based identifiers of RFC 9562.

use std::cell::Cell;

use taipan_builtins::os::{OrRaise, host};
use taipan_host::Clock;
use taipan_object::prelude::*;

pub static MODULE: ModuleDef =
    ModuleDef::new("_uuid", "The native part of `uuid`.").members(&[functions::MEMBERS]);

/// The ticks of 100 ns from the start of the Gregorian calendar to that of 1970.
const TICKS_BEFORE_1970: u64 = 0x01b2_1dd2_1381_4000;
/// `SafeUUID.unsafe`: no other process is asked whether it has made the same identifier.
const UNSAFE: i32 = -1;

#[derive(Default)]
struct Generator {
    latest_tick: Cell<u64>,
    node: Cell<Option<u64>>,
}

impl Generator {
    /// Never the same twice, even if the clock stands still or goes back.
    fn next_tick(&self, vm: &Vm) -> PyResult<u64> {
        let now = host(vm).clocks().now(Clock::WALL).or_raise(vm)? / 100;
        self.latest_tick
            .update(|latest| (latest + 1).max(TICKS_BEFORE_1970.wrapping_add(now as u64)));
        Ok(self.latest_tick.get())
    }

    fn node(&self, vm: &Vm) -> PyResult<u64> {
        if let Some(node) = self.node.get() {
            return Ok(node);
        }
        let node = vm.call(&vm.import_from("uuid", "getnode")?, &[])?;
        vm.to_integer(&node, "C unsigned long").inspect(|&node| self.node.set(Some(node)))
    }
}

#[natives("_uuid")]
mod functions {
    #[constant(name = "has_uuid_generate_time_safe")]
    const TELLS_SAFETY: i32 = 1;
    /// The node comes from `uuid.getnode`, which must not ask for it here in turn.
    #[constant(name = "has_stable_extractable_node")]
    const FINDS_NODE: i32 = 0;

    /// Return the 16 bytes of a new version 1 UUID, and the value of its `SafeUUID`.
    #[function]
    fn generate_time_safe(vm: &Vm) -> PyResult<(Vec<u8>, i32)> {
        let generator = vm.state::<Generator>();
        let (node, tick) = (generator.node(vm)?, generator.next_tick(vm)?);
        // Drawn each time, so that the two sides of a fork differ.
        let mut sequence = [0; 2];
        host(vm).fill_random(&mut sequence).or_raise(vm)?;
        let time = tick << 32 | (tick >> 32 & 0xffff) << 16 | 0x1000 | tick >> 48 & 0xfff;
        let rest = u64::from(u16::from_be_bytes(sequence) & 0x3fff | 0x8000) << 48
            | node & 0xffff_ffff_ffff;
        Ok(([time.to_be_bytes(), rest.to_be_bytes()].concat(), UNSAFE))
    }
}

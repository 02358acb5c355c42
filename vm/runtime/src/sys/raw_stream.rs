//! An unbuffered text stream over a descriptor.

use taipan_builtins::os::{OrRaise, host};
use taipan_object::prelude::*;

static RAW_STREAM: ClassDef =
    ClassDef::new("raw_stream").payload::<RawStream>().members(&[methods::MEMBERS]);

#[derive(Payload)]
#[payload(RAW_STREAM)]
pub struct RawStream(pub i32);

#[natives]
mod methods {
    #[method]
    fn write(vm: &Vm, this: &Native<RawStream>, text: &Str) -> PyResult<usize> {
        host(vm).descriptors().and_then(|it| it.write_all(this.0, text.as_bytes())).or_raise(vm)?;
        Ok(text.len())
    }

    #[method]
    fn flush(_this: &Value) {}
}

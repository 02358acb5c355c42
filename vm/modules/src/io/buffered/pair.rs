//! `BufferedRWPair`.

use taipan_object::prelude::*;

use super::{READER, WRITER};
use crate::cleanup::finally;
use crate::io::DEFAULT_BUFFER_SIZE;
use crate::io::base::BUFFERED_BASE;
use crate::io::wrapped::Wrapped;

pub static PAIR: ClassDef = ClassDef::new("_io.BufferedRWPair")
    .doc("Reads one raw stream and writes to another, each through a buffer.")
    .bases(&[BUFFERED_BASE.id()])
    .payload::<Pair>()
    .subclassable()
    .members(&[methods::MEMBERS, delegated::MEMBERS]);

#[derive(Payload, Default)]
#[payload(PAIR)]
struct Pair {
    reader: Wrapped,
    writer: Wrapped,
}

macro_rules! delegate {
    ($($side:ident: $($method:ident)*;)*) => {
        #[natives("BufferedRWPair")]
        mod delegated {
            $($(
                #[method]
                fn $method(vm: &Vm, pair: &Native<Pair>, args: &[Value]) -> PyResult {
                    pair.$side.call(vm, stringify!($method), args)
                }
            )*)*
        }
    };
}

delegate! {
    reader: read peek read1 readinto readinto1 readable;
    writer: write flush writable;
}

#[natives("BufferedRWPair")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<Native<Pair>>> {
        vm.new_instance(class, Pair::default())
    }

    #[method(parameters = "reader, writer, buffer_size=DEFAULT_BUFFER_SIZE, /")]
    fn __init__(
        vm: &Vm,
        pair: &Native<Pair>,
        reader: Value,
        writer: Value,
        #[default(DEFAULT_BUFFER_SIZE as isize)] buffer_size: isize,
    ) -> PyResult<()> {
        crate::io::base::require(vm, &writer, "writable")?;
        let size = vm.value(buffer_size)?;
        pair.reader
            .attach(vm, &vm.construct(vm.class(&READER), Args::new(&[reader, size.clone()]))?);
        pair.writer.attach(vm, &vm.construct(vm.class(&WRITER), Args::new(&[writer, size]))?);
        Ok(())
    }

    /// Close both streams.
    #[method]
    fn close(vm: &Vm, pair: &Native<Pair>) -> PyResult<()> {
        let close = |side: &Wrapped| side.call(vm, "close", &[]).map(drop);
        finally(vm, close(&pair.writer), || close(&pair.reader))
    }

    /// Say whether either stream is a terminal.
    #[method]
    fn isatty(vm: &Vm, pair: &Native<Pair>) -> PyResult<bool> {
        let is_terminal = |side: &Wrapped| vm.is_true(&side.call(vm, "isatty", &[])?);
        Ok(is_terminal(&pair.writer)? || is_terminal(&pair.reader)?)
    }

    #[getter]
    fn closed(vm: &Vm, pair: &Native<Pair>) -> PyResult {
        vm.get_attr(&pair.writer.get(vm)?, "closed")
    }
}

//! Compressors that end with one `flush`, and decompressors that keep their unread input.

use std::cell::Cell;

use taipan_builtins::buffer::{Buffer, Reading};
use taipan_object::prelude::*;

use super::{Engine, bz2, finish, run};
use crate::offload::Exclusive;

#[derive(Payload)]
#[payload(bz2::COMPRESSOR)]
pub(super) struct Compressor(Counted<Exclusive<Option<Box<dyn Engine>>>>);

impl Compressor {
    pub fn create(
        vm: &Vm,
        class: &Class,
        engine: impl Engine + 'static,
        footprint: usize,
    ) -> PyResult {
        vm.value(
            vm.new_instance(class, Compressor(Exclusive::new(Some(Box::new(engine)), footprint))),
        )
    }
}

#[natives]
pub(super) mod compressor {
    /// Take in data, and return whatever output is ready.
    #[method]
    fn compress(vm: &Vm, compressor: &Native<Compressor>, data: Buffer) -> PyResult<Vec<u8>> {
        let mut engine = compressor.0.claim(vm)?;
        let engine =
            engine.as_deref_mut().ok_or_else(|| vm.value_error("Compressor has been flushed"))?;
        Ok(run(vm, engine, || data.bytes(), usize::MAX, false)?.output)
    }

    /// End the stream, and return the rest of the output.
    #[method]
    fn flush(vm: &Vm, compressor: &Native<Compressor>) -> PyResult<Vec<u8>> {
        let engine = compressor.0.claim(vm)?.take();
        let mut engine = engine.ok_or_else(|| vm.value_error("Repeated call to flush()"))?;
        let output = finish(vm, &mut *engine);
        compressor.0.footprint.set(0);
        output
    }
}

struct Pipe {
    engine: Box<dyn Engine>,
    input: Vec<u8>,
    /// How much of the input has been read.
    read: usize,
}

#[derive(Payload)]
#[payload(bz2::DECOMPRESSOR)]
pub(super) struct Decompressor {
    pipe: Counted<Exclusive<Pipe>>,
    /// The memory that the engine began with.
    first_footprint: usize,
    needs_input: Cell<bool>,
    /// Empty until the stream ends.
    unused: Field<Ref<Bytes>>,
    /// An object that answers for memory which the engine shares with it, or `None`.
    owner: Value,
}

impl Decompressor {
    fn recount(&self, engine: &dyn Engine, input: &Vec<u8>) {
        self.pipe.footprint.set(self.first_footprint + engine.growth() + input.capacity());
    }

    pub fn check(&self, vm: &Vm) -> PyResult<Option<i32>> {
        Ok(self.pipe.claim(vm)?.engine.check())
    }

    pub fn create(
        vm: &Vm,
        class: &Class,
        engine: impl Engine + 'static,
        footprint: usize,
    ) -> PyResult {
        Decompressor::sharing(vm, class, engine, footprint, Value::NONE)
    }

    pub fn sharing(
        vm: &Vm,
        class: &Class,
        engine: impl Engine + 'static,
        footprint: usize,
        owner: Value,
    ) -> PyResult {
        let pipe = Exclusive::new(
            Pipe { engine: Box::new(engine), input: Vec::new(), read: 0 },
            footprint,
        );
        vm.value(vm.new_instance(
            class,
            Decompressor {
                pipe,
                first_footprint: footprint,
                needs_input: Cell::new(true),
                unused: Field::empty(),
                owner,
            },
        ))
    }
}

#[natives]
pub(super) mod decompressor {
    /// Take in data, and return the output, or at most `max_length` bytes of it.
    #[method]
    fn decompress(
        vm: &Vm,
        decompressor: &Native<Decompressor>,
        #[named] data: Buffer,
        #[default(-1)] max_length: isize,
    ) -> PyResult<Vec<u8>> {
        let Pipe { engine, input, read } = &mut *decompressor.pipe.claim(vm)?;
        if eof(decompressor) {
            return Err(vm.raise(Builtin::EOFError, engine.past_the_end()));
        }
        if !data.is_empty() {
            input.drain(..std::mem::take(read));
            vm.reserve(input, data.len())?;
            input.extend_from_slice(&data.bytes());
        }
        let limit = max_length.try_into().unwrap_or(usize::MAX);
        decompressor.recount(&**engine, input);
        decompressor.needs_input.set(false);
        let progress = run(vm, &mut **engine, || Reading::Fixed(&input[*read..]), limit, false);
        if engine.restart_after_fault() {
            *read = input.len();
            decompressor.needs_input.set(true);
        }
        decompressor.recount(&**engine, input);
        let progress = progress?;
        *read += progress.read;
        decompressor
            .needs_input
            .set(*read == input.len() && progress.output.len() < limit && !progress.has_ended);
        if progress.has_ended {
            decompressor.unused.set(vm.try_new_bytes(&std::mem::take(input)[*read..])?);
            decompressor.recount(&**engine, input);
        }
        Ok(progress.output)
    }

    /// Whether the end of the stream has been reached.
    #[getter]
    fn eof(decompressor: &Native<Decompressor>) -> bool {
        !decompressor.unused.is_empty()
    }

    /// False if more output can be had without more input.
    #[getter]
    fn needs_input(decompressor: &Native<Decompressor>) -> bool {
        decompressor.needs_input.get()
    }

    /// What came after the end of the stream.
    #[getter]
    fn unused_data(vm: &Vm, decompressor: &Native<Decompressor>) -> Ref<Bytes> {
        decompressor.unused.get().unwrap_or_else(|| vm.new_bytes(&[]))
    }
}

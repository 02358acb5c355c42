//! `ZstdCompressor`.

use std::cell::Cell;

use taipan_builtins::buffer::Buffer;
use taipan_compress::zstd::{self, Encoder, Error, Mode, Setting};
use taipan_object::prelude::*;

use super::dictionary::{self, Form};
use super::failure;
use super::settings::{Direction, check_level};
use crate::compression::{Engine, Fault, run};
use crate::offload::{self, Exclusive};

pub(super) static CLASS: ClassDef = ClassDef::new("compression.zstd.ZstdCompressor")
    .doc("Compresses frames piece by piece.")
    .payload::<Compressor>()
    .members(&[methods::MEMBERS]);

#[derive(Payload)]
#[payload(CLASS)]
struct Compressor {
    encoder: Counted<Exclusive<Encoder>>,
    last_mode: Cell<i32>,
    /// Answers for the memory that the encoder shares with it.
    dictionary: Value,
}

fn compression_failure(vm: &Vm, error: Error) -> Raised {
    failure(vm, "compress Zstandard data", error)
}

/// An encoder, with what is to follow the input of one call.
struct Writer<'a>(&'a mut Encoder, Mode);

impl Engine for Writer<'_> {
    fn step(&mut self, input: &[u8], output: &mut [u8], is_last: bool) -> Result<bool, Fault> {
        match self.0.step(input, output, if is_last { self.1 } else { Mode::Continue }) {
            Ok(is_done) => Ok(is_done && is_last),
            Err(error) => Err(Box::new(move |vm| compression_failure(vm, error))),
        }
    }

    fn totals(&self) -> (u64, u64) {
        (self.0.totals.read, self.0.totals.written)
    }
}

/// Given all the rest of a frame and room for it, the library reads it in place. That is faster, and
/// gives the bytes that CPython does, but cannot be stopped.
fn end_in_one_piece(vm: &Vm, encoder: &mut Encoder, data: Buffer) -> PyResult<Vec<u8>> {
    let data = offload::steady(vm, data)?;
    let (mut output, start) = (Vec::new(), encoder.totals.read);
    let mut room = zstd::compressed_bound(data.len());
    loop {
        vm.reserve(&mut output, room)?;
        let unread = (encoder.totals.read - start) as usize..data.len();
        let is_done = offload::with_bytes(vm, data.bytes(), unread, |part| {
            encoder.append(part, &mut output, Mode::EndFrame)
        });
        if is_done.map_err(|error| compression_failure(vm, error))? {
            return vm.burn((data.len() / 16) as u32).map(|()| output);
        }
        room = zstd::LARGEST_BLOCK;
    }
}

impl Compressor {
    fn write(&self, vm: &Vm, data: Buffer, mode: Mode) -> PyResult<Vec<u8>> {
        let encoder = &mut *self.encoder.claim(vm)?;
        let output = self.encode(vm, encoder, data, mode);
        if output.is_err() {
            encoder.abandon_frame();
        }
        self.last_mode.set(if output.is_ok() { mode } else { Mode::EndFrame } as i32);
        let footprint = encoder.footprint();
        vm.note_growth(footprint.saturating_sub(self.encoder.footprint.replace(footprint)));
        output
    }

    fn encode(
        &self,
        vm: &Vm,
        encoder: &mut Encoder,
        data: Buffer,
        mode: Mode,
    ) -> PyResult<Vec<u8>> {
        if vm.may_halt() && self.is_between_frames() {
            if mode == Mode::EndFrame {
                let size = Some(data.len() as u64);
                encoder.pledge(size).map_err(|error| compression_failure(vm, error))?;
            }
            let forecast = encoder.forecast();
            vm.check_room(forecast.saturating_sub(self.encoder.footprint.get()))?;
            vm.note_growth(forecast.saturating_sub(self.encoder.footprint.replace(forecast)));
        }
        if mode == Mode::EndFrame && (!vm.may_halt() || data.len() <= zstd::LARGEST_BLOCK) {
            return end_in_one_piece(vm, encoder, data);
        }
        let (writer, is_last) = (&mut Writer(encoder, mode), mode != Mode::Continue);
        Ok(run(vm, writer, || data.bytes(), usize::MAX, is_last)?.output)
    }

    fn is_between_frames(&self) -> bool {
        self.last_mode.get() == Mode::EndFrame as i32
    }
}

fn mode_of(number: i32) -> Option<Mode> {
    [Mode::Continue, Mode::EndBlock, Mode::EndFrame].into_iter().find(|&it| it as i32 == number)
}

#[natives("ZstdCompressor")]
mod methods {
    #[constant]
    const CONTINUE: i32 = Mode::Continue as i32;
    #[constant]
    const FLUSH_BLOCK: i32 = Mode::EndBlock as i32;
    #[constant]
    const FLUSH_FRAME: i32 = Mode::EndFrame as i32;

    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        #[named]
        #[or_none]
        level: Option<&Value>,
        #[or_none] options: Option<&Value>,
        #[or_none] zstd_dict: Option<&Value>,
    ) -> PyResult<Ref<Native<Compressor>>> {
        let mut encoder = Encoder::new().ok_or_else(|| vm.memory_error())?;
        let mut chosen_level = zstd::DEFAULT_LEVEL;
        let mut set = |setting, value| {
            if setting == Setting::LEVEL {
                chosen_level = value;
            }
            // The limits could neither stop the library's own threads nor count their memory.
            let is_withheld = setting == Setting::WORKERS && value > 0 && vm.may_halt();
            encoder.set(setting, if is_withheld { 0 } else { value })
        };
        match (level, options) {
            (Some(_), Some(_)) => {
                return Err(vm.type_error("Only one of level or options should be used."));
            }
            (Some(level), None) if vm.has_index(level) => {
                let level = check_level(vm, i32::try_from(vm.to_big_int(level)?).ok())?;
                set(Setting::LEVEL, level).map_err(|error| compression_failure(vm, error))?;
            }
            (Some(_), None) => return Err(vm.type_error("invalid type for level, expected int")),
            (None, Some(options)) => Direction::Compression.apply(vm, options, set)?,
            (None, None) => {}
        }
        let mut owner = Value::NONE;
        if let Some(argument) = zstd_dict {
            let (dictionary, form) = dictionary::with_form(vm, argument, Form::Undigested)?;
            let loaded = match form {
                Form::Digested => encoder.use_digest(dictionary.encoder_digest(vm, chosen_level)?),
                _ => encoder.use_content(dictionary.content(), form == Form::Prefix),
            };
            loaded.map_err(|it| dictionary::loading_failure(vm, Direction::Compression, it))?;
            owner = dictionary.into();
        }
        let footprint = encoder.footprint();
        let (encoder, last_mode) = (Exclusive::new(encoder, footprint), Cell::new(FLUSH_FRAME));
        vm.new_instance(class, Compressor { encoder, last_mode, dictionary: owner })
    }

    /// Take in data, and return whatever output is ready. `mode` may end the block or the frame.
    #[method(parameters = "/, data, mode=ZstdCompressor.CONTINUE")]
    fn compress(
        vm: &Vm,
        this: &Native<Compressor>,
        #[named] data: Buffer,
        #[default(0)] mode: i32,
    ) -> PyResult<Vec<u8>> {
        let mode = mode_of(mode).ok_or_else(|| {
            vm.value_error(
                "mode argument wrong value, it should be one of ZstdCompressor.CONTINUE, \
                 ZstdCompressor.FLUSH_BLOCK, ZstdCompressor.FLUSH_FRAME.",
            )
        })?;
        this.write(vm, data, mode)
    }

    /// End the frame or only the block, and return the output that was held back.
    #[method(parameters = "/, mode=ZstdCompressor.FLUSH_FRAME")]
    fn flush(
        vm: &Vm,
        this: &Native<Compressor>,
        #[named]
        #[default(2)]
        mode: i32,
    ) -> PyResult<Vec<u8>> {
        let mode = mode_of(mode).filter(|&mode| mode != Mode::Continue).ok_or_else(|| {
            vm.value_error(
                "mode argument wrong value, it should be ZstdCompressor.FLUSH_FRAME or \
                 ZstdCompressor.FLUSH_BLOCK.",
            )
        })?;
        this.write(vm, vm.new_bytes(&[]).into(), mode)
    }

    /// Say how much data the next frame will hold, so that its header can. None means unknown.
    #[method]
    fn set_pledged_input_size(vm: &Vm, this: &Native<Compressor>, size: &Value) -> PyResult<()> {
        const LIMIT: u64 = zstd::SIZE_LIMIT;
        let read = || {
            u64::try_from(vm.to_big_int(size)?).ok().filter(|&size| size < LIMIT).ok_or_else(|| {
                vm.value_error(format!("size argument should be a positive int less than {LIMIT}"))
            })
        };
        let size = (!size.is_none()).then(read).transpose()?;
        let mut encoder = this.encoder.claim(vm)?;
        if !this.is_between_frames() {
            return Err(vm.value_error(
                "set_pledged_input_size() method must be called when last_mode == FLUSH_FRAME",
            ));
        }
        encoder.pledge(size).map_err(|it| failure(vm, "set pledged uncompressed content size", it))
    }

    /// The mode of the last call. It is FLUSH_FRAME between frames.
    #[getter]
    fn last_mode(this: &Native<Compressor>) -> i32 {
        this.last_mode.get()
    }
}

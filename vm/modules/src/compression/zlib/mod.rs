//! `zlib`.

mod engine;

use std::cell::Cell;

use taipan_builtins::buffer::Buffer;
use taipan_compress::Code;
use taipan_object::prelude::*;

use self::engine::{Deflater, FINISH, Inflater, NO_FLUSH, failure};
use super::run;
use super::stream::{self, Decompressor};
use crate::binascii::Checksum;
use crate::offload::{self, Exclusive};

pub static MODULE: ModuleDef =
    ModuleDef::new("zlib", "The deflate format, bare or wrapped as zlib or gzip.")
        .members(&[functions::MEMBERS])
        .classes(&[&ERROR, &BUFFERING_DECOMPRESSOR])
        .init(add_constants);

static ERROR: ClassDef =
    ClassDef::new("zlib.error").bases(&[Builtin::Exception.id()]).subclassable();

static COMPRESS: ClassDef =
    ClassDef::new("zlib.Compress").payload::<Compress>().members(&[compress::MEMBERS]);

static DECOMPRESS: ClassDef =
    ClassDef::new("zlib.Decompress").payload::<Decompress>().members(&[decompress::MEMBERS]);

static BUFFERING_DECOMPRESSOR: ClassDef = ClassDef::new("zlib._ZlibDecompressor")
    .doc("Decompresses a stream piece by piece.")
    .payload::<Decompressor>()
    .members(&[buffering::MEMBERS, stream::decompressor::MEMBERS]);

fn add_constants(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    let strategies = ["Z_DEFAULT_STRATEGY", "Z_FILTERED", "Z_HUFFMAN_ONLY", "Z_RLE", "Z_FIXED"];
    let flushes = [
        "Z_NO_FLUSH",
        "Z_PARTIAL_FLUSH",
        "Z_SYNC_FLUSH",
        "Z_FULL_FLUSH",
        "Z_FINISH",
        "Z_BLOCK",
        "Z_TREES",
    ];
    let others = [
        ("MAX_WBITS", 15),
        ("DEFLATED", 8),
        ("DEF_MEM_LEVEL", 8),
        ("DEF_BUF_SIZE", 16 << 10),
        ("Z_NO_COMPRESSION", 0),
        ("Z_BEST_SPEED", 1),
        ("Z_BEST_COMPRESSION", 9),
        ("Z_DEFAULT_COMPRESSION", -1),
    ];
    for (name, number) in
        strategies.into_iter().zip(0..).chain(flushes.into_iter().zip(0..)).chain(others)
    {
        namespace.set_name(name, vm.new_int(number));
    }
    Ok(())
}

/// For a stream that could not be made.
fn refusal(vm: &Vm, code: Code, message: &str) -> Raised {
    if code == Code::MEMORY { vm.memory_error() } else { vm.value_error(message) }
}

const INVALID_OPTION: &str = "Invalid initialization option";
const INVALID_STATE: &str = "Inconsistent stream state";

fn inflater(vm: &Vm, window_bits: i32, dictionary: Option<Buffer>) -> PyResult<Inflater> {
    let dictionary = dictionary.map(|bytes| bytes.bytes().to_vec()).unwrap_or_default();
    Inflater::new(window_bits, dictionary).map_err(|code| refusal(vm, code, INVALID_OPTION))
}

#[natives("zlib")]
mod functions {
    #[constant(name = "ZLIB_VERSION", alias = "ZLIB_RUNTIME_VERSION")]
    fn version() -> &'static str {
        taipan_compress::zlib_version()
    }

    /// The Adler-32 checksum of the data, going on from `value`.
    #[function(parameters = "data, value=1, /")]
    fn adler32(vm: &Vm, data: Buffer, #[default(Checksum(1))] value: Checksum) -> PyResult<u32> {
        offload::checksum(vm, &data, value.0, zlib_rs::adler32::adler32)
    }

    /// The CRC-32 of the data, going on from `value`.
    #[function(parameters = "data, value=0, /")]
    fn crc32(vm: &Vm, data: Buffer, #[default(Checksum(0))] value: Checksum) -> PyResult<u32> {
        offload::checksum(vm, &data, value.0, zlib_rs::crc32::crc32)
    }

    /// Compress all of the data at once.
    #[function]
    fn compress(
        vm: &Vm,
        data: Buffer,
        #[named]
        #[default(-1)]
        level: i32,
        #[default(15)] wbits: i32,
    ) -> PyResult<Vec<u8>> {
        match Deflater::new(level, wbits, 8, 0) {
            Ok(mut engine) => engine.write(vm, data, FINISH),
            Err(Code::MEMORY) => Err(vm.memory_error()),
            Err(_) => Err(vm.raise(&ERROR, "Bad compression level")),
        }
    }

    /// Decompress a whole stream at once.
    #[function]
    fn decompress(
        vm: &Vm,
        data: Buffer,
        #[named]
        #[default(15)]
        wbits: i32,
        #[default(16384)] bufsize: isize,
    ) -> PyResult<Vec<u8>> {
        if bufsize < 0 {
            return Err(vm.value_error("bufsize must be non-negative"));
        }
        let engine = Inflater::new(wbits, Vec::new());
        let mut engine =
            engine.map_err(|code| failure(vm, code, "preparing to decompress data", None))?;
        let progress = run(vm, &mut engine, || data.bytes(), usize::MAX, false)?;
        if progress.has_ended {
            Ok(progress.output)
        } else {
            Err(failure(vm, Code::BUFFER, "decompressing data", None))
        }
    }

    /// An object that compresses a stream piece by piece.
    #[function]
    fn compressobj(
        vm: &Vm,
        #[named]
        #[default(-1)]
        level: i32,
        #[default(8)] method: i32,
        #[default(15)] wbits: i32,
        #[name("memLevel")]
        #[default(8)]
        mem_level: i32,
        #[default(0)] strategy: i32,
        zdict: Option<Buffer>,
    ) -> PyResult {
        if method != 8 {
            return Err(vm.value_error(INVALID_OPTION));
        }
        let engine = Deflater::new(level, wbits, mem_level, strategy);
        let mut engine = engine.map_err(|code| refusal(vm, code, INVALID_OPTION))?;
        let primed =
            zdict.map(|dictionary| engine.stream.set_dictionary(&dictionary.bytes())).transpose();
        primed.map_err(|_| vm.value_error("Invalid dictionary"))?;
        Compress::create(vm, engine)
    }

    /// An object that decompresses a stream piece by piece.
    #[function(parameters = "/, wbits=MAX_WBITS, zdict=b''")]
    fn decompressobj(
        vm: &Vm,
        #[named]
        #[default(15)]
        wbits: i32,
        zdict: Option<Buffer>,
    ) -> PyResult {
        let engine = inflater(vm, wbits, zdict)?;
        let (footprint, empty) = (engine.footprint(), Field::new(vm.new_bytes(&[])));
        vm.value(vm.new_native(Decompress {
            engine: Exclusive::new(engine, footprint),
            has_ended: Cell::new(false),
            is_closed: Cell::new(false),
            unused: empty.clone(),
            unread: empty,
        }))
    }
}

/// `None` once the stream has been ended.
#[derive(Payload)]
#[payload(COMPRESS)]
struct Compress(Counted<Exclusive<Option<Deflater>>>);

impl Compress {
    fn create(vm: &Vm, engine: Deflater) -> PyResult {
        let footprint = engine.footprint;
        vm.value(vm.new_native(Compress(Exclusive::new(Some(engine), footprint))))
    }
}

#[natives("Compress")]
mod compress {
    /// Take in data, and return whatever output is ready.
    #[method]
    fn compress(vm: &Vm, this: &Native<Compress>, data: Buffer) -> PyResult<Vec<u8>> {
        let mut engine = this.0.claim(vm)?;
        let engine =
            engine.as_mut().ok_or_else(|| failure(vm, Code::STREAM, "compressing data", None))?;
        engine.write(vm, data, NO_FLUSH)
    }

    /// Return the output that is held back. The default mode also ends the stream.
    #[method]
    fn flush(vm: &Vm, this: &Native<Compress>, #[default(4)] mode: i32) -> PyResult<Vec<u8>> {
        if mode == NO_FLUSH {
            return Ok(Vec::new());
        }
        let mut slot = this.0.claim(vm)?;
        let engine = slot.as_mut().ok_or_else(|| failure(vm, Code::STREAM, "flushing", None))?;
        let output = engine.write(vm, vm.new_bytes(&[]).into(), mode)?;
        if mode == FINISH {
            *slot = None;
            this.0.footprint.set(0);
        }
        Ok(output)
    }

    /// Another stream that goes on from the same point.
    #[method(alias = "__copy__")]
    fn copy(vm: &Vm, this: &Native<Compress>) -> PyResult {
        let engine = this.0.claim(vm)?.as_mut().map_or(Err(Code::STREAM), Deflater::try_clone);
        Compress::create(vm, engine.map_err(|code| refusal(vm, code, INVALID_STATE))?)
    }

    #[method]
    fn __deepcopy__(vm: &Vm, this: &Native<Compress>, _memo: &Value) -> PyResult {
        copy(vm, this)
    }
}

#[derive(Payload)]
#[payload(DECOMPRESS)]
struct Decompress {
    engine: Counted<Exclusive<Inflater>>,
    has_ended: Cell<bool>,
    /// It has been flushed after its end.
    is_closed: Cell<bool>,
    unused: Field<Ref<Bytes>>,
    unread: Field<Ref<Bytes>>,
}

impl Decompress {
    /// With no data, it goes on with the input that is left.
    fn feed(&self, vm: &Vm, data: Option<Buffer>, limit: usize) -> PyResult<Vec<u8>> {
        let engine = &mut *self.engine.claim(vm)?;
        let Some(data) = data.or_else(|| self.unread.get().map(Buffer::from)) else {
            return Ok(Vec::new());
        };
        let progress = run(vm, engine, || data.bytes(), limit, false)?;
        let mut rest = &data.bytes()[progress.read..];
        if let Some(unused) = self.unused.get().filter(|_| progress.has_ended) {
            self.unused.set(vm.try_new_bytes(&[&unused[..], std::mem::take(&mut rest)].concat())?);
            self.has_ended.set(true);
        }
        self.unread.set(vm.try_new_bytes(rest)?);
        Ok(progress.output)
    }
}

#[natives("Decompress")]
mod decompress {
    /// Take in data, and return the output, or at most `max_length` bytes of it.
    #[method]
    fn decompress(
        vm: &Vm,
        this: &Native<Decompress>,
        data: Buffer,
        #[named]
        #[default(0)]
        max_length: isize,
    ) -> PyResult<Vec<u8>> {
        match max_length {
            ..0 => Err(vm.value_error("max_length must be non-negative")),
            0 => this.feed(vm, Some(data), usize::MAX),
            _ => this.feed(vm, Some(data), max_length as usize),
        }
    }

    /// Return the output of all the input that is left.
    #[method]
    fn flush(
        vm: &Vm,
        this: &Native<Decompress>,
        #[default(16384)] length: isize,
    ) -> PyResult<Vec<u8>> {
        if length <= 0 {
            return Err(vm.value_error("length must be greater than zero"));
        }
        this.feed(vm, None, usize::MAX).inspect(|_| this.is_closed.set(this.has_ended.get()))
    }

    /// Another stream that goes on from the same point.
    #[method(alias = "__copy__")]
    fn copy(vm: &Vm, this: &Native<Decompress>) -> PyResult {
        if this.is_closed.get() {
            return Err(vm.value_error(INVALID_STATE));
        }
        let footprint = this.engine.footprint.get();
        vm.check_room(footprint)?;
        let engine = this.engine.claim(vm)?.try_clone();
        let engine = engine.map_err(|code| refusal(vm, code, INVALID_STATE))?;
        vm.value(vm.new_native(Decompress {
            engine: Exclusive::new(engine, footprint),
            has_ended: this.has_ended.clone(),
            is_closed: Cell::new(false),
            unused: this.unused.clone(),
            unread: this.unread.clone(),
        }))
    }

    #[method]
    fn __deepcopy__(vm: &Vm, this: &Native<Decompress>, _memo: &Value) -> PyResult {
        copy(vm, this)
    }

    /// Whether the end of the stream has been reached.
    #[getter]
    fn eof(this: &Native<Decompress>) -> bool {
        this.has_ended.get()
    }

    /// What came after the end of the stream.
    #[getter]
    fn unused_data(this: &Native<Decompress>) -> Value {
        this.unused.get_or_none()
    }

    /// The input that `max_length` kept from being read.
    #[getter]
    fn unconsumed_tail(this: &Native<Decompress>) -> Value {
        this.unread.get_or_none()
    }
}

#[natives("_ZlibDecompressor")]
mod buffering {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        #[named]
        #[default(15)]
        wbits: i32,
        zdict: Option<Buffer>,
    ) -> PyResult {
        let engine = inflater(vm, wbits, zdict)?;
        let footprint = engine.footprint();
        Decompressor::create(vm, class, engine, footprint)
    }
}

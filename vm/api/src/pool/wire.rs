//! What a host and a worker say to each other.
//!
//! A frame is a length, a head, and two packets: the *notes*, with released handles and errors, and
//! the values. A worker's heads are of fixed size and its packets are held to a number of items, so
//! what the host allocates is bounded by the call's limits.

use std::error::Error as _;
use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;
use std::{any, error, fmt};

use serde::{Deserialize, Serialize};

use crate::binding::{
    Foreign, Handle, Item, Malformed, Options, Packet, Reader, Request, Shape, Work,
};
use crate::error::Details;
use crate::{Error, ErrorKind, Frame, Limits, Result};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const LENGTH_SIZE: usize = size_of::<u64>();

#[derive(Serialize, Deserialize)]
#[serde(remote = "Limits")]
struct LimitsOnWire {
    time: Option<Duration>,
    fuel: Option<u64>,
    memory: Option<usize>,
    depth: Option<usize>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Setup {
    pub preload: Vec<String>,
    /// Each with whether it may be written.
    pub folders: Vec<(OsString, bool)>,
    pub native_code: bool,
    #[serde(with = "LimitsOnWire")]
    pub limits: Limits,
}

/// Those that answer have a value, or else an error among the notes.
#[derive(Serialize, Deserialize)]
pub enum ToWorker<'a> {
    Request {
        #[serde(borrow)]
        request: Request<'a>,
        #[serde(with = "LimitsOnWire")]
        limits: Limits,
        options: Options,
    },
    /// Answers the latest `Call` or `Describe`.
    Returned,
    Finished {
        number: u64,
    },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum ToHost {
    /// The notes have the failures of a batch, and last the call's own error if it `has_failed`.
    Reply {
        has_failed: bool,
    },
    Call {
        handle: u64,
    },
    Describe {
        handle: u64,
    },
    Start {
        handle: u64,
        number: u64,
    },
    Cancel {
        number: u64,
    },
    /// With bytes to write, or none in order to flush.
    Output {
        is_errors: bool,
    },
    /// Another record of a batch is done.
    Progress,
}

/// A packet with numbers for its handles.
#[derive(Serialize, Deserialize)]
struct Counts {
    items: usize,
    text: usize,
    shapes: usize,
    handles: usize,
}

fn put(value: &impl Serialize, out: &mut Vec<u8>) {
    postcard::to_io(value, out).expect("writing plain data to memory cannot fail");
}

fn put_packet(packet: &Packet, number_of: &mut dyn FnMut(&Handle) -> u64, out: &mut Vec<u8>) {
    let Packet { items, text, shapes, handles } = packet;
    put(
        &Counts {
            items: items.len(),
            text: text.len(),
            shapes: shapes.len(),
            handles: handles.len(),
        },
        out,
    );
    items.iter().for_each(|item| put(item, out));
    out.extend_from_slice(text);
    shapes.iter().for_each(|shape| put_packet(shape.packet(), number_of, out));
    handles.iter().for_each(|handle| put(&number_of(handle), out));
}

pub fn put_frame(
    head: &impl Serialize,
    packets: [&Packet; 2],
    mut number_of: impl FnMut(&Handle) -> u64,
    out: &mut Vec<u8>,
) {
    let start = out.len();
    out.extend([0; LENGTH_SIZE]);
    put(head, out);
    packets.into_iter().for_each(|packet| put_packet(packet, &mut number_of, out));
    let length = (out.len() - start - LENGTH_SIZE) as u64;
    out[start..][..LENGTH_SIZE].copy_from_slice(&length.to_le_bytes());
}

/// Reads what follows a frame's length.
pub struct Decoder<'a, Resolve> {
    pub rest: &'a [u8],
    /// How many more items, shapes and handles the frame may have.
    pub allowance: usize,
    pub resolve: Resolve,
}

impl<'a, Resolve: FnMut(u64) -> Option<Handle>> Decoder<'a, Resolve> {
    pub fn frame<Head: Deserialize<'a>>(mut self) -> Result<(Head, Packet, Packet), Malformed> {
        Ok((self.take()?, self.packet(true)?, self.packet(true)?))
    }

    fn take<T: Deserialize<'a>>(&mut self) -> Result<T, Malformed> {
        let value;
        (value, self.rest) = postcard::take_from_bytes(self.rest).map_err(|_| Malformed)?;
        Ok(value)
    }

    fn packet(&mut self, may_refer: bool) -> Result<Packet, Malformed> {
        let Counts { items, text, shapes, handles } = self.take()?;
        let references = shapes.saturating_add(handles);
        let left = self.allowance.checked_sub(items.saturating_add(references.saturating_mul(2)));
        self.allowance = left.filter(|_| may_refer || references == 0).ok_or(Malformed)?;
        let mut packet = Packet::default();
        packet.items.reserve(items.min(self.rest.len()));
        for _ in 0..items {
            packet.items.push(self.take()?);
        }
        packet.text = self.rest.split_off(..text).ok_or(Malformed)?.to_vec();
        for _ in 0..shapes {
            packet.shapes.push(Shape::new(self.packet(false)?).ok_or(Malformed)?);
        }
        for _ in 0..handles {
            let number = self.take()?;
            packet.handles.push((self.resolve)(number).ok_or(Malformed)?);
        }
        Ok(packet)
    }
}

/// Carries the source of a host's error to a worker and back, as a handle that can do nothing.
pub struct Cause(pub Arc<dyn error::Error + Send + Sync>);

impl Foreign for Cause {
    fn call(&self, _: &Packet, _: &mut Packet) -> Result<()> {
        Err(Malformed.into())
    }

    fn describe(&self, _: &mut Packet) -> Result<()> {
        Err(Malformed.into())
    }

    fn start(&self) -> Work {
        Box::pin(std::future::ready(Err(Malformed.into())))
    }
}

/// What a worker has for a [`Cause`].
struct RemoteCause(Handle);

impl fmt::Debug for RemoteCause {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an error of the host's")
    }
}

impl fmt::Display for RemoteCause {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, out)
    }
}

impl error::Error for RemoteCause {}

/// A worker cannot claim to be of the kind `Worker`.
const KINDS: [ErrorKind; 7] = {
    use ErrorKind::*;
    [Exception, TimeLimit, FuelLimit, MemoryLimit, OutputLimit, Interrupted, Panic]
};

/// A worker sends a traceback in words, since a host must not parse a script to make one.
pub fn put_error(error: &Error, is_worker: bool, out: &mut Packet) {
    let count = |count: usize| Item::Int(count as i64);
    out.push(count(KINDS.iter().position(|kind| *kind == error.kind()).unwrap_or(0)));
    out.push(count(error.0.is_uncopyable.into()));
    let traceback = if is_worker { error.traceback() } else { String::new() };
    [error.type_name(), error.message(), &traceback]
        .into_iter()
        .for_each(|text| out.push_str(text));
    out.push(count(error.0.bases.len()));
    error.0.bases.iter().for_each(|base| out.push_str(base));
    out.push(count(error.frames().len()));
    for Frame { file, line, function } in error.frames() {
        out.push_str(file);
        out.push(Item::Int((*line).into()));
        out.push_str(function);
    }
    let cause: Option<Handle> = match is_worker {
        true => {
            error.source().and_then(|it| it.downcast_ref::<RemoteCause>()).map(|it| it.0.clone())
        }
        false => error.0.source.clone().map(|source| Arc::new(Cause(source)) as _),
    };
    let cause = cause.map_or(Item::None, |cause| Item::Function { handle: out.add_handle(cause) });
    out.push(cause);
}

pub fn take_error(notes: &mut Reader<'_>, is_worker: bool) -> Result<Error, Malformed> {
    let kind = *KINDS.get(notes.int::<usize>()?).ok_or(Malformed)?;
    let mut details =
        Details { kind, is_uncopyable: notes.int::<u8>()? == 1, ..Details::default() };
    (details.type_name, details.message) = (notes.str()?.into(), notes.str()?.into());
    details.traceback = String::from(notes.str()?).into();
    for _ in 0..notes.int::<usize>()? {
        details.bases.push(notes.str()?.into());
    }
    for _ in 0..notes.int::<usize>()? {
        details.frames.push(Frame {
            file: notes.str()?.into(),
            line: notes.int()?,
            function: notes.str()?.into(),
        });
    }
    if let Item::Function { handle } = *notes.item()? {
        let handle = notes.handle(handle)?;
        details.source = match is_worker {
            true => Some(Arc::new(RemoteCause(handle.clone()))),
            false => (&**handle as &dyn any::Any).downcast_ref::<Cause>().map(|it| it.0.clone()),
        };
    }
    Ok(Error(Box::new(details)))
}

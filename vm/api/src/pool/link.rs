//! The host's end of the socket to one worker. It never blocks, so a worker cannot hold the host by
//! not reading.

use std::collections::HashMap;
use std::io::{self, ErrorKind, Read};
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use taipan_sandbox::{Bell, Process, wait_for};

use super::wire::{self, Decoder, LENGTH_SIZE, ToHost, ToWorker};
use super::{Pool, SharedTemplate, locked};
use crate::binding::{BYTES_PER_OBJECT, Handle, Malformed, Packet};
use crate::{Error, Result};

/// Why a worker can no longer be used.
#[derive(Clone, Copy)]
pub enum Fault {
    Died,
    Lied,
    Overran,
    Unstoppable,
}

impl From<Malformed> for Fault {
    fn from(_: Malformed) -> Fault {
        Fault::Lied
    }
}

pub struct Message {
    pub head: ToHost,
    pub errors: Vec<Error>,
    pub values: Packet,
    /// What the head names, if it names a handle.
    pub subject: Option<Handle>,
}

/// Dropping it kills the worker.
pub struct Link {
    template: SharedTemplate,
    process: Process,
    has_ended: bool,
    /// The child of a `fork` must not talk to its parent's worker.
    owner: u32,
    incoming: Vec<u8>,
    /// How much of `incoming` has been taken, and of `outgoing` sent.
    taken: usize,
    outgoing: Vec<u8>,
    sent: usize,
    /// All that the worker can name.
    lent: HashMap<u64, Handle>,
    last_lent: u64,
}

impl Link {
    pub fn new(pool: &Pool) -> Result<Link> {
        let (template, process) = pool.take_worker()?;
        let (incoming, outgoing, lent, owner) =
            (Vec::new(), Vec::new(), HashMap::new(), std::process::id());
        let link = Link {
            template,
            process,
            has_ended: false,
            owner,
            incoming,
            taken: 0,
            outgoing,
            sent: 0,
            lent,
            last_lent: 0,
        };
        link.process.socket.set_nonblocking(true)?;
        Ok(link)
    }

    pub fn id(&self) -> i32 {
        self.process.id
    }

    pub fn is_ours(&self) -> bool {
        self.owner == std::process::id()
    }

    pub fn interrupt(&self) {
        locked(&self.template).as_ref().inspect(|template| template.interrupt(self.id()));
    }

    /// Kills the worker, and says what became of it.
    pub fn end(mut self, fault: Fault) -> String {
        self.has_ended = true;
        let status = locked(&self.template).as_mut().map(|it| it.end_and_report(self.process.id));
        match (fault, status) {
            (Fault::Lied, _) => "was killed for sending a malformed message".into(),
            (Fault::Overran, _) => "was killed for not stopping at its time limit".into(),
            (Fault::Unstoppable, _) => "was killed for not stopping when it was interrupted".into(),
            (Fault::Died, None) => "was killed when its pool was closed".into(),
            (Fault::Died, Some(Ok(status))) if status.signal().is_some() => {
                format!("died of {status}")
            }
            (Fault::Died, _) => "has died".into(),
        }
    }

    pub fn post(&mut self, head: &ToWorker<'_>, error: Option<&Error>, values: &Packet) {
        let mut notes = Packet::default();
        error.inspect(|error| wire::put_error(error, false, &mut notes));
        let lend = |handle: &Handle| {
            self.last_lent += 1;
            self.lent.insert(self.last_lent, handle.clone());
            self.last_lent
        };
        wire::put_frame(head, [&notes, values], lend, &mut self.outgoing);
    }

    /// Sends what it can, waits for up to `timeout`, and reads what has come.
    pub fn exchange(&mut self, bell: Option<&Bell>, timeout: Duration) -> Result<(), Fault> {
        const MOST_AT_ONCE: u64 = 1 << 20;
        let is_fatal = |error: &io::Error| {
            !matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
        };
        let socket = &self.process.socket;
        if !self.outgoing.is_empty() {
            match self.process.send(&self.outgoing[self.sent..]) {
                Ok(count) => self.sent += count,
                Err(error) if is_fatal(&error) => return Err(Fault::Died),
                Err(_) => {}
            }
            if self.sent == self.outgoing.len() {
                (self.outgoing, self.sent) = (Vec::new(), 0);
            }
        }
        if !wait_for(socket, !self.outgoing.is_empty(), bell, timeout) {
            return Ok(());
        }
        self.incoming.drain(..std::mem::take(&mut self.taken));
        match socket.take(MOST_AT_ONCE).read_to_end(&mut self.incoming) {
            Ok(0) => Err(Fault::Died),
            Err(error) if is_fatal(&error) => Err(Fault::Died),
            _ => Ok(()),
        }
    }

    /// The next whole message, which may stand for at most so many bytes of copies.
    pub fn message(&mut self, most: usize) -> Result<Option<Message>, Fault> {
        let Some((length, rest)) = self.incoming[self.taken..].split_first_chunk::<LENGTH_SIZE>()
        else {
            return Ok(None);
        };
        let length = usize::try_from(u64::from_le_bytes(*length)).ok().filter(|it| *it <= most);
        let Some(frame) = rest.get(..length.ok_or(Fault::Lied)?) else { return Ok(None) };
        self.taken += LENGTH_SIZE + frame.len();
        let resolve = |number| self.lent.get(&number).cloned();
        let (head, notes, values) =
            Decoder { rest: frame, allowance: most / BYTES_PER_OBJECT, resolve }.frame()?;
        if self.taken == self.incoming.len() {
            self.incoming.clear();
            self.incoming.shrink_to(4 << 10);
            self.taken = 0;
        }
        let subject = match head {
            ToHost::Call { handle }
            | ToHost::Describe { handle }
            | ToHost::Start { handle, .. } => {
                Some(self.lent.get(&handle).ok_or(Fault::Lied)?.clone())
            }
            _ => None,
        };
        let (mut notes, mut errors) = (notes.reader(), Vec::new());
        for _ in 0..notes.int::<usize>()? {
            self.lent.remove(&notes.int()?);
        }
        while !notes.is_empty() {
            errors.push(wire::take_error(&mut notes, false)?);
        }
        Ok(Some(Message { head, errors, values, subject }))
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if !self.has_ended && self.is_ours() {
            locked(&self.template).as_ref().inspect(|template| template.end(self.id()));
        }
    }
}

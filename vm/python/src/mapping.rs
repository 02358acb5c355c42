//! `Rule.map`: records go to the guest in batches, so that it can do without the GIL meanwhile.

use std::mem;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use taipan::binding::{Packet, Reply, Terms};

use crate::rule::Rule;
use crate::unpack::{Unpacker, malformed};
use crate::{Object, errors};

/// A batch ends at so many records, or bytes.
const MOST_RECORDS: usize = 256;
const MOST_BYTES: usize = 128 << 10;

/// Where the results go.
pub trait Results<'py> {
    /// Takes one value. If it fails, it has added nothing.
    fn add(&mut self, unpacker: &mut Unpacker<'_, 'py>) -> PyResult<()>;
    fn add_failure(&mut self, exception: Object<'py>) -> PyResult<()>;
    fn count(&self) -> usize;
}

impl<'py> Results<'py> for Vec<Object<'py>> {
    #[inline(always)]
    fn add(&mut self, unpacker: &mut Unpacker<'_, 'py>) -> PyResult<()> {
        unpacker.value().map(|value| self.push(value))
    }

    fn add_failure(&mut self, exception: Object<'py>) -> PyResult<()> {
        self.push(exception);
        Ok(())
    }

    fn count(&self) -> usize {
        self.len()
    }
}

pub struct Mapping<'a, 'py, R> {
    py: Python<'py>,
    rule: &'a Rule,
    terms: Terms,
    keeps_going: bool,
    input: Packet,
    /// How many records `input` holds.
    waiting: usize,
    reply: Reply,
    results: R,
}

impl<'a, 'py, R: Results<'py>> Mapping<'a, 'py, R> {
    pub fn new(
        py: Python<'py>,
        rule: &'a Rule,
        terms: Terms,
        keeps_going: bool,
        results: R,
    ) -> PyResult<Self> {
        rule.owner().engine.turn(py, None)?;
        let (input, reply) = (Packet::default(), Reply::default());
        Ok(Mapping { py, rule, terms, keeps_going, input, waiting: 0, reply, results })
    }

    /// `pack` adds one record's fields.
    #[inline(always)]
    pub fn add(&mut self, pack: impl FnOnce(&mut Packet) -> PyResult<()>) -> PyResult<()> {
        let start = self.input.mark();
        if let Err(error) = pack(&mut self.input) {
            self.input.truncate(start);
            self.flush()?;
            return fail(self.py, &mut self.results, error, self.keeps_going);
        }
        self.waiting += 1;
        if self.waiting == MOST_RECORDS || self.input.size() > MOST_BYTES {
            self.flush()
        } else {
            Ok(())
        }
    }

    /// `reading` says how adding the records ended. An earlier record's error comes before its own.
    pub fn finish(mut self, reading: PyResult<()>) -> PyResult<R> {
        match self.flush().and(reading) {
            Ok(()) => Ok(self.results),
            Err(error) => Err(annotated(self.py, error, self.results.count())),
        }
    }

    fn flush(&mut self) -> PyResult<()> {
        let (py, count, engine) =
            (self.py, mem::take(&mut self.waiting), &self.rule.owner().engine);
        if count == 0 {
            return Ok(());
        }
        let request = self.rule.request(count, self.keeps_going);
        engine.another_turn(py, None)?.ask(
            py,
            &request,
            &self.terms,
            &self.input,
            &mut self.reply,
        )?;
        let Reply { values, failures } = &mut self.reply;
        let mut unpacker = Unpacker::new(py, &engine.host, values.reader(), self.terms.limits.time);
        let mut failures = failures.drain(..);
        for later in (0..count).rev() {
            let start = unpacker.reader;
            let error = match unpacker.reader.skip_absent() {
                true => failures.next().map_or_else(|| malformed(py), |it| errors::to_host(py, it)),
                false => match self.results.add(&mut unpacker) {
                    Ok(()) => continue,
                    Err(error) => error,
                },
            };
            unpacker.reader = start;
            let has_rest =
                unpacker.reader.skip(1).is_ok() && (later == 0 || !unpacker.reader.is_empty());
            fail(py, &mut self.results, error, self.keeps_going && has_rest)?;
        }
        drop(failures);
        self.input.clear();
        self.reply.clear();
        py.check_signals()
    }
}

fn annotated(py: Python<'_>, error: PyErr, record: usize) -> PyErr {
    // The error matters more than a failure to annotate it.
    _ = error.add_note(py, format!("in record {record}"));
    error
}

/// Makes the error the next record's result, or else returns it.
#[cold]
fn fail<'py>(
    py: Python<'py>,
    results: &mut impl Results<'py>,
    error: PyErr,
    keeps_going: bool,
) -> PyResult<()> {
    if !keeps_going
        || !error.is_instance_of::<PyException>(py)
        || errors::is_a(py, &error, "InterruptError")
    {
        return Err(error);
    }
    let error = annotated(py, error, results.count());
    results.add_failure(error.into_value(py).into_bound(py).into_any())
}

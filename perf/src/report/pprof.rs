//! Stacks in the format of `pprof`: a gzipped protocol buffer.
//!
//! The messages have those fields of its `profile.proto` that Taipan fills in.

use std::collections::HashMap;
use std::hash::Hash;
use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;

use super::{Call, CallStack};

#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = "1")]
    sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = "4")]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    functions: Vec<Function>,
    /// Other messages hold indices into this. The first must be empty.
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
    #[prost(uint64, tag = "14")]
    default_sample_type: u64,
}

#[derive(Message)]
struct ValueType {
    #[prost(uint64, tag = "1")]
    name: u64,
    #[prost(uint64, tag = "2")]
    unit: u64,
}

#[derive(Message)]
struct Sample {
    /// Innermost first.
    #[prost(uint64, repeated, tag = "1")]
    locations: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    values: Vec<i64>,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(message, repeated, tag = "4")]
    lines: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function: u64,
    #[prost(uint32, tag = "2")]
    number: u32,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    name: u64,
    #[prost(uint64, tag = "4")]
    file: u64,
}

/// Numbers distinct keys from 1, in the order in which they come.
struct Numbering<K> {
    numbers: HashMap<K, u64>,
    keys: Vec<K>,
}

impl<K: Copy + Eq + Hash> Numbering<K> {
    fn new() -> Self {
        Numbering { numbers: HashMap::new(), keys: Vec::new() }
    }

    fn number(&mut self, key: K) -> u64 {
        *self.numbers.entry(key).or_insert_with(|| {
            self.keys.push(key);
            self.keys.len() as u64
        })
    }
}

fn message(stacks: &[CallStack], kind: &str) -> Profile {
    let (mut calls, mut functions, mut strings) =
        (Numbering::new(), Numbering::new(), Numbering::new());
    let samples = stacks.iter().map(|stack| Sample {
        locations: stack.calls.iter().rev().map(|call| calls.number(call)).collect(),
        values: [stack.seconds * 1e9, stack.waiting_seconds * 1e9, stack.bytes as f64]
            .map(|value| value.round() as i64)
            .into(),
    });
    let samples = samples.collect();
    let locations = (1..).zip(calls.keys).map(|(id, Call { function, file, line })| Location {
        id,
        lines: vec![Line { function: functions.number((&**function, &**file)), number: *line }],
    });
    let locations = locations.collect();
    let functions = (1..).zip(functions.keys).map(|(id, (name, file))| Function {
        id,
        name: strings.number(name),
        file: strings.number(file),
    });
    let functions = functions.collect();
    let types = [(kind, "nanoseconds"), ("waiting", "nanoseconds"), ("alloc_space", "bytes")];
    let sample_types = types
        .map(|(name, unit)| ValueType { name: strings.number(name), unit: strings.number(unit) })
        .into();
    let default_sample_type = strings.number(kind);
    let strings = [""].into_iter().chain(strings.keys).map(str::to_owned).collect();
    Profile { sample_types, samples, locations, functions, strings, default_sample_type }
}

/// `kind` names the time that was sampled, such as `wall` or `cpu`.
pub fn write_pprof(stacks: &[CallStack], kind: &str, out: &mut dyn Write) -> io::Result<()> {
    let mut zipped = GzEncoder::new(out, Compression::default());
    zipped.write_all(&message(stacks, kind).encode_to_vec())?;
    zipped.try_finish()
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn a_sample_leads_to_its_calls_from_the_innermost() {
        let call =
            |function: &str, line| Call { function: function.into(), file: "a.py".into(), line };
        let calls = vec![call("main", 9), call("walk", 3), call("walk", 2)];
        let (mut zipped, mut bytes) = (Vec::new(), Vec::new());
        write_pprof(
            &[CallStack { calls, seconds: 0.25, waiting_seconds: 1.0, bytes: 7 }],
            "wall",
            &mut zipped,
        )
        .unwrap();
        flate2::read::GzDecoder::new(&zipped[..]).read_to_end(&mut bytes).unwrap();

        let profile = Profile::decode(&bytes[..]).unwrap();
        let described = profile.samples[0].locations.iter().map(|&id| {
            let line = &profile.locations.iter().find(|it| it.id == id).unwrap().lines[0];
            let function = profile.functions.iter().find(|it| it.id == line.function).unwrap();
            (&*profile.strings[function.name as usize], line.number)
        });
        assert_eq!(described.collect::<Vec<_>>(), [("walk", 2), ("walk", 3), ("main", 9)]);
        assert_eq!(
            (profile.functions.len(), &profile.samples[0].values[..]),
            (2, &[250_000_000, 1_000_000_000, 7][..])
        );
    }
}

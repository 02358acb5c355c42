//! What `taipan bench` found. Serialized, this is its JSON format.

use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Interpreter;
use super::statistics::{CONFIDENCE, Ratio};
use crate::json::Document;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Results {
    version: u32,
    #[serde(skip_deserializing)]
    confidence: f64,
    /// Taipan, and then its peers.
    pub(super) interpreters: Vec<Interpreter>,
    pub(super) scripts: Vec<Script>,
    /// For each peer, the geometric mean over the scripts that have no fault.
    #[serde(skip_deserializing)]
    pub(super) means: Vec<Comparison>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Script {
    pub name: String,
    /// Why it has no figures.
    pub fault: Option<String>,
    #[serde(default)]
    pub exit_code: i32,
    /// For each interpreter.
    pub runs: Vec<Runs>,
    /// For each peer.
    #[serde(skip_deserializing)]
    pub comparisons: Vec<Comparison>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Runs {
    /// One for each round.
    pub seconds: Vec<f64>,
    /// Likewise, in user code and in the kernel. Empty in a file from before it was measured.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cpu_seconds: Vec<f64>,
    pub peak_bytes: u64,
}

#[derive(Serialize)]
pub struct Comparison {
    /// The peer's time over Taipan's, and the ends of its interval.
    pub speedup: f64,
    pub low: f64,
    pub high: f64,
    pub verdict: Verdict,
    /// Taipan's peak over the peer's.
    pub memory: f64,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Faster,
    Slower,
    /// The interval holds 1.
    Unclear,
}

impl Comparison {
    fn new(ratio: Ratio, memory: f64) -> Comparison {
        let [low, speedup, high] = ratio.interval();
        let verdict = match (low > 1.0, high < 1.0) {
            (true, _) => Verdict::Faster,
            (_, true) => Verdict::Slower,
            _ => Verdict::Unclear,
        };
        Comparison { speedup, low, high, verdict, memory }
    }
}

impl Results {
    pub(super) fn new(interpreters: Vec<Interpreter>, mut scripts: Vec<Script>) -> Results {
        let mut means = Vec::new();
        for peer in 1..interpreters.len() {
            let (mut ratios, mut memory_logs) = (Vec::new(), 0.0);
            for script in scripts.iter_mut().filter(|script| script.fault.is_none()) {
                let (ours, theirs) = (&script.runs[0], &script.runs[peer]);
                let ratio = Ratio::of_pairs(&theirs.seconds, &ours.seconds);
                let memory = ours.peak_bytes as f64 / theirs.peak_bytes as f64;
                script.comparisons.push(Comparison::new(ratio, memory));
                ratios.push(ratio);
                memory_logs += memory.ln();
            }
            let memory = (memory_logs / ratios.len() as f64).exp();
            means.extend(Ratio::geometric_mean(&ratios).map(|mean| Comparison::new(mean, memory)));
        }
        Results { version: VERSION, confidence: CONFIDENCE, interpreters, scripts, means }
    }

    /// Takes only the measurements from the file, and works the rest out again.
    pub fn read(path: &Path) -> Result<Results, String> {
        let document = Document::read(path, "a result of taipan bench", VERSION)?;
        let saved: Results = document.parse()?;
        document.require(saved.is_sound())?;
        Ok(Results::new(saved.interpreters, saved.scripts))
    }

    fn is_sound(&self) -> bool {
        let is_complete = |runs: &[Runs]| {
            runs.len() == self.interpreters.len()
                && runs.iter().all(|it| {
                    it.seconds.len() == runs[0].seconds.len().max(2)
                        && it.seconds.iter().all(|&seconds| seconds > 0.0)
                        && [0, it.seconds.len()].contains(&it.cpu_seconds.len())
                        && it.peak_bytes > 0
                })
        };
        self.interpreters.len() > 1
            && self.scripts.iter().all(|script| script.fault.is_some() || is_complete(&script.runs))
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut *out, self)?;
        writeln!(out)
    }

    /// The name of each script that has no figures, and why.
    pub fn faults(&self) -> impl Iterator<Item = (&str, &str)> {
        self.scripts.iter().filter_map(|script| Some((&*script.name, script.fault.as_deref()?)))
    }

    /// Each peer's name, with its index in a list of comparisons.
    pub(super) fn peers(&self) -> impl Iterator<Item = (usize, &str)> {
        self.interpreters[1..].iter().map(|peer| &*peer.name).enumerate()
    }

    /// A mean of one script would only repeat it.
    pub(super) fn mean(&self, peer: usize) -> Option<&Comparison> {
        self.means.get(peer).filter(|_| self.scripts.len() - self.faults().count() > 1)
    }
}

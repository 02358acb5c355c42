//! The options of `taipan profile`.

use std::path::PathBuf;

use lexopt::prelude::*;
use lexopt::{Error, Parser};

use crate::output::Output;

pub const HELP: &str = "\
usage: taipan profile [option] ... [-c command | -m module | file] [argument] ...
       taipan profile [option] ... --from PROFILE.json
       taipan profile [--top N] --diff BEFORE.json AFTER.json

Runs a program, samples its time and memory, and counts its instructions. A summary goes to
standard error.

  --top N            show N rows in each part of the summary
  --html FILE        write one page with the source as a heat map, tables and a flame graph
  --json FILE        write the profile as JSON
  --flamegraph FILE  write the stacks as a flame graph in SVG
  --pprof FILE       write the stacks in the format of pprof
  --unabridged       keep the instructions and source of every line, however many there are

  --time-only        count nothing, so that the program runs just as it does unprofiled
  --twice            do that, and then run the program again for its counts
  --children         include the child processes that run Taipan
  --against PYTHON   run the program on that interpreter too, and compare each function's time
  --native           sample the VM's Rust stacks in place of the program's

  --from FILE        run nothing, and report on a JSON profile
  --diff A B         run nothing, and show what changed between two JSON profiles

The options of taipan itself work here too.";

#[derive(Default)]
pub struct Options {
    pub json: Option<Output>,
    pub html: Option<Output>,
    pub flame_graph: Option<Output>,
    pub pprof: Option<Output>,
    pub top: Option<usize>,
    pub is_unabridged: bool,
    pub is_native: bool,
    is_time_only: bool,
    pub runs_twice: bool,
    pub follows_children: bool,
    pub peers: Vec<String>,
    pub saved: Option<Saved>,
}

pub enum Saved {
    One(PathBuf),
    Two([PathBuf; 2]),
}

impl Options {
    /// Takes a long option, and its value from the parser.
    pub fn read(&mut self, name: &str, parser: &mut Parser) -> Result<(), Error> {
        let mut output =
            || Ok::<_, Error>(Some(Output::new(&format!("--{name}"), parser.value()?)?));
        match name {
            "json" => self.json = output()?,
            "html" => self.html = output()?,
            "flamegraph" => self.flame_graph = output()?,
            "pprof" => self.pprof = output()?,
            "top" => {
                let rows = parser.value()?.parse().ok().filter(|&rows| rows > 0);
                self.top = Some(rows.ok_or("--top must be a number, 1 or more")?);
            }
            "unabridged" => self.is_unabridged = true,
            "native" => self.is_native = true,
            "time-only" => self.is_time_only = true,
            "twice" => self.runs_twice = true,
            "children" => self.follows_children = true,
            "against" => self.peers.push(parser.value()?.string()?),
            "from" => self.saved = Some(Saved::One(parser.value()?.into())),
            "diff" => {
                let mut path =
                    || parser.value().map(PathBuf::from).or(Err("--diff needs two JSON profiles"));
                self.saved = Some(Saved::Two([path()?, path()?]));
            }
            _ => return Err(format!("Unknown option: --{name}").into()),
        }
        Ok(())
    }

    /// Refuses an option that would have no effect.
    pub fn check(&self, has_program: bool) -> Result<(), Error> {
        let needs_run =
            self.is_time_only || self.is_native || self.follows_children || self.runs_again();
        let writes = self.keeps_counts() || self.flame_graph.is_some() || self.pprof.is_some();
        Err(match self.saved {
            None if !has_program => "profile needs a program to run",
            Some(_) if has_program || needs_run => "--from and --diff run nothing, so they take no program and no option about one",
            Some(Saved::Two(_)) if writes => "--diff only prints, and writes no report",
            _ if self.is_time_only && self.runs_twice => "--time-only counts nothing, and --twice is for counting",
            _ if self.is_native && (self.follows_children || self.runs_again()) => {
                "--native samples one run of one process, so it does not go with --children, --twice or --against"
            }
            _ => return Ok(()),
        }
        .into())
    }

    pub fn runs_again(&self) -> bool {
        self.runs_twice || !self.peers.is_empty()
    }

    pub fn keeps_counts(&self) -> bool {
        self.json.is_some() || self.html.is_some()
    }

    /// Whether the run that is timed is counted too. It is not if only times were asked for.
    pub fn counts(&self) -> bool {
        let asks_for_times = self.flame_graph.is_some()
            || self.pprof.is_some()
            || self.is_native
            || !self.peers.is_empty();
        !self.is_time_only && !self.runs_twice && (self.keeps_counts() || !asks_for_times)
    }
}

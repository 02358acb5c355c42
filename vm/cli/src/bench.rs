//! `taipan bench`.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use lexopt::Parser;
use lexopt::prelude::*;
use taipan_perf::bench::{self, Interpreter, Plan, Program, Results};
use taipan_runtime::Exit;

use crate::options::Task;
use crate::output::{Output, complain, print};

const HELP: &str = "\
usage: taipan bench [option] ... (script | -m module | -c command) ... [-- argument ...]
       taipan bench --from FILE [option] ...

Runs each script on Taipan and on other interpreters in turn, checks that the outputs and exit
codes agree, and compares time, CPU time and peak memory. The exit status is 1 if they do not.

  --against PYTHON  an interpreter, with any options; may be repeated
                    (by default the newest python3 on PATH)
  --runs N          how often to time each (by default 5 to 30, as fit in 5 seconds)
  --ignore-output   compare only exit codes, for scripts that print times or addresses
  --json FILE       write every measurement as JSON
  --chart FILE      write a bar chart in SVG
  --markdown FILE   write the table in Markdown
  --pyperf FOLDER   write a file for each interpreter, for `pyperf compare_to`
  --from FILE       run nothing, and report on the measurements in a JSON file";

#[derive(Default)]
pub struct Options {
    peers: Vec<String>,
    scripts: Vec<Program>,
    arguments: Vec<OsString>,
    rounds: Option<usize>,
    ignores_output: bool,
    json: Option<Output>,
    chart: Option<Output>,
    markdown: Option<Output>,
    pyperf: Option<PathBuf>,
    saved: Option<PathBuf>,
}

pub fn read_task(parser: &mut Parser) -> Result<Task, lexopt::Error> {
    let mut options = Options::default();
    loop {
        if let Some(mut rest) = parser.try_raw_args()
            && rest.next_if(|word| word == "--").is_some()
        {
            options.arguments = rest.collect();
        }
        match parser.next()? {
            Some(Short('h') | Long("help")) => return Ok(Task::Print(HELP.into())),
            Some(Long("against")) => options.peers.push(parser.value()?.string()?),
            Some(Long("runs")) => {
                let rounds = parser.value()?.parse().ok().filter(|&rounds| rounds >= 2);
                options.rounds = Some(rounds.ok_or("--runs must be a number, 2 or more")?);
            }
            Some(Long("ignore-output")) => options.ignores_output = true,
            Some(Long("json")) => options.json = Some(Output::new("--json", parser.value()?)?),
            Some(Long("chart")) => options.chart = Some(Output::new("--chart", parser.value()?)?),
            Some(Long("from")) => options.saved = Some(parser.value()?.into()),
            Some(Long("markdown")) => {
                options.markdown = Some(Output::new("--markdown", parser.value()?)?)
            }
            Some(Long("pyperf")) => {
                let folder = PathBuf::from(parser.value()?);
                fs::create_dir_all(&folder)
                    .map_err(|error| format!("can't make {}: {error}", folder.display()))?;
                options.pyperf = Some(folder);
            }
            Some(Short('m')) => options.scripts.push(Program::Module(parser.value()?)),
            Some(Short('c')) => options.scripts.push(Program::Command(parser.value()?)),
            Some(Value(script)) => options.scripts.push(Program::Script(script.into())),
            Some(other) => return Err(other.unexpected()),
            None if options.scripts.is_empty() == options.saved.is_none() => {
                return Err("bench needs either scripts or --from".into());
            }
            None => return Ok(Task::Bench(options)),
        }
    }
}

pub fn run(options: &Options) -> Result<Exit, String> {
    let results = options.saved.as_deref().map_or_else(|| measure(options), Results::read)?;
    let printed = print(&bench::table(&results));
    let json = options.json.as_ref().map(|it| it.write(|out| results.write_json(out)));
    let chart = options.chart.as_ref().map(|it| it.write(|out| bench::write_chart(&results, out)));
    let markdown = options
        .markdown
        .as_ref()
        .map(|it| it.write(|out| out.write_all(bench::markdown(&results).as_bytes())));
    let pyperf = options.pyperf.as_deref().map(|folder| write_pyperf(&results, folder));
    let faults = results.faults().map(|(script, fault)| format!("{script}: {fault}"));
    let failures = [Some(printed), json, chart, markdown, pyperf]
        .into_iter()
        .filter_map(|written| written?.err());
    let complaints: Vec<_> = faults.chain(failures).collect();
    complaints.iter().for_each(|complaint| complain(complaint));
    Ok(Exit::Status((!complaints.is_empty()).into()))
}

fn write_pyperf(results: &Results, folder: &Path) -> Result<(), String> {
    bench::pyperf_names(results).iter().enumerate().try_for_each(|(interpreter, name)| {
        Output::new("--pyperf", folder.join(name).into())?
            .write(|out| bench::write_pyperf(results, interpreter, out))
    })
}

fn measure(options: &Options) -> Result<Results, String> {
    for program in &options.scripts {
        if let Program::Script(path) = program {
            fs::metadata(path)
                .map_err(|error| format!("can't open {}: {error}", path.display()))?;
        }
    }
    let mut interpreters = vec![Interpreter::taipan()?];
    for peer in &options.peers {
        interpreters.push(Interpreter::named(peer)?);
    }
    if options.peers.is_empty() {
        interpreters.push(Interpreter::newest_on_path()?);
    }
    let plan = Plan {
        interpreters,
        scripts: options.scripts.clone(),
        arguments: options.arguments.clone(),
        rounds: options.rounds,
        ignores_output: options.ignores_output,
    };
    bench::measure(plan).map_err(|error| format!("can't run the scripts: {error}"))
}

//! The forms that a profile is shown in.

mod diff;
mod flame;
mod page;
mod pprof;
mod summary;

use std::io::{self, Write};
use std::path::Path;

pub use diff::diff;
pub use flame::write_flame_graph;
pub use page::write_page;
pub use pprof::write_pprof;
pub use summary::{native_summary, summary};

use crate::profile::{Function, Profile, Site, VERSION};
use crate::text::file_name;

/// Python's calls or Rust's, outermost first, and the time that was spent in the last.
pub struct CallStack {
    pub calls: Vec<Call>,
    pub seconds: f64,
}

#[derive(PartialEq, Eq, Hash)]
pub struct Call {
    pub function: String,
    /// Empty if it is not known.
    pub file: String,
    pub line: u32,
}

impl Profile {
    pub fn read(path: &Path) -> Result<Profile, String> {
        crate::json::read(path, "a profile", VERSION, Profile::has_sound_indices)
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        serde_json::to_writer(&mut *out, self)?;
        writeln!(out)
    }

    fn has_sound_indices(&self) -> bool {
        let on_stacks = self.stacks.iter().flat_map(|stack| &stack.frames).map(|it| it.function);
        let mut functions = self.sites.iter().map(|site| site.function).chain(on_stacks);
        self.functions.iter().all(|function| function.file < self.files.len())
            && functions.all(|index| index < self.functions.len())
    }

    pub fn call_stacks(&self) -> Vec<CallStack> {
        let call = |function: &Function, line| Call {
            function: function.name.clone(),
            file: self.files[function.file].path.clone(),
            line,
        };
        let stacks = self.stacks.iter().map(|stack| CallStack {
            calls: stack
                .frames
                .iter()
                .map(|it| call(&self.functions[it.function], it.line))
                .collect(),
            seconds: stack.seconds,
        });
        stacks.collect()
    }

    fn instruction_count(&self) -> u64 {
        self.opcodes.values().fold(0, |total, &count| total.saturating_add(count))
    }

    /// Of the runs of instructions that can specialize, those that did and all of them.
    fn hits(&self) -> (f64, f64) {
        let add = |(hits, all), site: &Site| (hits + site.hits as f64, all + site.count as f64);
        self.sites.iter().fold((0.0, 0.0), add)
    }

    fn slow_sites(&self) -> impl Iterator<Item = (&Site, &str)> {
        self.sites.iter().filter_map(|site| Some((site, site.reason.as_deref()?)))
    }

    fn file_name_of(&self, function: &Function) -> &str {
        file_name(&self.files[function.file].path)
    }

    /// As `shapes.py:14`.
    fn place_of(&self, site: &Site) -> String {
        let function = &self.functions[site.function];
        let line = site.span.map_or(function.first_line, |span| span.line);
        format!("{}:{line}", self.file_name_of(function))
    }

    /// The source of the site, as far as it is on its first line.
    fn text_of(&self, site: &Site) -> Option<&str> {
        let (span, file) = (site.span?, &self.files[self.functions[site.function].file]);
        let line = line_of(file.source.as_deref()?, span.line)?;
        let end = span.end_column.filter(|_| span.end_line == span.line);
        line.get(span.column? as usize..end.map_or(line.len(), |end| end as usize))
    }
}

fn line_of(source: &str, number: u32) -> Option<&str> {
    source.lines().nth(number.checked_sub(1)? as usize)
}

/// The items that weigh most, heaviest first. None of them weighs nothing.
fn heaviest<T>(
    items: impl IntoIterator<Item = T>,
    count: usize,
    weight: impl Fn(&T) -> f64,
) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().filter(|item| weight(item) > 0.0).collect();
    items.sort_by(|left, right| weight(right).total_cmp(&weight(left)));
    items.truncate(count);
    items
}

//! The forms that a profile is shown in.

mod diff;
mod flame;
mod matching;
mod page;
mod pprof;
mod summary;

use std::rc::Rc;

pub use diff::diff;
pub use flame::write_flame_graph;
pub use page::write_page;
pub use pprof::write_pprof;
pub use summary::{native_summary, summary};

use crate::profile::{Function, Profile, Site};

const COLLECTOR: &str = "(collector)";

/// Python's calls or Rust's, outermost first, and what was spent in the last.
#[derive(Default)]
pub struct CallStack {
    pub calls: Vec<Call>,
    pub seconds: f64,
    pub waiting_seconds: f64,
    pub bytes: u64,
}

#[derive(PartialEq, Eq, Hash)]
pub struct Call {
    pub function: Rc<str>,
    /// Empty if it is not known.
    pub file: Rc<str>,
    pub line: u32,
}

impl Call {
    pub fn unplaced(name: &str) -> Call {
        Call { function: name.into(), file: "".into(), line: 0 }
    }
}

impl Profile {
    /// Each file goes by its path, or else by its short name. If there are several threads or tasks,
    /// each stack starts with its own.
    pub fn call_stacks(&self, has_paths: bool) -> Vec<CallStack> {
        let is_named = |path: &str| !has_paths || path.starts_with('<');
        let files =
            self.files.iter().map(|it| if is_named(&it.path) { &it.name } else { &it.path });
        let files: Vec<Rc<str>> = files.map(|it| it.as_str().into()).collect();
        let names: Vec<Rc<str>> = self.functions.iter().map(|it| it.name.as_str().into()).collect();
        let stacks = self.costs.iter().map(|cost| {
            let mut calls = Vec::from_iter(cost.is_collector.then(|| Call::unplaced(COLLECTOR)));
            for frame in self.stack(cost.frame) {
                calls.extend(frame.native.map(|it| Call::unplaced(&self.natives[it].name)));
                let file = files[self.functions[frame.function].file].clone();
                calls.push(Call {
                    function: names[frame.function].clone(),
                    file,
                    line: frame.line,
                });
            }
            calls.extend(
                (self.tracks.len() > 1).then(|| Call::unplaced(&self.tracks[cost.track].label())),
            );
            calls.reverse();
            CallStack {
                calls,
                seconds: cost.seconds,
                waiting_seconds: cost.waiting_seconds,
                bytes: cost.bytes,
            }
        });
        stacks.collect()
    }

    fn slow_sites(&self) -> impl Iterator<Item = (&Site, &str)> {
        self.sites.iter().filter_map(|site| Some((site, site.reason.as_deref()?)))
    }

    /// As `total_area (shapes.py)`.
    fn label_of(&self, function: &Function) -> String {
        format!("{} ({})", function.name, self.files[function.file].name)
    }

    /// As `shapes.py:14`.
    fn place_of(&self, site: &Site) -> String {
        format!(
            "{}:{}",
            self.files[self.functions[site.function].file].name,
            self.line_of_site(site)
        )
    }

    /// The source of the site, as far as it is on its first line.
    fn text_of(&self, site: &Site) -> Option<&str> {
        let (span, file) = (site.span?, &self.files[self.functions[site.function].file]);
        let line = line_of(file.source.as_deref()?, span.line)?;
        let end = span.end_column.filter(|_| span.end_line == span.line);
        line.get(span.column? as usize..end.map_or(line.len(), |end| end as usize))
    }

    /// The standard error of a time that samples have estimated.
    fn noise_in(&self, seconds: f64) -> f64 {
        let interval = self.seconds / self.samples.max(1) as f64;
        (seconds.max(interval) * interval).sqrt()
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

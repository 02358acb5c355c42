//! `taipan bench`: times scripts on Taipan and on its peers, in turn.

mod chart;
mod interpreter;
mod measure;
mod pyperf;
mod results;
mod statistics;
mod table;

pub use chart::write_chart;
pub use interpreter::Interpreter;
pub use measure::{Plan, Program, measure};
pub use pyperf::{pyperf_names, write_pyperf};
pub use results::Results;
pub use table::{markdown, table};

//! XML: a streaming parser that needs no VM, and the two modules that take its events.

mod bridge;
mod etree;
mod expat;
mod parser;

use taipan_object::prelude::*;

pub static MODULES: &[&ModuleDef] = &[&etree::MODULE, &expat::MODULE];

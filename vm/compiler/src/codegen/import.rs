//! Import statements.

use taipan_bytecode::{Location, UnaryIntrinsic};

use super::{Generator, NOWHERE};
use crate::ast::{Alias, Name};

impl<'a> Generator<'a, '_> {
    pub(super) fn import(&mut self, at: Location, alias: &Alias<'a>) {
        self.load_int(at, 0);
        self.load_none(at);
        emit!(self, at; ImportName(self.name(alias.name)));
        let (package, path) = alias.name.split_once('.').unwrap_or((alias.name, ""));
        let Some(name) = alias.asname.filter(|_| !path.is_empty()) else {
            return self.store(at, alias.asname.unwrap_or(package));
        };
        for (index, attribute) in path.split('.').enumerate() {
            if index > 0 {
                emit!(self, at; Swap(2), PopTop);
            }
            emit!(self, at; ImportFrom(self.name(attribute)));
        }
        self.store(at, name);
        emit!(self, at; PopTop);
    }

    pub(super) fn import_from(
        &mut self,
        at: Location,
        module: Option<Name<'a>>,
        names: &[Alias<'a>],
        level: Option<i32>,
    ) {
        let level = level.unwrap_or(0) as usize;
        if module == Some("__future__") && level == 0 && !self.future.allows_import_at(at) {
            let message = "from __future__ imports must occur at the beginning of the file";
            self.diagnostics.error(at, message);
        }
        self.load_int(at, level);
        self.load_names(at, names.iter().map(|alias| alias.name));
        emit!(self, at; ImportName(self.name(module.unwrap_or_default())));
        if let [Alias { name: "*", .. }] = names {
            emit!(self, at; CallIntrinsic1(UnaryIntrinsic::ImportStar));
            return emit!(self, NOWHERE; PopTop);
        }
        for alias in names {
            emit!(self, at; ImportFrom(self.name(alias.name)));
            self.store(at, alias.asname.unwrap_or(alias.name));
        }
        emit!(self, at; PopTop);
    }
}

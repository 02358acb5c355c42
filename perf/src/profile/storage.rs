//! A profile as a JSON file.

use std::io::{self, Write};
use std::path::Path;

use super::{Profile, Use, VERSION, migrate};
use crate::json::Document;

impl Profile {
    /// Takes any version of the format.
    pub fn read(path: &Path) -> Result<Profile, String> {
        let document = Document::read(path, "a profile", VERSION)?;
        let mut profile: Profile = document.parse()?;
        if document.version == 1 {
            migrate::adopt_stacks(&mut profile, document.parse()?);
        }
        document.require(profile.has_sound_indices())?;
        if document.version == 1 {
            migrate::complete(&mut profile);
        }
        Ok(profile)
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        serde_json::to_writer(&mut *out, self)?;
        writeln!(out)
    }

    fn has_sound_indices(&self) -> bool {
        let compared =
            self.peers.iter().flat_map(|peer| &peer.functions).flat_map(|it| it.function);
        let mut functions = (self.sites.iter().map(|site| site.function))
            .chain(self.frames.iter().map(|frame| frame.function))
            .chain(self.uses().map(|Use(function, ..)| *function as usize))
            .chain(compared);
        functions.all(|index| index < self.functions.len())
            && self.functions.iter().all(|function| function.file < self.files.len())
            && self.frames.iter().enumerate().all(|(index, frame)| {
                frame.caller < Some(index) && frame.native < Some(self.natives.len())
            })
            && self
                .costs
                .iter()
                .all(|it| it.frame < self.frames.len() && it.track < self.tracks.len())
    }

    /// Those of every opcode, pair and handler.
    pub(super) fn uses(&self) -> impl Iterator<Item = &Use> {
        let pairs = self.opcode_pairs.iter().chain(&self.handler_pairs).map(|pair| &pair.lines);
        let handlers = self.handlers.iter().map(|handler| &handler.lines);
        self.opcode_lines.values().chain(pairs).chain(handlers).flatten()
    }
}

//! The files that reports go to.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{self, PathBuf};

pub struct Output(PathBuf);

impl Output {
    /// Checks the path now, so that no long run is lost to it.
    pub fn new(option: &str, path: OsString) -> Result<Output, String> {
        // The program may change the working folder.
        let output = Output(path::absolute(&path).map_err(|error| format!("{option}: {error}"))?);
        if output.0.extension().is_some_and(|extension| extension == "py") {
            let path = path.display();
            return Err(format!(
                "{option} needs the name of a file to write, and {path} is a script"
            ));
        }
        output.probe().map_err(|error| output.complaint(&error))?;
        Ok(output)
    }

    fn probe(&self) -> io::Result<()> {
        match fs::metadata(&self.0) {
            // Opening a pipe would end what its reader reads.
            Ok(found) if !found.is_file() && !found.is_dir() => Ok(()),
            Ok(_) => File::options().append(true).open(&self.0).map(drop),
            Err(_) => File::create_new(&self.0).and_then(|_| fs::remove_file(&self.0)),
        }
    }

    fn complaint(&self, error: &io::Error) -> String {
        format!("can't write {}: {error}", self.0.display())
    }

    pub fn write(
        &self,
        contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), String> {
        let written = File::create(&self.0).map(BufWriter::new).and_then(|mut file| {
            contents(&mut file)?;
            file.flush()
        });
        written.map_err(|error| self.complaint(&error))
    }
}

/// A reader that has seen enough, such as `head`, is no error.
pub fn print(text: &str) -> Result<(), String> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.to_string()),
        _ => Ok(()),
    }
}

pub fn complain(message: &str) {
    _ = writeln!(io::stderr(), "taipan: {message}");
}

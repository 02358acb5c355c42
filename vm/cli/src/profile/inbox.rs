//! A folder in which other Taipan processes leave their profiles.

use std::ffi::{CString, OsString};
use std::io::{self, BufWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

use taipan_host::Host;
use taipan_perf::profile::Profile;

/// Names the inbox that every `taipan` below a profiled one writes to.
pub const FOR_CHILDREN: &str = "TAIPAN_PROFILE_CHILDREN";
/// Names the inbox of a second run, which is made for its counts.
pub const FOR_RECOUNT: &str = "TAIPAN_PROFILE_RECOUNT";
/// The inbox holds a file of this name if its profiles are to have counts.
const WANTS_COUNTS: &str = "counts";

/// It is not removed on drop, since the child of a `fork` has a copy.
#[derive(Clone)]
pub struct Inbox(PathBuf);

impl Inbox {
    pub fn new(wants_counts: bool) -> Result<Inbox, String> {
        let make = || {
            let folder = tempfile::Builder::new().prefix("taipan-profile-").tempdir()?.keep();
            if wants_counts {
                fs::write(folder.join(WANTS_COUNTS), "")?;
            }
            std::path::absolute(folder)
        };
        make()
            .map(Inbox)
            .map_err(|error: io::Error| format!("can't make a temporary folder: {error}"))
    }

    /// `None` too if whoever asked for profiles has ended.
    pub fn named_by(variable: &str) -> Option<Inbox> {
        env::var_os(variable).map(PathBuf::from).filter(|path| path.is_dir()).map(Inbox)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn wants_counts(&self) -> bool {
        self.0.join(WANTS_COUNTS).exists()
    }

    pub fn deliver(&self, profile: &Profile) -> io::Result<()> {
        // The children of one `fork` all draw the same random names.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let prefix = format!("{}-{now}-", std::process::id());
        let mut file = BufWriter::new(tempfile::NamedTempFile::with_prefix_in(prefix, &self.0)?);
        profile.write_json(&mut file)?;
        file.flush()?;
        let file = file.into_inner().map_err(io::IntoInnerError::into_error)?;
        // Only a whole file gets this ending.
        let path = file.path().with_added_extension("json");
        file.persist(path).map(drop).map_err(|failure| failure.error)
    }

    /// Reads the profiles one at a time, and removes the folder.
    pub fn empty(self, mut take: impl FnMut(Profile)) -> Result<(), String> {
        let paths = fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut whole = paths.filter(|path| path.extension().is_some_and(|it| it == "json"));
        let outcome = whole.try_for_each(|path| Profile::read(&path).map(&mut take));
        _ = fs::remove_dir_all(&self.0);
        outcome
    }
}

/// For before the program starts. `None` removes the variable.
pub fn set_variable(name: &str, value: Option<OsString>) -> Result<(), String> {
    let change = || -> Result<(), Box<dyn std::error::Error>> {
        let (environment, name) = (Host::open().environment()?, CString::new(name)?);
        Ok(match value {
            Some(value) => environment.set(&name, &CString::new(value.as_bytes())?),
            None => environment.remove(&name),
        }?)
    };
    change().map_err(|error| format!("can't set {name}: {error}"))
}

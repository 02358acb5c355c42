//! What a VM is allowed, decided before it runs anything.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use taipan_host::Host;
use taipan_runtime::{Config, Runtime};

use crate::output::Streams;
use crate::vm::Options;
use crate::{Access, Capability, Error, Limits, Result, Vm};

/// Settings for a [`Vm`]. By default only output is limited, there are no capabilities, and what a
/// script prints goes to the process's standard output and error.
#[must_use]
pub struct Builder {
    config: Config,
    host: Host,
    streams: Streams,
    options: Options,
}

impl Default for Builder {
    fn default() -> Builder {
        Builder {
            config: Config { dont_write_bytecode: true, no_site: true, ..Config::default() },
            host: Host::closed(),
            streams: Streams { output: Box::new(io::stdout()), errors: Box::new(io::stderr()) },
            options: Options::default(),
        }
    }
}

impl Builder {
    /// How long each call may take, by the wall clock.
    pub fn max_time(mut self, time: Duration) -> Builder {
        self.config.limits.time = Some(time);
        self
    }

    /// How many calls and turns of loops each call may make. The count is the same in every run.
    pub fn max_fuel(mut self, fuel: u64) -> Builder {
        self.config.limits.fuel = Some(fuel);
        self
    }

    /// How many bytes the VM may hold.
    pub fn max_memory(mut self, bytes: usize) -> Builder {
        self.config.limits.memory = Some(bytes);
        self
    }

    /// How deeply Python calls may nest before they raise RecursionError.
    pub fn max_depth(mut self, depth: usize) -> Builder {
        self.config.limits.depth = Some(depth);
        self
    }

    /// How many bytes each call may write to its two standard streams. By default it is 16 MiB.
    pub fn max_output(mut self, bytes: usize) -> Builder {
        self.options.max_output = bytes;
        self
    }

    /// With `false`, the time limit stands still while a script waits for a future of the host's.
    pub fn count_host_time(mut self, is_counted: bool) -> Builder {
        self.options.counts_host_time = is_counted;
        self
    }

    /// The limits on time, fuel, memory and depth at once.
    pub fn limits(mut self, limits: Limits) -> Builder {
        self.config.limits = limits;
        self
    }

    /// Lets scripts use a part of the operating system, with all the rights of the process.
    pub fn allow(self, capability: Capability) -> Builder {
        self.host.grant(capability);
        self
    }

    /// Lets scripts use a folder and all that it holds, under its own path. Neither `..` nor a link
    /// leads out. Relative paths start at the first folder allowed.
    ///
    /// Fails if the folder cannot be opened.
    pub fn allow_folder(mut self, path: impl AsRef<Path>, access: Access) -> Result<Builder> {
        let path = path.as_ref();
        self.host.grant_folder(path, access).map_err(|error| {
            Error::new("OSError", format!("can't allow the folder {}: {error}", path.display()))
        })?;
        Ok(self)
    }

    /// Where `sys.stdout` writes, in UTF-8. A [`Capture`](crate::Capture) keeps the text.
    pub fn stdout(mut self, writer: impl Write + Send + 'static) -> Builder {
        self.streams.output = Box::new(writer);
        self
    }

    /// Where `sys.stderr` writes.
    pub fn stderr(mut self, writer: impl Write + Send + 'static) -> Builder {
        self.streams.errors = Box::new(writer);
        self
    }

    /// Fixes the hashes of strings, and so the order of sets of them, as `PYTHONHASHSEED` does.
    pub fn hash_seed(mut self, seed: u64) -> Builder {
        self.config.hash_seed = Some(seed);
        self
    }

    /// Fails only if the system gives no random bytes for the hash seed.
    pub fn build(self) -> Result<Vm> {
        let limits = self.config.limits;
        #[allow(unsafe_code)]
        // SAFETY: each `Value` borrows the `Vm`, and what outlives that holds only an index.
        let runtime = unsafe { Runtime::new(self.config, self.host) }
            .map_err(|error| Error::new("OSError", format!("no random hash seed: {error:?}")))?;
        Ok(Vm::around(runtime, limits, self.options, self.streams))
    }
}

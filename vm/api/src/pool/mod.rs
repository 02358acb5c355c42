//! VMs that each run in a worker process, which Landlock and seccomp confine. It needs Linux 5.13.
//!
//! A script that broke out of its VM would have no file beyond those granted, no network, no other
//! process and none of the host's memory. The host trusts nothing that a worker sends.
//!
//! ```no_run
//! use std::time::Duration;
//! use taipan::Limits;
//! use taipan::pool::Pool;
//!
//! fn main() -> taipan::Result<()> {
//!     // A pool starts this program again, as the template that workers are forked from.
//!     Pool::serve_if_template();
//!
//!     let limits = Limits { time: Some(Duration::from_secs(1)), ..Limits::default() };
//!     let pool = Pool::builder().preload(["json"]).limits(limits).build()?;
//!     let vm = pool.vm()?;
//!     vm.define("double", |(n,): (i64,)| Ok(2 * n))?;
//!     assert_eq!(vm.run::<String>("import json; json.dumps([double(21)])")?, "[42]");
//!     Ok(())
//! }
//! ```

pub(crate) mod client;
mod data;
mod isolated;
mod link;
mod wire;
pub(crate) mod worker;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{env, fmt};

pub use isolated::{Interrupter, IsolatedRule, IsolatedVm};
use taipan_sandbox::{Process, Template};

use self::client::Client;
use self::wire::Setup;
use crate::binding::{Options, Terms};
use crate::{Access, Error, ErrorKind, Limits, Result};

/// Tells a program that it has been started as a template.
const MARKER: &str = "TAIPAN_POOL_TEMPLATE";
/// All that a worker can see of the host's variables.
const INHERITED: [&str; 2] = ["LD_LIBRARY_PATH", "TZ"];

/// Hands out isolated VMs. No worker is used twice. Clones share one template, which ends when they
/// and all of their VMs have been dropped.
#[derive(Clone)]
pub struct Pool(Arc<Shared>);

struct Shared {
    settings: PoolBuilder,
    /// `None` once the pool is closed.
    template: Mutex<Option<SharedTemplate>>,
}

/// `None` once it has been ended.
type SharedTemplate = Arc<Mutex<Option<Template>>>;

/// Settings for a [`Pool`]. Those that a [`Builder`](crate::Builder) has too mean the same.
#[must_use]
pub struct PoolBuilder {
    setup: Setup,
    terms: Terms,
    spares: usize,
    program: Option<(PathBuf, Vec<OsString>)>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn worker_error(message: impl Into<String>) -> Error {
    Error::of_kind(ErrorKind::Worker, "RuntimeError", message)
}

impl PoolBuilder {
    /// Modules that the template imports, and that every VM then has at no cost.
    pub fn preload(mut self, modules: impl IntoIterator<Item: Into<String>>) -> PoolBuilder {
        self.setup.preload.extend(modules.into_iter().map(Into::into));
        self
    }

    /// The kernel also holds each worker to about three times the memory limit, and 512 MiB more.
    pub fn limits(mut self, limits: Limits) -> PoolBuilder {
        (self.terms.limits, self.setup.limits) = (limits, limits);
        self
    }

    pub fn max_output(mut self, bytes: usize) -> PoolBuilder {
        self.terms.options.max_output = bytes;
        self
    }

    pub fn count_host_time(mut self, is_counted: bool) -> PoolBuilder {
        self.terms.options.counts_host_time = is_counted;
        self
    }

    pub fn allow_folder(mut self, path: impl AsRef<Path>, access: Access) -> Result<PoolBuilder> {
        self.setup.folders.push((path::absolute(path)?.into(), access == Access::ReadWrite));
        Ok(self)
    }

    /// Lets scripts call the C code that the worker has loaded. Only the kernel then contains them.
    pub fn allow_native_code(mut self) -> PoolBuilder {
        self.setup.native_code = true;
        self
    }

    /// How many workers are forked ahead of need. By default it is two.
    pub fn spares(mut self, count: usize) -> PoolBuilder {
        self.spares = count;
        self
    }

    /// The program to start as the template, in place of this one. It must be built with the same
    /// version of this crate, and call [`Pool::serve_if_template`].
    pub fn template(
        mut self,
        program: impl Into<PathBuf>,
        arguments: impl IntoIterator<Item: Into<OsString>>,
    ) -> PoolBuilder {
        self.program = Some((program.into(), arguments.into_iter().map(Into::into).collect()));
        self
    }

    /// Fails if the kernel cannot confine a worker, or a module cannot be imported.
    pub fn build(self) -> Result<Pool> {
        if env::var_os(MARKER).is_some() {
            return Err(worker_error(
                "a program with a pool must first call Pool::serve_if_template",
            ));
        }
        let template = Mutex::new(Some(self.start()?));
        Ok(Pool(Arc::new(Shared { settings: self, template })))
    }

    fn start(&self) -> Result<SharedTemplate> {
        let start = || {
            // This path leads to the running program even after that has been replaced on disk.
            let itself = (PathBuf::from("/proc/self/exe"), Vec::new());
            let (program, arguments) = self.program.as_ref().unwrap_or(&itself);
            let mut command = Command::new(program);
            let inherited =
                INHERITED.into_iter().filter_map(|name| Some((name, env::var_os(name)?)));
            command.args(arguments).env_clear().envs(inherited).env(MARKER, "1");
            let setup =
                postcard::to_stdvec(&(wire::VERSION, &self.setup)).map_err(io::Error::other)?;
            let mut template = Template::start(command, &setup)?;
            template.order(self.spares).map(|()| Arc::new(Mutex::new(Some(template))))
        };
        start().map_err(|error: io::Error| worker_error(format!("the pool cannot start: {error}")))
    }
}

impl Pool {
    pub fn builder() -> PoolBuilder {
        let terms = Terms { limits: Limits::default(), options: Options::default() };
        PoolBuilder { setup: Setup::default(), terms, spares: 2, program: None }
    }

    /// Call it first in `main`. In a process that a pool has started, it never returns.
    pub fn serve_if_template() {
        if env::var_os(MARKER).is_some() {
            worker::serve_as_template(None);
        }
    }

    /// One whose output goes to this process's standard streams.
    pub fn vm(&self) -> Result<IsolatedVm> {
        self.vm_with_output(io::stdout(), io::stderr())
    }

    pub fn vm_with_output(
        &self,
        stdout: impl Write + Send + 'static,
        stderr: impl Write + Send + 'static,
    ) -> Result<IsolatedVm> {
        let client = Client::new(self, Box::new(stdout), Box::new(stderr))?;
        Ok(IsolatedVm::new(client, self.0.settings.terms))
    }

    /// Kills every worker now. Their VMs, and the pool, then refuse every call.
    pub fn close(&self) {
        let template = locked(&self.0.template).take();
        drop(template.map(|template| locked(&template).take()));
    }

    /// A template that has died, or that belongs to the parent of a `fork`, is replaced.
    fn take_worker(&self) -> Result<(SharedTemplate, Process)> {
        let (settings, mut current) = (&self.0.settings, locked(&self.0.template));
        let current = current.as_mut().ok_or_else(|| worker_error("the pool is closed"))?;
        if !current.try_lock().map_or(true, |mut it| it.as_mut().is_some_and(Template::is_alive)) {
            *current = settings.start()?;
        }
        let taken = locked(current).as_mut().map(|template| template.take(settings.spares));
        let process = taken.unwrap_or_else(|| Err(io::ErrorKind::BrokenPipe.into()));
        let process =
            process.map_err(|error| worker_error(format!("a worker cannot start: {error}")))?;
        Ok((current.clone(), process))
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Pool")
            .field("limits", &self.0.settings.terms.limits)
            .finish_non_exhaustive()
    }
}

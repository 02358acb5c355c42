//! Follows one process from its start to its end, in whatever way that comes.

use std::cell::RefCell;
use std::io::{self, Write};
use std::process;
use std::rc::Rc;

use taipan_perf::native::NativeProfile;
use taipan_perf::profile::{Builder, Profile};
use taipan_perf::record::Recording;
use taipan_perf::record::process_observer::{self, ProcessObserver};
use taipan_perf::report::CallStack;
use taipan_runtime::{Observer, Runtime, Vm};

use super::inbox::Inbox;
use super::options::Options;
use super::reports;
use super::reruns::Reruns;
use crate::output::complain;

pub enum Destination {
    Reports { options: Box<Options>, command: Vec<String>, reruns: Option<Reruns> },
    Inbox(Inbox),
}

pub struct Plan {
    /// `None` if only Rust is sampled, and otherwise whether to count.
    pub counts: Option<bool>,
    pub is_native: bool,
    pub destination: Destination,
    /// Where children leave their profiles. Only a process that is no child empties it.
    pub children: Option<Inbox>,
    pub is_child: bool,
}

/// Each member is filled as the run reaches it.
#[derive(Default)]
struct State {
    /// Gone once there is nothing more to do.
    plan: Option<Plan>,
    has_begun: bool,
    /// While the profile is being put together.
    is_busy: bool,
    recording: Option<Recording>,
    native: Option<NativeProfile>,
    profile: Option<Profile>,
    native_stacks: Option<Vec<CallStack>>,
    failures: Vec<String>,
}

#[derive(Clone)]
pub struct Session(Rc<RefCell<State>>);

impl State {
    fn attempt<T>(&mut self, outcome: Option<io::Result<T>>) -> Option<T> {
        outcome?.map_err(|error| self.failures.push(format!("can't profile: {error}"))).ok()
    }

    fn restart(&mut self, vm: &Vm) {
        let process = self.plan.as_ref().filter(|plan| plan.is_child).map(|_| process::id());
        let restarted = self.recording.as_mut().map(|recording| {
            recording.process = process;
            recording.restart(vm)
        });
        self.attempt(restarted);
    }
}

impl Observer for Session {
    fn attach(&mut self, vm: &Vm) {
        let mut state = self.0.borrow_mut();
        let started = state.plan.as_ref().and_then(|plan| Some(Recording::start(vm, plan.counts?)));
        state.recording = state.attempt(started);
        process_observer::install(vm, Rc::new(self.clone()));
    }

    fn begin(&mut self, vm: &Vm) {
        let mut state = self.0.borrow_mut();
        state.has_begun = true;
        let started =
            state.plan.as_ref().filter(|plan| plan.is_native).map(|_| NativeProfile::start());
        state.native = state.attempt(started);
        state.restart(vm);
    }

    fn end(&mut self, vm: &Vm) {
        // A script with a syntax error gets an empty profile.
        if !self.0.borrow().has_begun {
            self.begin(vm);
        }
        // Reading a source may run a codec, and with that a signal's handler, so nothing is borrowed.
        let mut state = self.0.replace(State { is_busy: true, ..State::default() });
        let stacks = state.native.take().map(NativeProfile::finish);
        state.native_stacks = state.attempt(stacks).or(state.native_stacks.take());
        if let Some(recording) = state.recording.take() {
            state.failures.extend(recording.gap());
            state.profile = Some(recording.finish(vm, &|path| Runtime::source_of(vm, path)));
        }
        self.0.replace(state);
    }
}

impl ProcessObserver for Session {
    fn forked(&self, vm: &Vm) -> bool {
        let mut state = self.0.borrow_mut();
        let plan = state.plan.take().filter(|_| state.recording.is_some());
        state.plan = plan.and_then(|plan| {
            Some(Plan {
                destination: Destination::Inbox(plan.children.clone()?),
                is_child: true,
                ..plan
            })
        });
        // Its lock may have been held by a thread that is gone.
        std::mem::forget(state.native.take());
        match state.plan {
            Some(_) => state.restart(vm),
            None => state.recording.take().into_iter().for_each(|it| it.discard(vm)),
        }
        state.plan.is_some()
    }

    fn ending(&self, vm: &Vm) -> bool {
        if self.0.borrow().is_busy {
            return false;
        }
        self.clone().end(vm);
        self.conclude(None);
        true
    }
}

impl Session {
    pub fn new(plan: Plan) -> Session {
        Session(Rc::new(RefCell::new(State { plan: Some(plan), ..State::default() })))
    }

    /// For a program that could not be started.
    pub fn cancel(&self) {
        let plan = self.0.take().plan.filter(|plan| !plan.is_child);
        _ = plan.and_then(|plan| plan.children).map(|inbox| inbox.empty(drop));
    }

    /// Delivers what was recorded, and returns whether all went well. `status` is the program's,
    /// unless it was cut short.
    pub fn conclude(&self, status: Option<i32>) -> bool {
        let State { plan, mut profile, native_stacks, mut failures, .. } = self.0.take();
        let Some(plan) = plan else { return true };
        if let Some(children) = plan.children.filter(|_| !plan.is_child) {
            let (mut builder, has_own) = (Builder::default(), profile.is_some());
            profile.into_iter().for_each(|own| builder.add(own));
            failures.extend(children.empty(|child| builder.add(child)).err());
            profile = has_own.then(|| builder.finish());
        }
        let (options, command, reruns) = match plan.destination {
            Destination::Reports { options, command, reruns } => (options, command, reruns),
            Destination::Inbox(inbox) => {
                // The folder is gone if the parent has not waited for this process.
                let failure = profile
                    .and_then(|it| inbox.deliver(&it).err())
                    .filter(|_| inbox.path().is_dir());
                failure.inspect(|error| {
                    complain(&format!("can't hand over the profile of a child: {error}"))
                });
                return true;
            }
        };
        if let Some(reruns) = reruns {
            match status {
                Some(status) => {
                    profile = profile.map(|it| reruns.complete(it, status, &mut failures))
                }
                None => complain("the program was cut short, so it is not run again"),
            }
        }
        let title = command.join(" ");
        let profile = profile.map(|profile| Profile { command, ..profile });
        let show = |summary: String| _ = io::stderr().write_all(summary.as_bytes());
        match (&native_stacks, &profile) {
            (Some(stacks), _) => {
                show(reports::native_summary(stacks, &options));
                failures.extend(reports::write_native_stacks(stacks, &title, &options));
            }
            (None, Some(profile)) => {
                show(reports::summary(profile, &options));
                failures.extend(reports::write_python_stacks(profile, &options));
            }
            (None, None) => {
                failures.push("the program did not start, so there is no profile".into())
            }
        }
        failures
            .extend(profile.into_iter().flat_map(|it| reports::write_json_and_page(it, &options)));
        failures.iter().for_each(|failure| complain(failure));
        failures.is_empty()
    }
}

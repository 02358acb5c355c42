//! Starting a program through the C library's `posix_spawn`.

use std::ffi::{CStr, CString};
use std::mem::MaybeUninit;

use crate::error::returned;
use crate::processes::CStrings;
use crate::signals::to_set;
use crate::{Fd, Processes, Result};

/// What the child does with a descriptor before its program starts.
pub enum FileAction {
    Open { fd: Fd, path: CString, flags: i32, mode: u32 },
    Close(Fd),
    Duplicate { fd: Fd, onto: Fd },
}

#[derive(Default)]
pub struct SpawnPlan {
    /// Whether a name with no slash is looked for along `PATH`.
    pub searches: bool,
    pub arguments: Vec<CString>,
    /// `NAME=value` entries.
    pub variables: Vec<CString>,
    pub actions: Vec<FileAction>,
    pub process_group: Option<i32>,
    pub resets_ids: bool,
    pub starts_session: bool,
    pub blocked_signals: Option<Vec<i32>>,
    pub default_signals: Option<Vec<i32>>,
    /// The policy, unless it stays, and the priority.
    pub scheduler: Option<(Option<i32>, i32)>,
}

impl SpawnPlan {
    /// # Safety
    /// `list` is initialized.
    unsafe fn add_actions(&self, list: *mut libc::posix_spawn_file_actions_t) -> Result<()> {
        // SAFETY: the caller vouches for the list, and the plan outlives it.
        self.actions.iter().try_for_each(|action| unsafe {
            returned(match *action {
                FileAction::Open { fd, ref path, flags, mode } => {
                    libc::posix_spawn_file_actions_addopen(list, fd, path.as_ptr(), flags, mode)
                }
                FileAction::Close(fd) => libc::posix_spawn_file_actions_addclose(list, fd),
                FileAction::Duplicate { fd, onto } => {
                    libc::posix_spawn_file_actions_adddup2(list, fd, onto)
                }
            })
        })
    }

    /// # Safety
    /// `attributes` is initialized.
    unsafe fn set_attributes(&self, attributes: *mut libc::posix_spawnattr_t) -> Result<()> {
        let mut flags = if self.resets_ids { libc::POSIX_SPAWN_RESETIDS } else { 0 };
        if self.starts_session {
            flags |= i32::from(libc::POSIX_SPAWN_SETSID);
        }
        let mut set = |flag, outcome| returned(outcome).map(|()| flags |= flag);
        // SAFETY: the caller vouches for the attributes, and each call copies its argument.
        unsafe {
            if let Some(group) = self.process_group {
                set(
                    libc::POSIX_SPAWN_SETPGROUP,
                    libc::posix_spawnattr_setpgroup(attributes, group),
                )?;
            }
            if let Some(signals) = &self.blocked_signals {
                let outcome = libc::posix_spawnattr_setsigmask(attributes, &to_set(signals));
                set(libc::POSIX_SPAWN_SETSIGMASK, outcome)?;
            }
            if let Some(signals) = &self.default_signals {
                let outcome = libc::posix_spawnattr_setsigdefault(attributes, &to_set(signals));
                set(libc::POSIX_SPAWN_SETSIGDEF, outcome)?;
            }
            if let Some((Some(policy), _)) = self.scheduler {
                let outcome = libc::posix_spawnattr_setschedpolicy(attributes, policy);
                set(libc::POSIX_SPAWN_SETSCHEDULER, outcome)?;
            }
            if let Some((_, sched_priority)) = self.scheduler {
                let priority = libc::sched_param { sched_priority };
                let outcome = libc::posix_spawnattr_setschedparam(attributes, &priority);
                set(libc::POSIX_SPAWN_SETSCHEDPARAM, outcome)?;
            }
            returned(libc::posix_spawnattr_setflags(attributes, flags as i16))
        }
    }
}

impl Processes {
    /// Gives the id of the child.
    pub fn posix_spawn(self, program: &CStr, plan: &SpawnPlan) -> Result<i32> {
        let lists = [&plan.arguments, &plan.variables].map(|strings| CStrings::new(strings));
        let [arguments, variables] = lists.each_ref().map(|list| list.as_ptr().cast());
        let spawn = if plan.searches { libc::posix_spawnp } else { libc::posix_spawn };
        let (mut actions, mut attributes, mut id) =
            (MaybeUninit::uninit(), MaybeUninit::uninit(), 0);
        let (actions, attributes) = (actions.as_mut_ptr(), attributes.as_mut_ptr());
        // SAFETY: both structures are initialized before their use and destroyed after it. Neither
        // holds anything while it is empty. The lists end with a null pointer.
        unsafe {
            returned(libc::posix_spawn_file_actions_init(actions))?;
            returned(libc::posix_spawnattr_init(attributes))?;
            let prepared = plan.add_actions(actions).and(plan.set_attributes(attributes));
            let outcome = prepared.and_then(|()| {
                returned(spawn(
                    &mut id,
                    program.as_ptr(),
                    actions,
                    attributes,
                    arguments,
                    variables,
                ))
            });
            libc::posix_spawnattr_destroy(attributes);
            libc::posix_spawn_file_actions_destroy(actions);
            outcome.map(|()| id)
        }
    }
}

//! `posix_spawn`.

use taipan_builtins::os::{OrRaise, host};
use taipan_host::{FileAction, SpawnPlan};
use taipan_object::prelude::*;

use super::processes::{program_arguments, variable, variables};
use super::scheduling::to_priority;
use crate::signal::to_signals;
use crate::system::{Path, c_string, processes};

const OPEN: i32 = 0;
const CLOSE: i32 = 1;
const DUPLICATE: i32 = 2;

fn file_action(vm: &Vm, action: &Value) -> PyResult<FileAction> {
    let parts = action.downcast::<Tuple>().and_then(|parts| parts.split_first());
    let (kind, parts) = parts
        .ok_or_else(|| vm.type_error("Each file_actions element must be a non-empty tuple"))?;
    let number = |value| vm.to_integer::<i32>(value, "C int");
    let complaint = match (number(kind)?, parts) {
        (OPEN, [fd, path, flags, mode]) => {
            let (fd, path, flags) = (number(fd)?, c_string(vm, path)?, number(flags)?);
            return Ok(FileAction::Open { fd, path, flags, mode: number(mode)? as u32 });
        }
        (CLOSE, [fd]) => return number(fd).map(FileAction::Close),
        (DUPLICATE, [fd, onto]) => {
            return Ok(FileAction::Duplicate { fd: number(fd)?, onto: number(onto)? });
        }
        (OPEN, _) => "An open file_action tuple must have 5 elements",
        (CLOSE, _) => "A close file_action tuple must have 2 elements",
        (DUPLICATE, _) => "A dup2 file_action tuple must have 3 elements",
        _ => "Unknown file_actions identifier",
    };
    Err(vm.type_error(complaint))
}

fn file_actions(vm: &Vm, actions: &Value) -> PyResult<Vec<FileAction>> {
    if !vm.is_iterable(actions) {
        return Err(vm.type_error("file_actions must be a sequence or None"));
    }
    vm.to_vec(actions)?.iter().map(|action| file_action(vm, action)).collect()
}

fn to_scheduler(vm: &Vm, function: &str, given: &Value) -> PyResult<(Option<i32>, i32)> {
    match given.downcast::<Tuple>().map(|parts| &parts[..]) {
        Some([policy, priority]) => {
            let policy = policy.unless_none().map(|it| vm.to_integer(it, "C int")).transpose()?;
            Ok((policy, to_priority(vm, priority)?))
        }
        Some(_) => {
            Err(vm.type_error(format!("{function}: scheduler tuple must have two elements")))
        }
        None => Err(vm.type_error(format!("{function}: scheduler must be a tuple or None"))),
    }
}

/// Completes the plan with the arguments and the variables, and carries it out.
fn spawn(vm: &Vm, path: &Path, [argv, env]: [&Value; 2], mut plan: SpawnPlan) -> PyResult<i32> {
    let processes = processes(vm)?;
    let function = if plan.searches { "posix_spawnp" } else { "posix_spawn" };
    plan.arguments = program_arguments(vm, &format!("{function}: argv"), argv)?;
    plan.variables = if env.is_none() {
        let own = host(vm).environment().or_raise(vm)?.variables();
        own.iter().map(|(name, value)| variable(name, value)).collect()
    } else if vm.class_of(env).lookup(Name::__getitem__).is_some() {
        variables(vm, env)?
    } else {
        return Err(
            vm.type_error(format!("{function}: environment must be a mapping object or None"))
        );
    };
    vm.audit("os.posix_spawn", || (&path.shown, argv, env))?;
    let program = &path.name;
    vm.without_turn(|| processes.posix_spawn(program, &plan)).or_raise_for(vm, &[&path.shown])
}

macro_rules! spawners {
    ($($name:ident $searches:literal $doc:literal,)*) => {
        #[natives]
        pub(super) mod functions {
            #[constant]
            const POSIX_SPAWN_OPEN: i32 = OPEN;
            #[constant]
            const POSIX_SPAWN_CLOSE: i32 = CLOSE;
            #[constant]
            const POSIX_SPAWN_DUP2: i32 = DUPLICATE;

            $(
                #[doc = $doc]
                #[function(parameters = "path, argv, env, /, *, file_actions=(), setpgroup=None, \
                    resetids=False, setsid=False, setsigmask=(), setsigdef=(), scheduler=None")]
                fn $name(
                    vm: &Vm,
                    path: Path,
                    argv: &Value,
                    env: &Value,
                    #[keyword]
                    #[or_none]
                    file_actions: Option<&Value>,
                    #[or_none] setpgroup: Option<i32>,
                    #[default(false)] resetids: bool,
                    #[default(false)] setsid: bool,
                    setsigmask: Option<&Value>,
                    setsigdef: Option<&Value>,
                    #[or_none] scheduler: Option<&Value>,
                ) -> PyResult<i32> {
                    let actions = file_actions.map(|it| super::file_actions(vm, it)).transpose()?;
                    let scheduler = scheduler.map(|it| to_scheduler(vm, stringify!($name), it));
                    let plan = SpawnPlan {
                        searches: $searches,
                        actions: actions.unwrap_or_default(),
                        process_group: setpgroup,
                        resets_ids: resetids,
                        starts_session: setsid,
                        blocked_signals: setsigmask.map(|it| to_signals(vm, it)).transpose()?,
                        default_signals: setsigdef.map(|it| to_signals(vm, it)).transpose()?,
                        scheduler: scheduler.transpose()?,
                        ..SpawnPlan::default()
                    };
                    spawn(vm, &path, [argv, env], plan)
                }
            )*
        }
    };
}

spawners! {
    posix_spawn false "Start a program in a new process, and return its id.",
    posix_spawnp true "As `posix_spawn`, and look for a name with no slash along PATH.",
}

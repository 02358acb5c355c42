//! The users and groups that this process acts as.

use taipan_builtins::os::{OrRaise, fs_decode};
use taipan_object::prelude::*;

use super::status::Id;
use crate::system::{c_string, environment, processes};

const UNCHANGED: u32 = u32::MAX;

fn to_list(vm: &Vm, ids: Vec<u32>) -> Vec<Value> {
    ids.into_iter().map(|id| vm.new_int(id.into())).collect()
}

/// The same seven functions for users and for groups.
macro_rules! id_functions {
    ($module:ident, [$ids:ident $set:ident $swap:ident $set_all:ident],
        [$get_real:ident $get_effective:ident $get_three:ident],
        [$set_one:ident $set_effective:ident $set_two:ident $set_three:ident]) => {
        #[natives]
        pub(super) mod $module {
            /// Return the real id.
            #[function]
            fn $get_real(vm: &Vm) -> PyResult<u32> {
                Ok(processes(vm)?.$ids()[0])
            }

            /// Return the effective id.
            #[function]
            fn $get_effective(vm: &Vm) -> PyResult<u32> {
                Ok(processes(vm)?.$ids()[1])
            }

            /// Return the real, the effective and the saved id.
            #[function]
            fn $get_three(vm: &Vm) -> PyResult<(u32, u32, u32)> {
                Ok(processes(vm)?.$ids().into())
            }

            /// Set the id.
            #[function]
            fn $set_one(vm: &Vm, id: Id) -> PyResult<()> {
                processes(vm)?.$set(id.0).or_raise(vm)
            }

            /// Set the effective id.
            #[function]
            fn $set_effective(vm: &Vm, effective: Id) -> PyResult<()> {
                processes(vm)?.$set_all([UNCHANGED, effective.0, UNCHANGED]).or_raise(vm)
            }

            /// Set the real and the effective id.
            #[function]
            fn $set_two(vm: &Vm, real: Id, effective: Id) -> PyResult<()> {
                processes(vm)?.$swap(real.0, effective.0).or_raise(vm)
            }

            /// Set the real, the effective and the saved id.
            #[function]
            fn $set_three(vm: &Vm, real: Id, effective: Id, saved: Id) -> PyResult<()> {
                processes(vm)?.$set_all([real.0, effective.0, saved.0]).or_raise(vm)
            }
        }
    };
}

id_functions!(users, [user_ids set_user_id swap_user_ids set_user_ids],
    [getuid geteuid getresuid], [setuid seteuid setreuid setresuid]);
id_functions!(groups, [group_ids set_group_id swap_group_ids set_group_ids],
    [getgid getegid getresgid], [setgid setegid setregid setresgid]);

#[natives]
pub(super) mod functions {
    /// Return the ids of the supplementary groups.
    #[function]
    fn getgroups(vm: &Vm) -> PyResult<Vec<Value>> {
        Ok(to_list(vm, processes(vm)?.supplementary_groups().or_raise(vm)?))
    }

    /// Set the supplementary groups.
    #[function]
    fn setgroups(vm: &Vm, groups: &Value) -> PyResult<()> {
        let ids: PyResult<Vec<_>> =
            vm.to_vec(groups)?.iter().map(|id| vm.to_integer(id, "C gid_t")).collect();
        processes(vm)?.set_supplementary_groups(&ids?).or_raise(vm)
    }

    /// Return `group` and the ids of the groups that list the user.
    #[function]
    fn getgrouplist(vm: &Vm, user: &Value, group: Id) -> PyResult<Vec<Value>> {
        Ok(to_list(vm, environment(vm)?.groups_of(&c_string(vm, user)?, group.0)))
    }

    /// Make what `getgrouplist` returns the supplementary groups.
    #[function]
    fn initgroups(vm: &Vm, username: &Value, gid: Id) -> PyResult<()> {
        let groups = environment(vm)?.groups_of(&c_string(vm, username)?, gid.0);
        processes(vm)?.set_supplementary_groups(&groups).or_raise(vm)
    }

    /// Return the name of the user who is logged in on the controlling terminal.
    #[function]
    fn getlogin(vm: &Vm) -> PyResult<Ref<Str>> {
        Ok(fs_decode(vm, &environment(vm)?.login_name().or_raise(vm)?))
    }
}

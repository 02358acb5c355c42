//! `pwd`.

use taipan_builtins::os::fs_decode;
use taipan_builtins::struct_sequence;
use taipan_host::User;
use taipan_object::prelude::*;

use crate::system::{c_string, environment};

pub static MODULE: ModuleDef = ModuleDef::new("pwd", "The database of user accounts.")
    .members(&[functions::MEMBERS])
    .classes(&[&ACCOUNT]);

struct_sequence! {
    /// A user's account.
    static ACCOUNT = "pwd.struct_passwd" [pw_name pw_passwd pw_uid pw_gid pw_gecos pw_dir pw_shell];
}

fn to_struct(vm: &Vm, user: User) -> Value {
    let texts = [user.name, user.password, user.full_name, user.home, user.shell];
    let [name, password, full_name, home, shell] = texts.map(|text| fs_decode(vm, &text).into());
    let [id, group] = [user.id, user.group].map(|id| vm.new_int(id.into()));
    struct_sequence::new(vm, &ACCOUNT, &[name, password, id, group, full_name, home, shell])
}

#[natives]
mod functions {
    /// Return the account with this user id.
    #[function]
    fn getpwuid(vm: &Vm, uid: &Value) -> PyResult {
        let (environment, id) = (environment(vm)?, u32::try_from(vm.to_clamped_index(uid)?));
        let user = id.ok().and_then(|id| environment.user_with_id(id)).ok_or_else(|| {
            vm.raise(Builtin::KeyError, format!("getpwuid(): uid not found: {}", vm.describe(uid)))
        })?;
        Ok(to_struct(vm, user))
    }

    /// Return the account with this name.
    #[function]
    fn getpwnam(vm: &Vm, name: &Str) -> PyResult {
        let name = name.to_value();
        let user = environment(vm)?.user_named(&c_string(vm, &name)?).ok_or_else(|| {
            vm.raise(
                Builtin::KeyError,
                format!("getpwnam(): name not found: {}", vm.describe(&name)),
            )
        })?;
        Ok(to_struct(vm, user))
    }
}

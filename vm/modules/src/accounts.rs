//! `pwd` and `grp`.

use taipan_builtins::os::fs_decode;
use taipan_builtins::struct_sequence;
use taipan_host::{Group, User};
use taipan_object::prelude::*;

use crate::system::{c_string, environment};

pub static USERS_MODULE: ModuleDef = ModuleDef::new("pwd", "The database of user accounts.")
    .members(&[users::MEMBERS])
    .classes(&[&ACCOUNT]);

pub static GROUPS_MODULE: ModuleDef =
    ModuleDef::new("grp", "The database of groups.").members(&[groups::MEMBERS]).classes(&[&GROUP]);

struct_sequence! {
    /// A user's account.
    static ACCOUNT = "pwd.struct_passwd" [pw_name pw_passwd pw_uid pw_gid pw_gecos pw_dir pw_shell];

    /// A group of users.
    static GROUP = "grp.struct_group" [gr_name gr_passwd gr_gid gr_mem];
}

fn from_user(vm: &Vm, user: User) -> Value {
    let texts = [user.name, user.password, user.full_name, user.home, user.shell];
    let [name, password, full_name, home, shell] = texts.map(|text| fs_decode(vm, &text).into());
    let [id, group] = [user.id, user.group].map(|id| vm.new_int(id.into()));
    struct_sequence::new(vm, &ACCOUNT, &[name, password, id, group, full_name, home, shell])
}

fn from_group(vm: &Vm, group: Group) -> Value {
    let text = |bytes: &Vec<u8>| Value::from(fs_decode(vm, bytes));
    let (id, members) = (vm.new_int(group.id.into()), group.members.iter().map(text).collect());
    let fields = [text(&group.name), text(&group.password), id, vm.new_list(members).into()];
    struct_sequence::new(vm, &GROUP, &fields)
}

fn found<T>(vm: &Vm, entry: Option<T>, what: &str, key: &Value) -> PyResult<T> {
    entry.ok_or_else(|| {
        vm.raise(Builtin::KeyError, format!("{what} not found: {}", vm.describe(key)))
    })
}

#[natives]
mod users {
    /// Return the account with this user id.
    #[function]
    fn getpwuid(vm: &Vm, uid: &Value) -> PyResult {
        let environment = environment(vm)?;
        let user = u32::try_from(vm.to_clamped_index(uid)?)
            .ok()
            .and_then(|id| environment.user_with_id(id));
        Ok(from_user(vm, found(vm, user, "getpwuid(): uid", uid)?))
    }

    /// Return the account with this name.
    #[function]
    fn getpwnam(vm: &Vm, name: Ref<Str>) -> PyResult {
        let user = environment(vm)?.user_named(&c_string(vm, name.as_value())?);
        Ok(from_user(vm, found(vm, user, "getpwnam(): name", name.as_value())?))
    }

    /// Return every account.
    #[function]
    fn getpwall(vm: &Vm) -> PyResult<Vec<Value>> {
        Ok(environment(vm)?.users().into_iter().map(|user| from_user(vm, user)).collect())
    }
}

#[natives]
mod groups {
    /// Return the group with this id.
    #[function]
    fn getgrgid(vm: &Vm, #[named] id: &Value) -> PyResult {
        let environment = environment(vm)?;
        let number = u32::try_from(vm.to_integer::<i64>(id, "C gid_t")?).ok();
        let group = number.and_then(|number| environment.group_with_id(number));
        Ok(from_group(vm, found(vm, group, "getgrgid(): gid", id)?))
    }

    /// Return the group with this name.
    #[function]
    fn getgrnam(vm: &Vm, #[named] name: Ref<Str>) -> PyResult {
        let group = environment(vm)?.group_named(&c_string(vm, name.as_value())?);
        Ok(from_group(vm, found(vm, group, "getgrnam(): name", name.as_value())?))
    }

    /// Return every group.
    #[function]
    fn getgrall(vm: &Vm) -> PyResult<Vec<Value>> {
        Ok(environment(vm)?.groups().into_iter().map(|group| from_group(vm, group)).collect())
    }
}

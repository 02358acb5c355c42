//! Reading and changing what the system records about a file.

use taipan_builtins::os::{OrRaise, blocking};
use taipan_builtins::struct_sequence;
use taipan_host::{At, Fd, Status, Timestamp, sys};
use taipan_object::prelude::*;

use crate::system::{Path, Target, descriptors, files, shown_folder, to_seconds};

struct_sequence! {
    /// What the system records about a file.
    pub static STATUS = "os.stat_result" [st_mode st_ino st_dev st_nlink st_uid st_gid st_size]
        unnamed 3
        hidden [st_atime st_mtime st_ctime st_atime_ns st_mtime_ns st_ctime_ns st_blksize st_blocks st_rdev];

    /// What the system records about a file system.
    pub static VOLUME_STATUS = "os.statvfs_result"
        [f_bsize f_frsize f_blocks f_bfree f_bavail f_files f_ffree f_favail f_flag f_namemax]
        hidden [f_fsid];
}

pub(super) fn to_struct(vm: &Vm, status: &Status) -> PyResult {
    let times = [status.accessed, status.modified, status.changed];
    let mut values = Vec::with_capacity(19);
    let Status { mode, inode, device, links, user, group, .. } = *status;
    for number in [mode.into(), inode, device, links, user.into(), group.into()] {
        values.push(vm.value(number)?);
    }
    values.push(vm.new_int(status.size));
    values.extend(times.map(|time| vm.new_int(time.seconds)));
    values.extend(times.map(|time| vm.new_float(time.as_seconds())));
    values.extend(times.map(|time| vm.new_big_int(time.as_nanoseconds().into())));
    values.extend([status.block_size, status.blocks].map(|number| vm.new_int(number)));
    values.push(vm.value(status.special_device)?);
    Ok(struct_sequence::new(vm, &STATUS, &values))
}

/// How a function was told to find its file.
struct Lookup<'a> {
    function: &'static str,
    target: &'a Target,
    folder: Option<Fd>,
    follows_links: bool,
}

impl Target {
    fn lookup(
        &self,
        function: &'static str,
        folder: Option<Fd>,
        follows_links: bool,
    ) -> Lookup<'_> {
        Lookup { function, target: self, folder, follows_links }
    }
}

impl Lookup<'_> {
    /// Makes the host call that suits the target.
    fn apply<T: Send>(
        &self,
        vm: &Vm,
        by_path: impl Fn(taipan_host::Files, At<'_>, bool) -> taipan_host::Result<T> + Sync,
        by_descriptor: impl Fn(taipan_host::Descriptors, Fd) -> taipan_host::Result<T> + Sync,
    ) -> PyResult<T> {
        let Lookup { function, folder, follows_links, .. } = *self;
        let outcome = match self.target {
            Target::Named(path) => {
                let (files, at) = (files(vm)?, At::new(folder, &path.name));
                blocking(vm, || by_path(files, at, follows_links))?
            }
            Target::Open(_) if folder.is_some() => {
                return Err(vm.value_error(format!("{function}: can't specify both dir_fd and fd")));
            }
            Target::Open(_) if !follows_links => {
                let problem = "cannot use fd and follow_symlinks together";
                return Err(vm.value_error(format!("{function}: {problem}")));
            }
            &Target::Open(fd) => {
                let descriptors = descriptors(vm)?;
                blocking(vm, || by_descriptor(descriptors, fd))?
            }
        };
        if !follows_links && matches!(outcome, Err(taipan_host::Error::Os(sys::ENOTSUP))) {
            let problem = "follow_symlinks unavailable on this platform";
            return Err(vm.not_implemented_error(format!("{function}: {problem}")));
        }
        outcome.or_raise_for(vm, &[&self.target.shown()])
    }
}

/// A user or group, where -1 means "leave it as it is".
pub struct Id(pub u32);

impl FromArg<'_> for Id {
    fn from_arg(vm: &Vm, value: &Value, _: Parameter) -> PyResult<Id> {
        match vm.to_clamped_index(value)? {
            ..-1 => Err(vm.overflow_error("id is less than minimum")),
            0xffff_ffff.. => Err(vm.overflow_error("id is greater than maximum")),
            id => Ok(Id(id as u32)),
        }
    }
}

const NANOSECONDS: i64 = 1_000_000_000;

fn from_seconds(vm: &Vm, given: &Value) -> PyResult<Timestamp> {
    let seconds = to_seconds(vm, given)?;
    if seconds.abs() >= i64::MAX as f64 {
        return Err(vm.overflow_error("timestamp out of range for platform time_t"));
    }
    let nanoseconds = ((seconds - seconds.floor()) * 1e9) as i64;
    Ok(Timestamp { seconds: seconds.floor() as i64, nanoseconds: nanoseconds.min(NANOSECONDS - 1) })
}

fn from_nanoseconds(vm: &Vm, given: &Value) -> PyResult<Timestamp> {
    let part = |operator| {
        vm.to_integer(&vm.binary(&vm.index(given)?, operator, &vm.new_int(NANOSECONDS))?, "C long")
    };
    Ok(Timestamp { seconds: part(Operator::FloorDivide)?, nanoseconds: part(Operator::Remainder)? })
}

fn new_times(
    vm: &Vm,
    times: Option<&Value>,
    ns: Option<&Value>,
) -> PyResult<Option<[Timestamp; 2]>> {
    let pair = |given: &Value, convert: fn(&Vm, &Value) -> PyResult<Timestamp>, complaint: &str| {
        match given.exact::<Tuple>().map(|items| &items[..]) {
            Some([accessed, modified]) => Ok([convert(vm, accessed)?, convert(vm, modified)?]),
            _ => Err(vm.type_error(format!("utime: {complaint}"))),
        }
    };
    match (times, ns) {
        (None, None) => Ok(None),
        (Some(times), None) => {
            pair(times, from_seconds, "'times' must be either a tuple of two ints or None")
                .map(Some)
        }
        (None, Some(ns)) => {
            pair(ns, from_nanoseconds, "'ns' must be a tuple of two ints").map(Some)
        }
        _ => Err(vm.value_error("utime: you may specify either 'times' or 'ns' but not both")),
    }
}

/// How Python writes a device's number, or a part of one, that has all its bits set.
const NO_DEVICE: i64 = -1;

fn device_number<T>(vm: &Vm, given: &Value, all_bits: T) -> PyResult<T>
where
    T: TryFrom<i64> + for<'a> TryFrom<&'a IBig>,
{
    match vm.index(given)? {
        number if number.as_small_int() == Some(NO_DEVICE) => Ok(all_bits),
        number => vm.to_integer(&number, "C dev_t"),
    }
}

fn device_part(part: u32) -> i64 {
    if part == u32::MAX { NO_DEVICE } else { part.into() }
}

#[natives]
pub(super) mod functions {
    /// Return what the system records about a file.
    #[function]
    fn stat(
        vm: &Vm,
        #[named] path: Target,
        #[keyword]
        #[or_none]
        dir_fd: Option<Fd>,
        #[default(true)] follow_symlinks: bool,
    ) -> PyResult {
        let lookup = path.lookup("stat", dir_fd, follow_symlinks);
        to_struct(
            vm,
            &lookup.apply(
                vm,
                |files, at, follow| files.status(at, follow),
                |all, fd| all.status(fd),
            )?,
        )
    }

    /// As `stat`, but describes a symbolic link itself.
    #[function]
    fn lstat(
        vm: &Vm,
        #[named] path: Path,
        #[keyword]
        #[or_none]
        dir_fd: Option<Fd>,
    ) -> PyResult {
        stat(vm, Target::Named(path), dir_fd, false)
    }

    /// As `stat`, for an open file.
    #[function]
    fn fstat(vm: &Vm, #[named] fd: Fd) -> PyResult {
        to_struct(vm, &descriptors(vm)?.status(fd).or_raise(vm)?)
    }

    /// Describe the file system that holds a file.
    #[function]
    fn statvfs(vm: &Vm, #[named] path: Target) -> PyResult {
        let numbers =
            files(vm)?.volume_status(path.subject()).or_raise_for(vm, &[&path.shown()])?;
        Ok(struct_sequence::new(vm, &VOLUME_STATUS, &numbers.map(|it| vm.new_big_int(it.into()))))
    }

    /// As `statvfs`, for an open file.
    #[function]
    fn fstatvfs(vm: &Vm, fd: Fd) -> PyResult {
        statvfs(vm, Target::Open(fd))
    }

    /// Say whether the user may use the file in this way.
    #[function]
    fn access(
        vm: &Vm,
        #[named] path: Path,
        mode: i32,
        #[keyword]
        #[or_none]
        dir_fd: Option<Fd>,
        #[default(false)] effective_ids: bool,
        #[default(true)] follow_symlinks: bool,
    ) -> PyResult<bool> {
        let identity = if effective_ids { sys::AT_EACCESS } else { 0 };
        let flags = identity | if follow_symlinks { 0 } else { sys::AT_SYMLINK_NOFOLLOW };
        Ok(files(vm)?.check_access(At::new(dir_fd, &path.name), mode, flags).is_ok())
    }

    /// Set the permissions of a file.
    #[function]
    fn chmod(
        vm: &Vm,
        #[named] path: Target,
        mode: u32,
        #[keyword]
        #[or_none]
        dir_fd: Option<Fd>,
        #[default(true)] follow_symlinks: bool,
    ) -> PyResult<()> {
        vm.audit("os.chmod", || (path.shown(), mode, shown_folder(dir_fd)))?;
        let lookup = path.lookup("chmod", dir_fd, follow_symlinks);
        lookup.apply(
            vm,
            |files, at, follow| files.change_mode(at, mode, follow),
            |all, fd| all.change_mode(fd, mode),
        )
    }

    /// Set the permissions of an open file.
    #[function]
    fn fchmod(vm: &Vm, #[named] fd: Fd, mode: u32) -> PyResult<()> {
        vm.audit("os.chmod", || (fd, mode, -1))?;
        descriptors(vm)?.change_mode(fd, mode).or_raise(vm)
    }

    /// Set the owner and the group of a file. -1 leaves either as it is.
    #[function]
    fn chown(
        vm: &Vm,
        #[named] path: Target,
        uid: Id,
        gid: Id,
        #[keyword]
        #[or_none]
        dir_fd: Option<Fd>,
        #[default(true)] follow_symlinks: bool,
    ) -> PyResult<()> {
        vm.audit("os.chown", || (path.shown(), uid.0, gid.0, shown_folder(dir_fd)))?;
        let lookup = path.lookup("chown", dir_fd, follow_symlinks);
        lookup.apply(
            vm,
            |files, at, follow| files.change_owner(at, uid.0, gid.0, follow),
            |all, fd| all.change_owner(fd, uid.0, gid.0),
        )
    }

    /// As `chown`, for an open file.
    #[function]
    fn fchown(vm: &Vm, #[named] fd: Fd, uid: Id, gid: Id) -> PyResult<()> {
        vm.audit("os.chown", || (fd, uid.0, gid.0, -1))?;
        descriptors(vm)?.change_owner(fd, uid.0, gid.0).or_raise(vm)
    }

    /// As `chown`, but changes a symbolic link itself.
    #[function]
    fn lchown(vm: &Vm, #[named] path: Path, uid: Id, gid: Id) -> PyResult<()> {
        chown(vm, Target::Named(path), uid, gid, None, false)
    }

    /// Set the access and modification times of a file, by default to now.
    #[function]
    fn utime(
        vm: &Vm,
        #[named] path: Target,
        #[or_none] times: Option<&Value>,
        #[keyword] ns: Option<&Value>,
        #[or_none] dir_fd: Option<Fd>,
        #[default(true)] follow_symlinks: bool,
    ) -> PyResult<()> {
        let new = new_times(vm, times, ns)?;
        vm.audit("os.utime", || (path.shown(), times, ns, shown_folder(dir_fd)))?;
        let lookup = path.lookup("utime", dir_fd, follow_symlinks);
        lookup.apply(
            vm,
            |files, at, follow| files.set_times(at, new, follow),
            |all, fd| all.set_times(fd, new),
        )
    }

    /// Set the permissions that new files lack, and return the earlier ones.
    #[function]
    fn umask(vm: &Vm, mask: u32) -> PyResult<u32> {
        files(vm)?.replace_creation_mask(mask).or_raise(vm)
    }

    /// Return the major part of a device number.
    #[function]
    fn major(vm: &Vm, device: &Value) -> PyResult<i64> {
        Ok(device_part(sys::major(device_number(vm, device, u64::MAX)?)))
    }

    /// Return the minor part of a device number.
    #[function]
    fn minor(vm: &Vm, device: &Value) -> PyResult<i64> {
        Ok(device_part(sys::minor(device_number(vm, device, u64::MAX)?)))
    }

    /// Return the device number with these parts.
    #[function]
    fn makedev(vm: &Vm, major: &Value, minor: &Value) -> PyResult {
        let part = |value| device_number(vm, value, u32::MAX);
        match sys::makedev(part(major)?, part(minor)?) {
            u64::MAX => vm.value(NO_DEVICE),
            number => vm.value(number),
        }
    }
}

//! `syslog`.

use std::cell::Cell;

use taipan_host::{constants, sys};
use taipan_object::prelude::*;

use crate::system::{add_constants, c_text, processes};

pub static MODULE: ModuleDef = ModuleDef::new("syslog", "Messages to the system's log.")
    .members(&[functions::MEMBERS])
    .init(add_names);

fn add_names(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    let constants = constants!(
        LOG_EMERG LOG_ALERT LOG_CRIT LOG_ERR LOG_WARNING LOG_NOTICE LOG_INFO LOG_DEBUG LOG_PID
        LOG_CONS LOG_NDELAY LOG_ODELAY LOG_NOWAIT LOG_PERROR LOG_KERN LOG_USER LOG_MAIL LOG_DAEMON
        LOG_AUTH LOG_LPR LOG_LOCAL0 LOG_LOCAL1 LOG_LOCAL2 LOG_LOCAL3 LOG_LOCAL4 LOG_LOCAL5 LOG_LOCAL6
        LOG_LOCAL7 LOG_SYSLOG LOG_CRON LOG_UUCP LOG_NEWS LOG_AUTHPRIV LOG_FTP
    );
    add_constants(vm, namespace, constants);
    Ok(())
}

#[derive(Default)]
struct IsOpen(Cell<bool>);

/// The last part of `sys.argv[0]`.
fn script_name(vm: &Vm) -> PyResult<Option<Ref<Str>>> {
    let arguments = vm.find_attr(&vm.import("sys")?, "argv")?.unwrap_or_default();
    let first = arguments.downcast::<List>().and_then(|list| list.get(0)).unwrap_or_default();
    Ok(first.as_str().filter(|path| !path.is_empty()).map(|path| {
        let slash = path.as_bytes().iter().rposition(|&byte| byte == b'/');
        vm.intern(&path[slash.map_or(0, |slash| slash + 1)..])
    }))
}

fn power_of_two(exponent: i64) -> i64 {
    u32::try_from(exponent).ok().and_then(|exponent| 1_i64.checked_shl(exponent)).unwrap_or(0)
}

#[natives("syslog")]
mod functions {
    /// Set the name, the options and the default facility of later messages.
    #[function(parameters = "/, ident=<unrepresentable>, logoption=0, facility=LOG_USER")]
    fn openlog(
        vm: &Vm,
        #[named] ident: Option<Ref<Str>>,
        #[default(0)] logoption: i32,
        #[default(sys::LOG_USER)] facility: i32,
    ) -> PyResult<()> {
        let ident = if ident.is_some() { ident } else { script_name(vm)? };
        let name = ident.as_deref().map(|name| c_text(vm, name)).transpose()?;
        vm.audit("syslog.openlog", || (ident, logoption, facility))?;
        processes(vm)?.open_log(name, logoption, facility);
        vm.state::<IsOpen>().0.set(true);
        Ok(())
    }

    /// Log a message. A priority may come before it, and is LOG_INFO by default.
    #[function]
    fn syslog(vm: &Vm, arguments: &[Value]) -> PyResult<()> {
        let (priority, message) = match arguments {
            [message] => (sys::LOG_INFO, message),
            [priority, message] => (vm.to_integer(priority, "C int")?, message),
            _ => return Err(vm.type_error("syslog.syslog requires 1 to 2 arguments")),
        };
        let text = message.as_str().ok_or_else(|| {
            let (position, found) = (arguments.len(), vm.type_name(message));
            vm.type_error(format!("syslog() argument {position} must be str, not {found}"))
        })?;
        let text = c_text(vm, text)?;
        vm.audit("syslog.syslog", || (priority, message))?;
        if !vm.state::<IsOpen>().0.get() {
            openlog(vm, None, 0, sys::LOG_USER)?;
        }
        let processes = processes(vm)?;
        vm.without_turn(|| processes.log(priority, &text));
        Ok(())
    }

    /// Undo `openlog`.
    #[function]
    fn closelog(vm: &Vm) -> PyResult<()> {
        vm.audit("syslog.closelog", || ())?;
        if vm.state::<IsOpen>().0.take() {
            processes(vm)?.close_log();
        }
        Ok(())
    }

    /// Choose the priorities that are logged, and return the earlier mask.
    #[function]
    fn setlogmask(vm: &Vm, maskpri: i64) -> PyResult<i32> {
        vm.audit("syslog.setlogmask", || (maskpri,))?;
        Ok(processes(vm)?.replace_log_mask(maskpri as i32))
    }

    /// Return the mask of one priority.
    #[function(name = "LOG_MASK")]
    fn mask_of(pri: i64) -> i64 {
        power_of_two(pri)
    }

    /// Return the mask of a priority and of all that are more urgent.
    #[function(name = "LOG_UPTO")]
    fn mask_up_to(pri: i64) -> i64 {
        power_of_two(pri.saturating_add(1)).wrapping_sub(1)
    }
}

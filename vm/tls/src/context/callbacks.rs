//! Setting the functions that a context calls during handshakes, and its log of keys.

use std::fs::File;
use std::io::Write;

use taipan_builtins::os::{OrRaise, host};
use taipan_host::sys;
use taipan_object::prelude::*;

use super::This;
use crate::constants::protocol;
use crate::errors::{not_deleted, refusal};

/// `None` for Python's.
fn callable(vm: &Vm, value: &Value, complaint: &str) -> PyResult<Option<Value>> {
    match value.unless_none() {
        Some(function) if !vm.is_callable(function) => Err(vm.type_error(complaint)),
        function => Ok(function.cloned()),
    }
}

fn open_key_log(vm: &Vm, name: &Value) -> PyResult<File> {
    let (path, host) = (taipan_modules::c_string(vm, name)?, host(vm));
    let open = || {
        let flags = sys::O_WRONLY | sys::O_CREAT | sys::O_APPEND;
        // Whoever reads the keys can read the traffic.
        let fd = host.files()?.open(path.as_c_str().into(), flags, 0o600)?;
        let own = host.descriptors()?.duplicate_privately(fd);
        host.descriptors()?.close(fd)?;
        let mut log = File::from(own?);
        if log.metadata()?.len() == 0 {
            log.write_all(b"# The secrets of TLS connections, in the format of NSS\n")?;
        }
        Ok(log)
    };
    let log: taipan_host::Result<File> = vm.without_turn(open);
    log.or_raise_for(vm, &[name])
}

#[natives("_SSLContext")]
pub(super) mod methods {
    /// What a server calls with the connection, the name that the client asks for, and the context.
    #[getter]
    fn sni_callback(context: &This) -> Value {
        context.on_server_name.get_or_none()
    }

    #[setter]
    fn set_sni_callback(vm: &Vm, context: &This, value: Option<&Value>) -> PyResult<()> {
        let value = not_deleted(vm, "sni_callback", value)?;
        if context.protocol == protocol::CLIENT {
            return Err(vm.value_error("sni_callback cannot be set on TLS_CLIENT context"));
        }
        context.on_server_name.replace(callable(vm, value, "not a callable object")?);
        Ok(())
    }

    #[getter]
    fn _msg_callback(context: &This) -> Value {
        context.on_message.get_or_none()
    }

    #[setter]
    fn set__msg_callback(vm: &Vm, context: &This, value: Option<&Value>) -> PyResult<()> {
        let value = not_deleted(vm, "_msg_callback", value)?;
        context.on_message.replace(callable(vm, value, "callback must be callable.")?);
        Ok(())
    }

    /// The file that the secrets of each connection are added to, for a debugger.
    #[getter]
    fn keylog_filename(context: &This) -> Value {
        context.key_log_name.get_or_none()
    }

    #[setter]
    fn set_keylog_filename(vm: &Vm, context: &This, value: Option<&Value>) -> PyResult<()> {
        let name = not_deleted(vm, "keylog_filename", value)?.unless_none();
        let log = name.map(|name| open_key_log(vm, name)).transpose()?;
        context.engine.log_keys(log.is_some());
        context.key_log.replace(log);
        context.key_log_name.replace(name.cloned());
        Ok(())
    }

    /// Set the function that takes a server's hint, and returns an identity and a pre-shared key.
    #[method]
    fn set_psk_client_callback(vm: &Vm, context: &This, #[named] callback: &Value) -> PyResult<()> {
        if context.protocol == protocol::SERVER {
            return Err(refusal(
                vm,
                "Cannot add PSK client callback to a PROTOCOL_TLS_SERVER context",
            ));
        }
        let callback = callable(vm, callback, "callback must be callable")?;
        context.engine.ask_for_client_keys(callback.is_some());
        context.on_client_key.replace(callback);
        Ok(())
    }

    /// Set the function that takes a client's identity, and returns its pre-shared key.
    #[method]
    fn set_psk_server_callback(
        vm: &Vm,
        context: &This,
        #[named] callback: &Value,
        #[or_none] identity_hint: Option<&str>,
    ) -> PyResult<()> {
        if context.protocol == protocol::CLIENT {
            return Err(refusal(
                vm,
                "Cannot add PSK server callback to a PROTOCOL_TLS_CLIENT context",
            ));
        }
        let callback = callable(vm, callback, "callback must be callable")?;
        let hint = identity_hint.map(|hint| crate::c_text(vm, hint)).transpose()?;
        let asked = context.engine.ask_for_server_keys(callback.is_some(), hint.as_deref());
        asked.map_err(|_| vm.value_error("failed to set server identity hint"))?;
        context.on_server_key.replace(callback);
        Ok(())
    }
}

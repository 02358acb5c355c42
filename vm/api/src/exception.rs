//! Between exception objects and [`Error`].

use std::error;
use std::sync::Arc;

use taipan_object::prelude::{ClassDef, Payload, Untraced};

use crate::error::Details;
use crate::host::Hosted;
use crate::{Error, Vm, raw, report};

/// The attribute of an exception that holds its [`Source`].
const SOURCE_ATTRIBUTE: &str = "__host_error__";

static SOURCE: ClassDef = ClassDef::new("host_error").payload::<Source>();

/// The host's own error, on its way through a script.
#[derive(Payload)]
#[payload(SOURCE)]
struct Source(Untraced<Hosted<Arc<dyn error::Error + Send + Sync>>>);

impl Vm {
    #[cold]
    pub(crate) fn catch(&self, raised: raw::Raised) -> Error {
        let exception = self.raw().catch(raised);
        let mut error = report::copy_out(self, &exception);
        match self.raw().halt_reason() {
            Some(reason) => Error::halt(reason).with_frames_of(Some(error)),
            None => {
                error.0.exception = Some(self.wrap(exception).keep());
                error
            }
        }
    }

    #[cold]
    pub(crate) fn raise(&self, error: Error) -> raw::Raised {
        let (vm, error) = (self.raw(), *error.0);
        if let Some(reason) = vm.halt_reason() {
            return vm.halt(reason);
        }
        let kept = error.exception.as_ref().and_then(|exception| exception.bind(self).ok());
        if let Some(exception) = kept.and_then(|kept| kept.raw.into_ref().ok()) {
            return vm.rethrow(exception);
        }
        let exception = vm.catch(raise_by_name(vm, &error));
        if let Some(source) = error.source
            && let Some(attributes) = vm.instance_dict(exception.as_value())
        {
            let source = vm.new_native(Source(Untraced(Hosted::new(self, source))));
            attributes.set_name(SOURCE_ATTRIBUTE, source.into());
        }
        vm.rethrow(exception)
    }
}

fn raise_by_name(vm: &raw::Vm, error: &Details) -> raw::Raised {
    let builtins = vm.builtins().map_err(|raised| vm.catch(raised)).ok();
    let found = builtins.and_then(|builtins| builtins.get_name(&*error.type_name));
    match found.as_ref().and_then(raw::Value::downcast::<raw::Class>) {
        Some(class) if class.is_exception() => {
            vm.raise_call(class, &[vm.new_str(&error.message).into()])
        }
        _ => vm.runtime_error(format!("{}: {}", error.type_name, error.message)),
    }
}

/// The host's own error, if the exception was raised for one.
pub(crate) fn source_of(
    vm: &raw::Vm,
    exception: &raw::Value,
) -> Option<Arc<dyn error::Error + Send + Sync>> {
    let source = vm.instance_dict(exception)?.get_name(SOURCE_ATTRIBUTE)?;
    Some(Arc::clone(&source.payload::<Source>()?.0))
}

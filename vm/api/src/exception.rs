//! Between exception objects and [`Error`].
//!
//! A script chooses the sizes of everything here, so an error copies only a bounded part.

use std::collections::VecDeque;
use std::sync::Arc;
use std::{error, iter};

use taipan_interpreter::Traceback;
use taipan_object::prelude::{Builtin, ClassDef, Payload, Untraced};

use crate::error::Details;
use crate::host::Hosted;
use crate::{Error, Frame, Vm, raw};

const MOST_FRAMES: usize = 200;
const MOST_CAUSES: usize = 8;
const MOST_BASES: usize = 64;
/// In characters.
const LONGEST_NAME: usize = 1000;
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
        let mut error = describe(self.raw(), &exception, MOST_CAUSES);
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

fn describe(vm: &raw::Vm, exception: &raw::Ref<raw::Exception>, causes_left: usize) -> Error {
    let value = exception.as_value();
    let class = vm.class_of(value);
    let name_of = |class: &raw::Class| shortened(&vm.full_class_name(class));
    let lineage = class.mro().unwrap_or_else(|| vm.empty_tuple());
    let bases = lineage.iter().skip(1).take(MOST_BASES).filter_map(raw::Value::downcast);
    let (mut frames, omitted_frames) = frames_of(exception);
    let place = vm.is_a(value, Builtin::SyntaxError).then(|| syntax_error_place(value)).flatten();
    // The `str` of a syntax error would repeat its place.
    let subject = place.as_ref().and_then(|_| value.field(0)).unwrap_or_else(|| value.clone());
    frames.extend(place);
    let message =
        vm.str(&subject).map(|text| text.to_string_lossy().into_owned()).unwrap_or_else(|raised| {
            vm.catch(raised);
            "<exception str() failed>".into()
        });
    let cause = exception.cause.get().map(|cause| (cause, true));
    let context = exception.context.get().filter(|_| !exception.suppress_context.get());
    let earlier = cause.or(context.map(|context| (context, false))).filter(|_| causes_left > 0);
    let source = vm.instance_dict(value).and_then(|it| it.get_name(SOURCE_ATTRIBUTE));
    Error(Box::new(Details {
        type_name: name_of(&class),
        bases: bases.map(name_of).collect(),
        message,
        frames,
        omitted_frames,
        earlier: earlier.map(|(it, is_cause)| (describe(vm, &it, causes_left - 1), is_cause)),
        source: source.and_then(|it| Some(Arc::clone(&it.payload::<Source>()?.0))),
        ..Details::default()
    }))
}

/// The innermost frames, and how many others there are.
fn frames_of(exception: &raw::Exception) -> (Vec<Frame>, usize) {
    let first = exception.traceback.get().and_then(|it| it.into_ref().ok());
    let entries = iter::successors(first, |entry: &raw::Ref<raw::Native<Traceback>>| entry.next());
    let (mut innermost, mut omitted) = (VecDeque::new(), 0);
    for entry in entries {
        if innermost.len() == MOST_FRAMES {
            innermost.pop_front();
            omitted += 1;
        }
        innermost.push_back(entry);
    }
    let frames = innermost.iter().map(|entry| Frame {
        file: name_from(&entry.code().filename()),
        line: entry.location().line.try_into().unwrap_or(0),
        function: name_from(&entry.code().name),
    });
    (frames.collect(), omitted)
}

fn syntax_error_place(error: &raw::Value) -> Option<Frame> {
    Some(Frame {
        file: name_from(error.field(1)?.as_str()?),
        line: error.field(2)?.as_small_int()?.try_into().ok()?,
        function: String::new(),
    })
}

fn name_from(text: &raw::Str) -> String {
    let points = text.text().code_points().take(LONGEST_NAME);
    points.map(|point| char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

fn shortened(name: &str) -> String {
    name.chars().take(LONGEST_NAME).collect()
}

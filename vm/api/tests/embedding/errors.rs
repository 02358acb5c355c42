use std::error::Error as _;
use std::io;

use taipan::{Error, ErrorKind, FromPython, Object, Value, Vm};

use crate::{failure, shown};

#[test]
fn an_error_has_a_type_a_message_and_a_traceback() {
    let source = "def find(key):
    try:
        return {}[key]
    except KeyError as missing:
        raise IndexError(f'no {key}') from missing
find('x')";
    let error = Vm::new().exec_named("find.py", source).unwrap_err();
    assert_eq!((error.kind(), error.type_name()), (ErrorKind::Exception, "IndexError"));
    assert!(error.is("LookupError") && !error.is("KeyError"));
    assert_eq!(
        error.traceback(),
        "Traceback (most recent call last):
  File \"find.py\", line 3, in find
    return {}[key]
           ~~^^^^^
KeyError: 'x'

The above exception was the direct cause of the following exception:

Traceback (most recent call last):
  File \"find.py\", line 6, in <module>
    find('x')
    ~~~~^^^^^
  File \"find.py\", line 5, in find
    raise IndexError(f'no {key}') from missing
IndexError: no x
"
    );
}

#[test]
fn a_syntax_error_has_its_place() {
    let error = failure(&Vm::new(), "x = 1\ny = (");
    assert_eq!(
        error.traceback(),
        "  File \"<string>\", line 2\n    y = (\n        ^\nSyntaxError: '(' was never closed\n"
    );
}

#[test]
fn odd_exceptions_are_still_reported() {
    let vm = Vm::new();
    let error = failure(&vm, "class Odd(Exception):\n    def __str__(self): raise self\nraise Odd");
    assert_eq!(error.to_string(), "Odd: <exception str() failed>");
    let error = failure(&vm, "error = OSError('loop'); error.__cause__ = error; raise error");
    assert_eq!(error.cause().map(Error::message), Some("loop"));
    let error = failure(&vm, "def down(): down()\ndown()");
    assert_eq!((error.type_name(), error.frames().len()), ("RecursionError", 200));
    assert_eq!(failure(&vm, "raise SystemExit(3)").to_string(), "SystemExit: 3");
}

#[test]
fn a_host_error_is_raised_in_the_script_and_comes_back_as_the_source() {
    let vm = Vm::new();
    let load = |_: String| Err::<(), _>(io::Error::new(io::ErrorKind::NotFound, "no such plan"));
    vm.define("load", load).unwrap();
    vm.define("refuse", || Err::<(), _>(Error::new("Declined", "over quota"))).unwrap();
    vm.exec("try: load('a')\nexcept FileNotFoundError as error: seen = str(error)").unwrap();
    assert_eq!(shown(&vm, "seen"), "'no such plan'");
    let error = failure(&vm, "load('a')");
    let source = error.source().and_then(|source| source.downcast_ref::<io::Error>());
    assert_eq!(source.map(io::Error::kind), Some(io::ErrorKind::NotFound));
    assert_eq!(failure(&vm, "refuse()").to_string(), "RuntimeError: Declined: over quota");
}

#[test]
fn an_exception_passes_through_a_host_function_unchanged() {
    let vm = Vm::new();
    vm.define("run", |vm: &Vm, work: Object| work.call::<()>(vm, ())).unwrap();
    let source = "class Mine(Exception): pass
mine = Mine()
def work(): raise mine
try: run(work)
except Mine as error: same = error is mine";
    vm.exec(source).unwrap();
    assert_eq!(shown(&vm, "same"), "True");
}

#[test]
fn a_panic_in_a_host_function_is_an_error_that_no_script_catches() {
    let vm = Vm::new();
    vm.define("pick", |index: usize| [1, 2][..][index]).unwrap();
    let error = failure(&vm, "try: pick(5)\nexcept BaseException: caught = True");
    assert_eq!(error.kind(), ErrorKind::Panic);
    assert!(error.message().contains("index out of bounds"), "{error}");
    assert_eq!(shown(&vm, "pick(1), 'caught' in globals()"), "(2, False)");
}

#[test]
fn a_panic_that_unwinds_through_the_vm_retires_it() {
    #[derive(Debug)]
    struct Explosive;
    impl FromPython<'_> for Explosive {
        fn from_python(_: Value<'_>) -> Result<Self, Error> {
            panic!("in a conversion")
        }
    }
    let vm = Vm::new();
    vm.define("nested", |vm: &Vm| vm.eval::<Explosive>("1").map(drop)).unwrap();
    assert_eq!(failure(&vm, "nested()").message(), "panic: in a conversion");
    assert_eq!(failure(&vm, "1").message(), "panic: an earlier panic has made this VM unusable");
}

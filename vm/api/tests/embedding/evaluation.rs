use taipan::{Capture, Error, Object, Step, Value, Vm};

use crate::{failure, shown};

#[test]
fn globals_last_between_calls() -> Result<(), Error> {
    let vm = Vm::new();
    vm.set("base", 40)?;
    vm.exec("\u{feff}def add(n, times=1):\r\n    return base + n * times\r\n")?;
    assert_eq!(vm.eval::<i64>("  add(2)")?, 42);
    assert_eq!(vm.call::<i64>("add", (1, 3))?, 43);
    let add: Value = vm.get("add")?;
    assert_eq!(add.call_with_keywords::<i64>((5,), [("times", 2)])?, 50);
    assert!(vm.remove("base")? && !vm.contains("base")?);
    assert_eq!(
        vm.get::<i64>("base").unwrap_err().to_string(),
        "NameError: name 'base' is not defined"
    );
    Ok(())
}

#[test]
fn values_have_attributes_items_and_methods() -> Result<(), Error> {
    let vm = Vm::new();
    let space: Value = vm.import("types")?.call_method("SimpleNamespace", ())?;
    space.set_attr("scores", vec![3, 1])?;
    let scores: Value = space.attr("scores")?;
    scores.call_method::<()>("sort", ())?;
    scores.set_item(-1, 7)?;
    assert_eq!(scores.item::<i32>(0)?, 1);
    assert_eq!(space.repr()?, "namespace(scores=[1, 7])");
    Ok(())
}

#[test]
fn the_host_drives_generators() -> Result<(), Error> {
    let vm = Vm::new();
    vm.exec(
        "def totals():
    total = 0
    try:
        while True:
            total += yield total
    except KeyError:
        return f'ended at {total}'",
    )?;
    let totals: Value = vm.call("totals", ())?;
    assert_eq!(totals.send::<i64, String>(())?, Step::Yielded(0));
    assert_eq!(totals.send::<i64, String>(5)?, Step::Yielded(5));
    let ended = totals.throw::<i64, String>(Error::new("KeyError", "stop"))?;
    assert_eq!(ended, Step::Returned("ended at 5".into()));

    let items = vm.eval::<Value>("(6 // n for n in [3, 2, 0, 1])")?.iter()?;
    let items: Vec<_> = items.map(|item| item?.extract::<i64>()).map(Result::ok).collect();
    assert_eq!(items, [Some(2), Some(3), None]);
    Ok(())
}

#[test]
fn an_object_is_kept_until_it_is_dropped() -> Result<(), Error> {
    let vm = Vm::new();
    vm.exec("gone = []\nclass Noisy:\n    def __del__(self): gone.append(1)")?;
    let kept: Object = vm.eval("Noisy()")?;
    let copy = kept.clone();
    drop(kept);
    assert_eq!(shown(&vm, "gone"), "[]");
    std::thread::spawn(|| drop(copy)).join().unwrap();
    vm.exec("pass")?;
    assert_eq!(shown(&vm, "gone"), "[1]");
    Ok(())
}

#[test]
fn nothing_of_one_vm_works_in_another() -> Result<(), Error> {
    let (first, second) = (Vm::new(), Vm::new());
    let (object, rule): (Object, _) = (first.eval("[1]")?, first.compile("x")?);
    let refusals = [
        second.set("x", &object),
        second.set("x", object.bind(&first)?),
        rule.call(&second, (1,)),
        rule.eval(&second, &()),
    ];
    drop(first);
    for refusal in refusals.into_iter().chain([second.set("x", object)]) {
        assert_eq!(refusal.unwrap_err().message(), "the object belongs to another VM");
    }
    Ok(())
}

#[test]
fn output_is_captured_up_to_a_limit() -> Result<(), Error> {
    let (output, errors) = (Capture::with_limit(100), Capture::new());
    let vm = Vm::builder().stdout(output.clone()).stderr(errors.clone()).build()?;
    vm.exec(
        "import sys; print('é', 1); print('oops', file=sys.stderr); sys.stdout.buffer.write(b'!')",
    )?;
    assert_eq!((&*output.take(), &*errors.take()), ("é 1\n!", "oops\n"));
    let error = failure(&vm, "while True: print('again')");
    assert_eq!(error.to_string(), "OSError: captured output is limited to 100 bytes");
    assert!(failure(&vm, "input()").is("EOFError"));
    Ok(())
}

#[test]
fn dropping_a_vm_finalizes_its_objects() -> Result<(), Error> {
    let output = Capture::new();
    let vm = Vm::builder().stdout(output.clone()).build()?;
    vm.exec("class Last:\n    def __del__(self): print('closed')\nlast = Last(); last.me = last")?;
    let _held = (vm.compile("last")?, vm.eval::<Object>("Last()")?);
    drop(vm);
    assert_eq!(output.take(), "closed\nclosed\n");
    Ok(())
}

#[test]
fn finalizers_run_even_if_nothing_was_imported() -> Result<(), Error> {
    for source in [
        "class Last:\n    __slots__ = ()\n    def __del__(self): done()\nlast = Last()",
        "def items():\n    try: yield\n    finally: done()\nlast = items(); next(last)",
    ] {
        let (vm, (sender, receiver)) = (Vm::new(), std::sync::mpsc::channel());
        vm.define("done", move || sender.send(()).is_ok())?;
        vm.exec(source)?;
        drop(vm);
        assert_eq!(receiver.try_iter().count(), 1, "{source}");
    }
    Ok(())
}

#[test]
fn the_pure_library_imports_without_grants() {
    let vm = Vm::new();
    vm.exec("import json, re, datetime, decimal, dataclasses, collections, itertools, math")
        .unwrap();
    let source = "json.dumps([re.sub('a+', 'b', 'caa'), str(decimal.Decimal('0.1') * 3)])";
    assert_eq!(shown(&vm, source), r#"'["cb", "0.3"]'"#);
}

//! Isolated VMs, from Rust. The package's tests try what confines them.

use std::error::Error as _;
use std::process::Command;
use std::time::Duration;
use std::{io, thread};

use serde_json::json;
use taipan::pool::Pool;
use taipan::{Capture, Error, ErrorKind, Limits};

/// A pool starts this program again, to run only this.
#[test]
#[ignore = "it is the other tests' template"]
fn template() {
    Pool::serve_if_template();
}

fn pool() -> Pool {
    let program = std::env::current_exe().unwrap();
    let builder = Pool::builder().template(program, ["--exact", "template", "--ignored"]);
    builder.preload(["json"]).build().unwrap()
}

#[test]
fn an_isolated_vm_runs_scripts_rules_and_host_functions() -> Result<(), Error> {
    let output = Capture::new();
    let vm = pool().vm_with_output(output.clone(), io::sink())?;
    vm.set("rates", &json!({"a": [1, 2.5, null]}))?;
    vm.define("add", |(a, b): (i128, i128)| Ok(a + b))?;
    vm.define("load", |(): ()| Err::<(), _>(io::Error::from(io::ErrorKind::NotFound).into()))?;
    vm.exec("import json; print(json.dumps(rates))")?;
    assert_eq!(output.take(), "{\"a\": [1, 2.5, null]}\n");
    assert_eq!(vm.run::<i128>("big = -2**100\nadd(big, 1)")?, 1 - (1 << 100));
    assert_eq!(vm.call::<i64>("add", (1, 2))?, 3);
    let error = vm.exec("load()").unwrap_err();
    assert!(error.is("OSError") && error.source().is_some_and(|it| it.is::<io::Error>()));
    assert!(error.traceback().contains("    load()\n"));

    let rule = vm.compile("price / qty")?;
    let results =
        rule.map::<f64>(&vm, [json!({"price": 1, "qty": 0}), json!({"price": 1, "qty": 2})])?;
    assert!(matches!(&results[..], [Err(error), Ok(0.5)] if error.is("ZeroDivisionError")));
    Ok(())
}

#[test]
fn limits_and_interrupts_leave_the_worker_alive() -> Result<(), Error> {
    let vm = pool().vm()?;
    let (worker, interrupter) = (vm.process_id(), vm.interrupter());
    vm.define("soon", move |(): ()| {
        let interrupter = interrupter.clone();
        thread::spawn(move || interrupter.interrupt());
        Ok(())
    })?;
    assert_eq!(vm.exec("soon()\nwhile True: pass").unwrap_err().kind(), ErrorKind::Interrupted);
    vm.set_limits(Limits { time: Some(Duration::from_millis(50)), ..Limits::default() });
    assert_eq!(vm.exec("while True: pass").unwrap_err().kind(), ErrorKind::TimeLimit);
    assert_eq!(vm.process_id(), worker);
    Ok(())
}

#[test]
fn a_worker_that_is_killed_in_a_call_is_replaced() -> Result<(), Error> {
    let vm = pool().vm()?;
    let kill = format!("kill -KILL {}", vm.process_id().unwrap());
    vm.define("kill", move |(): ()| {
        Ok(Command::new("sh").args(["-c", &kill]).status()?.success())
    })?;
    let error = vm.exec("kill()\nwhile True: pass").unwrap_err();
    assert!(error.kind() == ErrorKind::Worker && error.message().contains("SIGKILL"), "{error}");
    assert!(!vm.contains("kill")?);
    Ok(())
}

//! SQLite inside a VM's grants and limits.

use std::time::Duration;

use taipan::{Access, Capability, ErrorKind, Limits, Vm};

const NUMBERS: &str = "with recursive n(i) as (select 1 union all select i + 1 from n)";

fn connected() -> Vm {
    let builder = Vm::builder().allow(Capability::Files).allow(Capability::Processes);
    let vm = builder.build().unwrap();
    vm.exec("import sqlite3; db = sqlite3.connect(':memory:'); db.execute('create table t(x)')")
        .unwrap();
    vm
}

/// The connection must work afterwards.
fn assert_stopped(limits: impl Fn(&Vm) -> Limits, kind: ErrorKind, sql: &str) {
    let vm = connected();
    let outcome = vm.within(limits(&vm), || vm.exec(&format!("db.execute({sql:?}).fetchall()")));
    assert_eq!(outcome.map_err(|error| error.kind()), Err(kind), "{sql}");
    vm.exec("assert db.execute('select count(*) from t').fetchone() == (0,)").unwrap();
}

#[test]
fn a_folder_is_not_enough_for_sqlite() {
    let folder = tempfile::TempDir::new().unwrap();
    let vm = Vm::builder().allow_folder(folder.path(), Access::ReadWrite).unwrap().build().unwrap();
    let error = vm.exec("import sqlite3").unwrap_err().to_string();
    assert!(error.contains("cannot load SQLite"), "{error}");
}

#[test]
fn time_and_fuel_run_out_in_a_statement() {
    let time = Limits { time: Some(Duration::from_millis(50)), ..Limits::default() };
    let fuel = Limits { fuel: Some(50_000), ..Limits::default() };
    for sql in ["select count(*) from n", "insert into t select count(*) from n"] {
        assert_stopped(|_| time, ErrorKind::TimeLimit, &format!("{NUMBERS} {sql}"));
        assert_stopped(|_| fuel, ErrorKind::FuelLimit, &format!("{NUMBERS} {sql}"));
    }
}

#[test]
fn time_runs_out_in_a_wait_for_a_lock() {
    let (vm, folder) = (connected(), tempfile::TempDir::new().unwrap());
    let path = folder.path().join("a.db");
    vm.exec(&format!("a, b = [sqlite3.connect({path:?}, timeout=9999) for _ in 'ab']")).unwrap();
    vm.exec("a.execute('begin exclusive')").unwrap();
    let limits = Limits { time: Some(Duration::from_millis(50)), ..Limits::default() };
    let outcome = vm.within(limits, || vm.exec("b.execute('begin exclusive')"));
    assert_eq!(outcome.map_err(|error| error.kind()), Err(ErrorKind::TimeLimit));
}

#[test]
fn memory_runs_out_in_a_statement() {
    let limits =
        |vm: &Vm| Limits { memory: Some(vm.memory_in_use() + (16 << 20)), ..Limits::default() };
    for sql in [
        "insert into t values (zeroblob(100000000))",
        "select length(randomblob(100000000))",
        "select length(replace(hex(zeroblob(5000)), '0', hex(zeroblob(5000))))",
        &format!("{NUMBERS} insert into t select zeroblob(1000) from n limit 100000"),
    ] {
        assert_stopped(limits, ErrorKind::MemoryLimit, sql);
    }
}

#[test]
fn a_database_counts_for_its_own_vm_while_it_is_open() {
    let (vm, other) = (connected(), connected());
    let [before, others] = [&vm, &other].map(Vm::memory_in_use);
    vm.exec("db.execute('insert into t values (zeroblob(8000000))')").unwrap();
    other.exec("db.execute('select 1')").unwrap();
    assert!(vm.memory_in_use() > before + 8_000_000 && other.memory_in_use() < others + 1_000_000);
    vm.exec("db.close()").unwrap();
    assert!(vm.memory_in_use() < before + 1_000_000);
}

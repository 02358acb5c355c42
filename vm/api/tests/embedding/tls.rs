//! TLS inside a VM's grants and limits.

use std::net::TcpListener;
use std::time::Duration;

use taipan::{Access, Builder, Capability, ErrorKind, Limits, Vm};

use super::{failure, shown};

fn with_context(builder: Builder) -> Vm {
    let vm = builder.build().unwrap();
    vm.exec("import socket, ssl; context = ssl.create_default_context()").unwrap();
    vm
}

#[test]
fn files_are_reached_only_through_the_grants() {
    let (granted, other) = (tempfile::TempDir::new().unwrap(), tempfile::TempDir::new().unwrap());
    let [inside, outside] =
        [&granted, &other].map(|it| it.path().canonicalize().unwrap().join("a"));
    [&inside, &outside].iter().for_each(|path| std::fs::write(path, "text").unwrap());
    let vm = with_context(Vm::builder().allow_folder(granted.path(), Access::Read).unwrap());
    assert_eq!(shown(&vm, "context.cert_store_stats()['x509']"), "0");
    for load in ["load_verify_locations", "load_cert_chain", "load_dh_params"] {
        for (path, class) in [(&inside, "SSLError"), (&outside, "PermissionError")] {
            let error = failure(&vm, &format!("context.{load}({path:?})")).to_string();
            assert!(error.contains(class), "{load}: {error}");
        }
    }
    let error = failure(&vm, &format!("context.keylog_filename = {outside:?}")).to_string();
    assert!(error.contains("PermissionError"), "{error}");
}

#[test]
fn time_runs_out_in_a_handshake_with_a_silent_server() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let (vm, port) = (
        with_context(Vm::builder().allow(Capability::Network)),
        server.local_addr().unwrap().port(),
    );
    vm.exec(&format!("plain = socket.socket(); plain.connect(('127.0.0.1', {port}))")).unwrap();
    let limits = Limits { time: Some(Duration::from_millis(200)), ..Limits::default() };
    let outcome = vm.within(limits, || vm.exec("context.wrap_socket(plain, server_hostname='a')"));
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TimeLimit, "{error}");
}

#[test]
fn memory_runs_out_in_contexts_connections_and_queues() {
    for greedy in [
        "kept = [ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) for _ in range(2000)]",
        "kept = [context.wrap_bio(queue, queue, server_hostname='a') for _ in range(2000)]",
        "for _ in range(2000): queue.write(bytes(50_000))",
    ] {
        let vm = with_context(Vm::builder());
        vm.exec("queue = ssl.MemoryBIO()").unwrap();
        let limits = Limits { memory: Some(vm.memory_in_use() + (16 << 20)), ..Limits::default() };
        let outcome = vm.within(limits, || vm.exec(greedy));
        assert_eq!(outcome.map_err(|error| error.kind()), Err(ErrorKind::MemoryLimit), "{greedy}");
    }
}

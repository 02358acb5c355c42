use taipan_host::{Capability, Clock, Error, Host, sys};

#[test]
fn a_closed_host_names_what_it_refuses() {
    let refusal = Host::closed().files().unwrap().status(c"tests".into(), true).unwrap_err();
    assert_eq!(refusal.errno(), sys::EPERM);
    assert_eq!(refusal.to_string(), "this VM has no access to files");
}

#[test]
fn a_grant_opens_only_its_own_capability() {
    let host = Host::closed();
    host.grant(Capability::Environment);
    assert!(host.environment().is_ok());
    assert_eq!(host.processes().err(), Some(Error::Denied(Capability::Processes)));
}

#[test]
fn clocks_need_no_grant() {
    let clocks = Host::closed().clocks();
    assert!(clocks.now(Clock::WALL).unwrap() > 0);
    let leap_day = clocks.universal_time(951_782_400).unwrap();
    assert_eq!(clocks.format(c"%Y-%m-%d", &leap_day), b"2000-02-29");
}

#[test]
fn bytes_cross_a_pipe() {
    let host = Host::open();
    let descriptors = host.descriptors().unwrap();
    let [reader, writer] = descriptors.pipe(sys::O_CLOEXEC).unwrap();
    descriptors.write_all(writer, b"taipan").unwrap();
    let mut received = Vec::with_capacity(16);
    assert_eq!(descriptors.read_appending(reader, &mut received, 3), Ok(3));
    assert_eq!(received, b"tai");
}

#[test]
fn a_folder_lists_its_own_entries() {
    let entries = Host::open().files().unwrap().list(c"tests".into()).unwrap();
    assert_eq!(entries.iter().map(|entry| &entry.name[..]).collect::<Vec<_>>(), [b"grants.rs"]);
}

#[test]
fn threads_take_turns_with_the_c_library_s_own_storage() {
    let environment = Host::open().environment().unwrap();
    let names = || environment.users().into_iter().map(|user| user.name).collect::<Vec<_>>();
    let expected = names();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..500).for_each(|_| assert_eq!(names(), expected)));
        }
    });
}

//! What a script is refused, tried on files and servers that each test makes for itself.

use std::io::{ErrorKind, Read};
use std::net::{TcpListener, UdpSocket};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::{fs, thread};

use taipan::{Access, Builder, Capability, Vm};
use tempfile::TempDir;

use super::{failure, shown};

/// Has `secret`, and the folders `shelf` and `desk`, which hold a `note` and links.
struct Site(TempDir);

impl Site {
    fn new() -> Site {
        let site = Site(TempDir::new().unwrap());
        fs::write(site.path("secret"), "hidden").unwrap();
        for folder in ["shelf", "desk"] {
            let path = |name| site.path(&format!("{folder}/{name}"));
            fs::create_dir_all(path("drawer")).unwrap();
            fs::write(path("note"), folder).unwrap();
            for (name, target) in [
                ("up", ".."),
                ("out", "../secret"),
                ("absolute", &site.path("secret")),
                ("dangling", "../planted"),
                ("near", "drawer/../note"),
                ("shelved", &site.path("shelf/note")),
                ("loop", "loop"),
            ] {
                symlink(target, path(name)).unwrap();
            }
        }
        site
    }

    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.0.path().canonicalize().unwrap().display())
    }

    fn vm(&self, builder: Builder) -> Vm {
        let vm = builder.build().unwrap();
        for name in ["secret", "shelf", "desk", "planted"] {
            vm.set(name, self.path(name)).unwrap();
        }
        vm.exec("import io, os, posix, sys").unwrap();
        vm
    }

    fn with_folders(&self) -> Builder {
        let builder = Vm::builder().allow_folder(self.path("desk"), Access::ReadWrite).unwrap();
        builder.allow_folder(self.path("shelf"), Access::Read).unwrap()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if !thread::panicking() {
            assert_eq!(fs::read_to_string(self.path("secret")).unwrap(), "hidden");
            assert_eq!(fs::read_to_string(self.path("shelf/note")).unwrap(), "shelf");
            assert!(!fs::exists(self.path("planted")).unwrap());
        }
    }
}

#[track_caller]
fn assert_refused(vm: &Vm, programs: &str) {
    for program in programs.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let outcome = vm.exec(program);
        assert!(
            outcome.as_ref().is_err_and(|it| it.is("PermissionError")),
            "{program}: {outcome:?}"
        );
    }
}

#[test]
fn the_pure_library_works_in_a_closed_vm() {
    let vm = Vm::new();
    vm.exec("import collections, dataclasses, datetime, decimal, itertools, json, math, re")
        .unwrap();
    vm.exec("import importlib, inspect; fractions = importlib.import_module('fractions')").unwrap();
    let uses = "json.loads('[1]'), re.sub('a', 'b', 'aa'), str(datetime.date(2020, 1, 2)), \
        str(decimal.Decimal(1) / 8), dataclasses.make_dataclass('P', ['x'])(1), \
        fractions.Fraction(2, 4), inspect.getsource(json.loads)[:9]";
    let answers = "([1], 'bb', '2020-01-02', '0.125', P(x=1), Fraction(1, 2), 'def loads')";
    assert_eq!(shown(&vm, uses), answers);
}

#[test]
fn what_needs_no_outside_resource_works_in_a_closed_vm() {
    let vm = Vm::builder().stderr(std::io::sink()).build().unwrap();
    vm.exec("import asyncio, calendar, inspect, locale, logging, os, zoneinfo").unwrap();
    vm.exec("from datetime import datetime; from zoneinfo import ZoneInfo").unwrap();
    for (source, answer) in [
        ("datetime.strptime('01 Mar', '%y %b').month", "3"),
        ("datetime(2026, 7, 1, tzinfo=ZoneInfo('Europe/Paris')).tzname()", "'CEST'"),
        ("asyncio.run(asyncio.wait_for(asyncio.sleep(0.001, 7), 60))", "7"),
        ("calendar.LocaleTextCalendar().formatmonthname(2026, 1, 0)", "'January 2026'"),
        ("locale.setlocale(locale.LC_NUMERIC, ''), locale.atof('1.5')", "('C', 1.5)"),
        ("logging.warning('x'), inspect.stack()[0].function", "(None, '<module>')"),
        ("os.path.relpath('a/b', 'a')", "'b'"),
    ] {
        assert_eq!(shown(&vm, source), answer, "{source}");
    }
    assert_eq!(shown(&vm, "os.access(zoneinfo.TZPATH[0], os.W_OK)"), "False");
    assert_refused(&vm, "locale.setlocale(locale.LC_ALL, 'C.UTF-8')");
}

#[test]
fn files_are_refused() {
    let site = Site::new();
    assert_refused(
        &site.vm(Vm::builder()),
        "open(secret)
        open(planted, 'w')
        io.open_code(secret)
        os.open(secret, os.O_RDONLY)
        os.stat(secret)
        os.listdir(desk)
        os.scandir(desk)
        os.readlink(desk + '/out')
        os.getcwd()
        os.mkdir(planted)
        os.mkfifo(planted)
        os.remove(secret)
        os.rename(secret, planted)
        os.link(secret, planted)
        os.symlink(secret, planted)
        os.truncate(secret, 0)
        os.chmod(secret, 0)
        os.utime(secret)
        os.statvfs(secret)
        os.listxattr(secret)
        import pathlib; pathlib.Path(secret).read_text()",
    );
}

#[test]
fn no_source_is_read_by_import_or_for_a_report() {
    let site = Site::new();
    fs::write(site.path("desk/private.py"), "hidden = 1").unwrap();
    let vm = site.vm(Vm::builder());
    vm.exec("sys.path.insert(0, desk)").unwrap();
    assert!(failure(&vm, "import private").is("ModuleNotFoundError"));
    assert!(failure(&vm, "import importlib; importlib.import_module('private')").is("ImportError"));
    vm.exec("try: compile('return', secret, 'exec')\nexcept SyntaxError as e: text = e.text")
        .unwrap();
    assert!(!shown(&vm, "text").contains("hidden"));
    assert_eq!(shown(&vm, "__import__('linecache').getline(secret, 1)"), "''");
}

#[test]
fn the_descriptors_of_the_host_are_refused() {
    let site = Site::new();
    let file = fs::File::options().read(true).write(true).open(site.path("secret")).unwrap();
    let folder = fs::File::open(site.path("")).unwrap();
    for builder in [Vm::builder(), site.with_folders().allow(Capability::Network)] {
        let vm = site.vm(builder);
        vm.set("fd", file.as_raw_fd()).and(vm.set("folder", folder.as_raw_fd())).unwrap();
        assert_refused(
            &vm,
            "open(fd, closefd=False)
            os.read(fd, 1)
            os.write(fd, b'x')
            os.pwrite(fd, b'x', 0)
            os.pwritev(fd, [b'x'], 0)
            os.preadv(fd, [bytearray(1)], 0)
            os.splice(fd, fd, 1, flags=os.SPLICE_F_NONBLOCK)
            os.ftruncate(fd, 0)
            os.fstat(fd)
            os.fchmod(fd, 0)
            os.dup(fd)
            os.dup2(fd, fd)
            os.close(fd)
            os.sendfile(fd, fd, 0, 1)
            os.listdir(folder)
            os.open('secret', os.O_RDONLY, dir_fd=folder)
            import fcntl; fcntl.fcntl(fd, fcntl.F_GETFD)
            import mmap; mmap.mmap(fd, 0)
            import select; select.select([fd], [], [], 0)
            import _socket; _socket.socket(fileno=fd)",
        );
    }
}

#[test]
fn processes_the_environment_and_threads_are_refused() {
    let site = Site::new();
    let vm = site.vm(site.with_folders().allow(Capability::Network));
    assert_refused(
        &vm,
        "os.system('touch ' + planted)
        os.popen('touch ' + planted)
        import subprocess; subprocess.run(['touch', planted])
        os.kill(1 << 30, 0)
        os.posix_spawnp('touch', ['touch', planted], {})
        os.getpid()
        os.unshare(0)
        os.sched_getparam(0)
        os.timerfd_create(0)
        os.posix_openpt(os.O_RDWR)
        import resource; resource.prlimit(0, resource.RLIMIT_CORE)
        import time; time.clock_settime(time.CLOCK_MONOTONIC, 0)
        import _socket; _socket.sethostname('n' * 70)
        import syslog; syslog.setlogmask(0)
        import _locale; _locale.gettext('message')
        os.putenv('TAIPAN_PLANTED', '1')
        os.uname()
        import signal; signal.alarm(0)
        import threading; threading.Thread(target=int).start()
        import _thread; _thread.start_new_thread(int, ())",
    );
    assert_eq!(shown(&vm, "dict(os.environ), posix._create_environ()"), "({}, {})");
}

#[test]
fn no_route_through_introspection_or_made_code_finds_more() {
    let site = Site::new();
    let vm = site.vm(Vm::builder());
    vm.exec("import gc, marshal, pickle, types\ndef read(): return open(secret)").unwrap();
    assert_refused(
        &vm,
        "next(c for c in io.RawIOBase.__base__.__subclasses__() if c.__name__ == 'FileIO')(secret)
        next(it for it in gc.get_objects() if type(it) is dict and 'listdir' in it)['listdir'](desk)
        sys._getframe().f_builtins['open'](secret)
        import _imp; _imp.create_builtin(types.SimpleNamespace(name='posix')).stat(secret)
        pickle.loads(b'cposix\\nsystem\\n(Vtouch ' + planted.encode() + b'\\ntR.')
        exec(marshal.loads(marshal.dumps(read.__code__)))
        exec((lambda: len(secret)).__code__.replace(co_names=('open', 'secret')))",
    );
    // Each byte in turn is spoiled, which must give an exception or harmless code.
    let spoil = "
code = (lambda a=1: [a + n for n in (1, 2)]).__code__
refused = 0
for at in range(len(code.co_code)):
    spoiled = bytearray(code.co_code)
    spoiled[at] ^= 0x20 if at % 2 else 0x11
    try:
        types.FunctionType(code.replace(co_code=bytes(spoiled)), {})(1)
    except Exception:
        refused += 1";
    let limits = taipan::Limits { fuel: Some(1 << 20), ..Default::default() };
    vm.within(limits, || vm.exec(spoil)).unwrap();
    assert!(vm.get::<usize>("refused").unwrap() > 0);
}

#[test]
fn the_network_is_refused_until_it_is_allowed() {
    let site = Site::new();
    let (stream, packets) = (TcpListener::bind("127.0.0.1:0"), UdpSocket::bind("127.0.0.1:0"));
    let (stream, packets) = (stream.unwrap(), packets.unwrap());
    let local = UnixListener::bind(site.path("desk/socket")).unwrap();
    let with_addresses = |builder| {
        let vm = site.vm(builder);
        vm.set("server", ("127.0.0.1", stream.local_addr().unwrap().port())).unwrap();
        vm.set("inbox", ("127.0.0.1", packets.local_addr().unwrap().port())).unwrap();
        vm.exec("import socket").map(|()| vm).unwrap()
    };
    assert_refused(
        &with_addresses(site.with_folders()),
        "socket.create_connection(server)
        socket.socket().connect(server)
        socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', inbox)
        socket.create_server(('127.0.0.1', 0))
        socket.getaddrinfo(*server)
        socket.socket(socket.AF_UNIX).connect(desk + '/socket')",
    );
    let vm = with_addresses(Vm::builder().allow(Capability::Network));
    assert_refused(
        &vm,
        "socket.socket(socket.AF_UNIX).connect(desk + '/socket')
        socket.socket(socket.AF_UNIX).bind(planted)",
    );
    [stream.set_nonblocking(true), packets.set_nonblocking(true), local.set_nonblocking(true)]
        .into_iter()
        .for_each(Result::unwrap);
    let arrivals = [stream.accept().err(), packets.recv(&mut [0]).err(), local.accept().err()];
    assert!(arrivals.iter().all(|it| it.as_ref().unwrap().kind() == ErrorKind::WouldBlock));

    vm.exec("link = socket.create_connection(server); link.sendall(b'hello')").unwrap();
    let limits =
        taipan::Limits { time: Some(std::time::Duration::from_millis(20)), ..Default::default() };
    let wait = vm.within(limits, || vm.exec("link.recv(1)")).unwrap_err();
    assert_eq!(wait.kind(), taipan::ErrorKind::TimeLimit);
    // The end of the stream shows that dropping the VM has closed the socket.
    drop(vm);
    let mut received = String::new();
    stream.accept().unwrap().0.read_to_string(&mut received).unwrap();
    assert_eq!(received, "hello");
}

#[test]
fn a_granted_folder_works_as_usual() {
    let site = Site::new();
    let vm = site.vm(site.with_folders());
    let program = "
import pathlib, shutil
assert open('near').read() == open(desk + '/up/desk/./note').read() == 'desk'
assert open('shelved').read() == open('../shelf/near').read() == 'shelf'
assert os.readlink('out') == '../secret' and os.path.islink('out') and not os.path.exists('out')
os.makedirs('a/b/')
pathlib.Path('a/b/made.py').write_text('answer = 42')
shutil.copy2(shelf + '/note', 'a/copy')
os.replace('a/copy', desk + '/kept')
os.chmod('kept', 0o4750)
assert list(os.walk('a')) == [('a', ['b'], []), ('a/b', [], ['made.py'])]
sys.path.append(os.path.abspath('a/b'))
assert __import__('made').answer == 42
shutil.rmtree('a')
os.remove('out')";
    vm.exec(program).unwrap();
    assert_eq!(fs::read_to_string(site.path("desk/kept")).unwrap(), "shelf");
    assert_eq!(fs::metadata(site.path("desk/kept")).unwrap().permissions().mode() & 0o7777, 0o750);
    assert!(!fs::exists(site.path("desk/a")).unwrap());
    assert!(failure(&vm, "open('missing/x')").is("FileNotFoundError"));
    assert!(failure(&vm, "open('note/')").is("NotADirectoryError"));
    assert!(failure(&vm, "open('loop')").message().contains("Too many levels"));
    assert!(failure(&vm, "[open('note') for _ in range(999)]").message().contains("Too many open"));
}

#[test]
fn nothing_leads_out_of_a_granted_folder() {
    let site = Site::new();
    assert_refused(
        &site.vm(site.with_folders()),
        "open(secret)
        open('../secret')
        open('drawer/../../secret')
        open('up/secret')
        open('out')
        open('absolute', 'w')
        open('dangling', 'w')
        os.stat('out')
        os.listdir('..')
        os.listdir('up/')
        os.chmod('out', 0)
        os.utime('absolute')
        os.rename('note', planted)
        os.rename('up/secret', 'taken')
        os.link(secret, 'taken')
        os.symlink(secret, 'trap')
        os.chdir('drawer')
        os.open('../secret', os.O_RDONLY, dir_fd=os.open('.', os.O_RDONLY))
        open(shelf + '/note', 'a')
        open('shelved', 'r+')
        os.open(shelf + '/note', os.O_RDONLY | os.O_TRUNC)
        os.fchmod(os.open(shelf + '/note', os.O_RDONLY), 0)
        os.remove(shelf + '/note')
        os.mkdir(shelf + '/new')
        os.rename(shelf + '/note', 'taken')",
    );
    let missing = Vm::builder().allow_folder(site.path("missing"), Access::Read).err().unwrap();
    assert!(missing.message().contains("missing: No such file"));
}

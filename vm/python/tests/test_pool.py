"""Workers: what confines them, and what happens when one fails.

With native code granted, a script stands for one that has broken out of its VM.
"""

import ctypes
import errno
import os
import pickle
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import taipan

ESCAPE = """import ctypes, os, struct
libc = ctypes.CDLL(None, use_errno=True)
def attempt(name, *arguments):
    return ctypes.get_errno() if getattr(libc, name)(*arguments) == -1 else 0
def own_socket():
    return next(fd for fd in range(3, 64) if libc.send(fd, None, 0, 0) == 0)
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    for name in "secret", "shelf/note", "desk/note":
        (site / name).parent.mkdir(exist_ok=True)
        (site / name).write_text(name)
    return site


@pytest.fixture(scope="module")
def native_pool(site):
    folders = {site / "desk": "rw", site / "shelf": "r"}
    with taipan.Pool(
        preload=["ctypes"], native_code=True, folders=folders, max_memory=64 << 20
    ) as it:
        yield it


@pytest.fixture
def escaped(native_pool):
    with native_pool.vm() as vm:
        vm.exec(ESCAPE)
        yield vm


def has_ended(pid):
    for _ in range(3000):
        try:
            if Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "Z":
                return True
        except (FileNotFoundError, ProcessLookupError):
            return True
        time.sleep(0.01)
    return False


def test_each_vm_has_a_fresh_process():
    with taipan.Pool(preload=["random"]) as pool:
        first, second = pool.vm(), pool.vm()
        first.exec("import sys; sys.modules['random'].mark = 1")
        assert second.run("import sys; hasattr(sys.modules['random'], 'mark')") is False
        assert len({it.run("import random; random.random()") for it in (first, second)}) == 2
        pids = first.pid, second.pid
        assert len({os.getpid(), *pids}) == 3
        first.close()
        assert has_ended(pids[0]) and second.eval("1") == 1
    assert has_ended(pids[1])
    for use in pool.vm, lambda: second.eval("1"):
        with pytest.raises(taipan.WorkerError, match="closed"):
            use()


def test_a_worker_calls_back_and_forth(pool):
    vm = pool.vm()
    vm["again"] = lambda n: vm.call("down", n)
    vm["same"] = same = lambda data: data
    vm.exec("def down(n): return n and 1 + again(n - 1)")
    assert (vm.eval("down(5), len(same(bytes(9 << 20)))"), vm["same"]) == ((5, 9 << 20), same)
    with pytest.raises(pickle.PicklingError, match="isolated"):
        pickle.dumps(vm.compile("1"))


def test_the_grants_work_in_a_worker(native_pool, site):
    with native_pool.vm() as vm:
        vm.run("import os; os.mkdir('d'); open('d/a', 'w').close(); os.rename('d/a', 'd/b')")
        vm.run("kept = open('copy', 'w'); kept.write(open('../shelf/note').read())")
        source = (
            "import zoneinfo, datetime as d; d.datetime(2026, 7, 1, tzinfo=zoneinfo.ZoneInfo(key))"
        )
        assert vm.run(source + ".tzname()", {"key": "Europe/Paris"}) == "CEST"
    assert ((site / "desk/copy").read_text(), os.listdir(site / "desk/d")) == ("shelf/note", ["b"])


def test_the_kernel_refuses_files(escaped, site):
    secret, note, planted = (bytes(site / name) for name in ["secret", "shelf/note", "planted"])
    assert escaped.call("attempt", "open", note, os.O_RDONLY) == 0
    for attempt in [
        ("open", secret, os.O_RDONLY),
        ("open", bytes(site), os.O_RDONLY),
        ("open", note, os.O_WRONLY),
        ("open", note, os.O_RDONLY | os.O_TRUNC),
        ("open", planted, os.O_WRONLY | os.O_CREAT, 0o600),
        ("open", f"/proc/{os.getpid()}/environ".encode(), os.O_RDONLY),
        ("truncate", secret, 0),
        ("chmod", secret, 0),
        ("unlinkat", -100, secret, 0),
        ("mkdirat", -100, planted, 0o700),
        ("renameat", -100, secret, -100, bytes(site / "desk/stolen")),
        ("link", secret, bytes(site / "desk/stolen")),
        ("symlink", secret, bytes(site / "desk/stolen")),
    ]:
        assert escaped.call("attempt", *attempt) in (errno.EPERM, errno.EACCES), attempt
    assert [(site / name).read_text() for name in ["secret", "shelf/note"]] == [
        "secret",
        "shelf/note",
    ]


def test_the_kernel_refuses_the_network(escaped):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        for family in socket.AF_INET, socket.AF_INET6, socket.AF_UNIX:
            assert escaped.call("attempt", "socket", int(family), 1, 0) == errno.EPERM
        address = struct.pack("=H", socket.AF_INET) + struct.pack("!H4B8x", port, 127, 0, 0, 1)
        own = escaped.call("own_socket")
        assert escaped.call("attempt", "connect", own, address, len(address)) == errno.EPERM
        with pytest.raises(taipan.Error, match="PermissionError"):
            escaped.run(f"import socket; socket.create_connection(('127.0.0.1', {port}))")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_the_kernel_refuses_processes_and_threads(escaped, native_pool):
    other = native_pool.vm()
    for attempt in [
        ("fork",),
        ("execv", sys.executable.encode(), None),
        ("kill", other.pid, 0),
        ("ptrace", 16, other.pid, 0, 0),
        ("fcntl", 0, 8, other.pid),
        ("prctl", 1, 0),
        ("unshare", 0x10000000),
    ]:
        assert escaped.call("attempt", *attempt) == errno.EPERM, attempt
    thread = "libc.pthread_create(ctypes.create_string_buffer(8), None, libc.getpid, None)"
    assert escaped.eval(thread) != 0
    assert escaped.eval("libc.malloc(ctypes.c_size_t(2 << 30))") == 0


def test_a_worker_has_none_of_the_hosts_variables_or_descriptors(monkeypatch, tmp_path):
    monkeypatch.setenv("TAIPAN_TEST_SECRET", "1")
    with open(tmp_path / "open", "w") as file:
        os.set_inheritable(file.fileno(), True)
        with taipan.Pool(native_code=True) as pool:
            vm = pool.vm()
            assert vm.run("import ctypes; ctypes.CDLL(None).getenv(b'TAIPAN_TEST_SECRET')") == 0
            targets = [os.readlink(it) for it in Path(f"/proc/{vm.pid}/fd").iterdir()]
    assert sorted(it.partition(":")[0] for it in targets) == ["/dev/null"] * 3 + ["socket"]


def test_a_worker_that_is_killed_in_a_call_is_replaced(pool):
    vm = pool.vm()
    rule, first = vm.compile("x + 1"), vm.pid
    vm["soon"] = threading.Timer(0.02, os.kill, [first, signal.SIGKILL]).start
    with pytest.raises(taipan.WorkerError, match="SIGKILL.*globals are lost"):
        vm.run("soon()\nwhile True: pass")
    assert (rule(x=1), "soon" in vm, vm.pid != first) == (2, False, True)


def test_a_worker_that_crashes_or_will_not_stop_is_replaced(escaped):
    endless = "while True: libc.sleep(1000)"
    stuck = "m = ctypes.create_string_buffer(64); [libc.pthread_mutex_lock(m) for _ in 'ab']"
    for source, limits, cause in [
        ("libc.strlen(1)", {}, "SIGSEGV"),
        (endless, {"max_time": 0.5}, "time limit"),
        ("soon(); " + stuck, {}, "interrupted"),
    ]:
        escaped.exec(ESCAPE)
        escaped["soon"], pid = threading.Timer(0.5, escaped.interrupt).start, escaped.pid
        with pytest.raises(taipan.WorkerError, match=cause):
            escaped.run(source, **limits)
        assert has_ended(pid) and escaped.eval("1") == 1


def frame(body):
    return struct.pack("<Q", len(body)) + body


NO_NOTES = bytes([1, 0, 0, 0, 3, 0])


@pytest.mark.parametrize(
    "forgery",
    [
        struct.pack("<Q", 2**62),
        frame(pickle.dumps(print)),
        frame(bytes([1, 99]) + NO_NOTES + bytes(4)),
        frame(bytes([0, 0]) + NO_NOTES + b"\xff\xff\xff\xff\x7f" + bytes(3)),
        frame(bytes([6]) + NO_NOTES + bytes(4)) * 3,
    ],
    ids=["length", "pickle", "handle", "count", "progress"],
)
def test_a_worker_that_lies_is_killed(escaped, forgery):
    with pytest.raises(taipan.WorkerError, match="malformed"):
        escaped.run("libc.write(own_socket(), data, len(data)); libc.sleep(60)", {"data": forgery})


@pytest.mark.parametrize(
    "items",
    [[12, 1, 13, 1], [20, 100], [6, 100], [26, 5, 0], [28, 0], [20, 1] * 5000 + [1]],
    ids=["month", "count", "text", "shape", "function", "depth"],
)
def test_a_forged_value_is_refused(escaped, items):
    count = [0x89, 0x27] if len(items) > 100 else [1]
    forgery = frame(bytes([0, 0]) + NO_NOTES + bytes([*count, 0, 0, 0, *items]))
    with pytest.raises(taipan.ConversionError):
        escaped.run("libc.write(own_socket(), data, len(data)); libc._exit(0)", {"data": forgery})


def test_no_worker_outlives_its_host():
    source = """import taipan
vm = taipan.Pool().vm()
vm['report'] = lambda: print(vm.pid, flush=True)
vm.run('report()\\nwhile True: pass')"""
    with subprocess.Popen([sys.executable, "-c", source], stdout=subprocess.PIPE) as host:
        worker = int(host.stdout.readline())
        template = int(Path(f"/proc/{worker}/stat").read_text().rpartition(") ")[2].split()[1])
        host.kill()
    assert has_ended(worker) and has_ended(template)


def test_a_pool_outlasts_its_template():
    with taipan.Pool() as pool:
        vm = pool.vm()
        template = int(Path(f"/proc/{vm.pid}/stat").read_text().rpartition(") ")[2].split()[1])
        os.kill(template, signal.SIGKILL)
        assert has_ended(vm.pid) and has_ended(template)
        with pytest.raises(taipan.WorkerError):
            vm.eval("1")
        assert vm.eval("1") == pool.vm().eval("1") == 1


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="it has the numbers of x86-64's calls")
@pytest.mark.parametrize(("call", "name"), [(444, "Landlock"), (317, "seccomp")])
def test_a_kernel_that_cannot_confine_is_an_error(call, name):
    def hide_call():
        allow, no_such_call = 0x7FFF0000, 0x50000 | errno.ENOSYS
        steps = [(0x20, 0, 0, 0), (0x15, 0, 1, call), (6, 0, 0, no_such_call), (6, 0, 0, allow)]
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *it) for it in steps))
        program, libc = struct.pack("HP", len(steps), ctypes.addressof(code)), ctypes.CDLL(None)
        assert libc.prctl(38, 1, 0, 0, 0) == 0 and libc.prctl(22, 2, program) == 0

    command = [sys.executable, "-c", "import taipan; taipan.Pool()"]
    done = subprocess.run(command, preexec_fn=hide_call, capture_output=True, text=True)
    assert f"this kernel cannot confine a worker: {name} is not available" in done.stderr


def test_a_pool_says_why_it_cannot_start(tmp_path):
    with pytest.raises(taipan.WorkerError, match="No module named 'absent'"):
        taipan.Pool(preload=["absent"])
    with pytest.raises(taipan.WorkerError, match="absent"):
        taipan.Pool(folders={tmp_path / "absent": "r"})


def test_the_agent_example():
    example = Path(__file__).parents[3] / "examples" / "agent_tools.py"
    assert subprocess.check_output([sys.executable, example], text=True).splitlines() == [
        "Lisbon is the warmest",
        "NameError: name 'report' is not defined. Did you mean: 'reports'?",
    ]

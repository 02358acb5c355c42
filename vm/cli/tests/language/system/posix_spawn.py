import os
import signal


def output(spawn, program, script, env, actions=(), **options):
    read, write = os.pipe()
    actions = [(os.POSIX_SPAWN_DUP2, write, 1), *actions]
    child = spawn(program, ["sh", "-c", script], env, file_actions=actions, **options)
    os.close(write)
    with open(read) as pipe:
        return pipe.read(), os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


os.environ["INHERITED"] = "yes"
print(output(os.posix_spawn, "/bin/sh", "echo $A $INHERITED; exit 3", {"A": "b"}))
print(output(os.posix_spawnp, "sh", "echo $INHERITED", None))
opened = [(os.POSIX_SPAWN_OPEN, 0, "/dev/null", os.O_RDONLY, 0), (os.POSIX_SPAWN_CLOSE, 2)]
print(output(os.posix_spawnp, "sh", "read line || echo empty; echo >&2 || echo closed", {}, opened))
signal.signal(signal.SIGUSR1, signal.SIG_IGN)
print(output(os.posix_spawnp, "sh", "kill -USR1 $$; echo alive", {}))
print(output(os.posix_spawnp, "sh", "kill -USR1 $$; echo alive", {}, setsigdef=[signal.SIGUSR1]))
for options in ({}, {"setpgroup": 0}):
    child = os.posix_spawnp("true", ["true"], {}, **options)
    print(os.getpgid(child) == child, os.getsid(child) == child, os.waitpid(child, 0)[1])

for attempt in [
    lambda: os.posix_spawn("/missing", ["name"], {}),
    lambda: os.posix_spawn("/missing", [], {}),
    lambda: os.posix_spawn("/missing", ["name"], 1),
    lambda: os.posix_spawn("/missing", ["name"], {}, file_actions=[(9,)]),
    lambda: os.posix_spawn("/missing", ["name"], {}, file_actions=[(os.POSIX_SPAWN_CLOSE,)]),
    lambda: os.posix_spawn("/missing", ["name"], {}, scheduler=(None, 0)),
]:
    try:
        attempt()
    except Exception as error:
        print(f"{type(error).__name__}: {error}")

if (child := os.fork()) == 0:
    os.execve(os.open("/bin/sh", os.O_RDONLY), ["sh", "-c", "exit $CODE"], {"CODE": "7"})
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))

import os
import resource

print(os.major(-1), os.minor(-1), os.makedev(-1, -1), os.major(os.makedev(8, 1)))
before = resource.getrlimit(resource.RLIMIT_CORE)
for limit in (-5, 1 << 64):
    try:
        resource.setrlimit(resource.RLIMIT_CORE, (limit, before[1]))
    except (ValueError, OverflowError) as error:
        print(type(error).__name__, resource.getrlimit(resource.RLIMIT_CORE) == before)

"""What `sysconfig` reports about this build. Taipan loads no extension modules."""

import sys

build_time_vars = {
    "ABIFLAGS": "",
    "BINDIR": sys.executable.rpartition("/")[0],
    "EXE": "",
    "EXT_SUFFIX": ".taipan-314.so",
    "LDVERSION": "3.14",
    "LIBDEST": sys._stdlib_dir,
    "MACHDEP": sys.platform,
    "Py_DEBUG": 0,
    "Py_ENABLE_SHARED": 0,
    "Py_GIL_DISABLED": 0,
    "SIZEOF_VOID_P": 8,
    "SOABI": "taipan-314",
    "TZPATH": "/usr/share/zoneinfo:/usr/lib/zoneinfo:/usr/share/lib/zoneinfo:/etc/zoneinfo",
    "VERSION": "3.14",
    "WITH_DOC_STRINGS": 1,
    "exec_prefix": sys.base_exec_prefix,
    "prefix": sys.base_prefix,
    # Build tools need these to get as far as trying an optional extension, and then go without it.
    "AR": "ar",
    "ARFLAGS": "rcs",
    "CC": "cc",
    "CCSHARED": "-fPIC",
    "CFLAGS": "-O2",
    "CXX": "c++",
    "LDCXXSHARED": "c++ -shared",
    "LDFLAGS": "",
    "LDSHARED": "cc -shared",
    "SHLIB_SUFFIX": ".so",
}

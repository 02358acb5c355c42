//! What `-h` and the other help options print.

pub const OPTIONS: &str = "\
usage: taipan [option] ... [-c command | -m module | file | -] [argument] ...
       taipan dis file
       taipan dis --run [-c command | -m module | file] [argument] ...
       taipan profile [option] ... [-c command | -m module | file] [argument] ...
       taipan bench [option] ... file ...

  file        run a script, a .pyc, or the __main__ of a folder or zip file
  -c command  run a string
  -m module   run a module that is on sys.path
  -           run standard input, which is the default; a terminal gets a prompt
  dis         show each function's bytecode beside the ops that it is lowered to
  dis --run   run a program, and then show how its hot functions were optimized
  profile     run a program, and show where its time goes (taipan profile -h)
  bench       time scripts on Taipan and on other interpreters (taipan bench -h)

Options (and corresponding environment variables):
  -B          write no .pyc files (PYTHONDONTWRITEBYTECODE)
  -b, -bb     warn of, or raise on, str(bytes) and comparing bytes with str
  -E          ignore the PYTHON* environment variables
  -I          isolate the program: -E, -P and -s together, and no VIRTUAL_ENV
  -i          show a prompt after the program (PYTHONINSPECT)
  -O, -OO     drop assertions, and then docstrings too (PYTHONOPTIMIZE)
  -P          keep the program's own folder off sys.path (PYTHONSAFEPATH)
  -q          show no banner at the prompt
  -R          seed string hashes at random, whatever PYTHONHASHSEED says
  -S          do not import site
  -s          keep the user's site-packages off sys.path (PYTHONNOUSERSITE)
  -u          do not buffer standard output (PYTHONUNBUFFERED)
  -v, -vv     trace imports, and then each file that is tried (PYTHONVERBOSE)
  -W filter   add a warning filter (PYTHONWARNINGS)
  -x          skip the script's first line
  -X opt      set an entry of sys._xoptions
  --check-hash-based-pycs always|default|never
              when to compare the hash in a .pyc with its source
  --max-time SECONDS
              end the program with TimeoutError once it has run for so long
  --max-memory SIZE
              end the program with MemoryError if it holds more, such as 256M
  -V, -VV     show the version
  -h, --help-env, --help-xoptions, --help-all
              show this help, the other variables, the -X options, or all three";

pub const VARIABLES: &str = "\
Environment variables that change behavior:
  PYTHONPATH        folders to search for modules, with colons between
  PYTHONHOME        a prefix whose lib/python3.14 comes before the embedded library
  PYTHONUSERBASE    the prefix of the user's site-packages; by default ~/.local
  VIRTUAL_ENV       a virtual environment for Python 3.14, whose packages are used
  PYTHONHASHSEED    0 to 4294967295, for the same string hashes in every run
  PYTHONIOENCODING  encoding[:errors] for the standard streams
  PYTHONBREAKPOINT  the function that breakpoint() calls, or 0 for none
  PYTHONSTARTUP     a file to run before the prompt
  PYTHON_HISTORY    the prompt's history file; by default ~/.python_history";

pub const EXTRA_OPTIONS: &str = "\
The following implementation-specific options are available:
  -X check_heap                  collect at every chance, and check all counts; very slow
  -X context_aware_warnings=0|1  keep warning filters per context (PYTHON_CONTEXT_AWARE_WARNINGS)
  -X cpu_count=N|default         what os.cpu_count() returns (PYTHON_CPU_COUNT)
  -X dev                         show all warnings, and turn on faulthandler (PYTHONDEVMODE)
  -X disable=A,B|all             run without fusion, specialization, caches, pairs, optimizer,
                                 inlining, unboxing, borrowing, folding or accumulator
                                 (TAIPAN_DISABLE)
  -X faulthandler                name the signal of a crash (PYTHONFAULTHANDLER)
  -X frozen_modules=on|off       no effect: the whole library is embedded (PYTHON_FROZEN_MODULES)
  -X importtime[=2]              time each import (PYTHONPROFILEIMPORTTIME)
  -X increment                   accept the statements x++ and x--
  -X int_max_str_digits=N        limit the digits of an int as text (PYTHONINTMAXSTRDIGITS)
  -X no_debug_ranges             keep no columns in code objects (PYTHONNODEBUGRANGES)
  -X optimizer=eager|chaos       optimize at once; also fail guards at random (TAIPAN_OPTIMIZER)
  -X pycache_prefix=PATH         keep .pyc files in a tree of their own (PYTHONPYCACHEPREFIX)
  -X thread_inherit_context=0|1  threads copy the context (PYTHON_THREAD_INHERIT_CONTEXT)
  -X tracemalloc[=N]             trace allocations, with N frames each (PYTHONTRACEMALLOC)
  -X utf8[=0|1]                  0 is accepted only if the locale is UTF-8 (PYTHONUTF8)
  -X warn_default_encoding       warn where no encoding is given (PYTHONWARNDEFAULTENCODING)";

//! Nesting of any depth gives an answer or an exception, on a thread with a small stack.

use taipan::Vm;

const PRELUDE: &str = "
import ast, copy, functools, io, itertools, json, marshal, pickle, re, sys, types
sys.setrecursionlimit(10**6)
DEPTH = 30_000
def nest(wrap, inner=0):
    for _ in range(DEPTH):
        inner = wrap(inner)
    return inner
lists, tuples = lambda: nest(lambda it: [it]), lambda: nest(lambda it: (it,), int)
def delegate(inner):
    yield from inner
class Endless:
    __repr__ = lambda self: repr(self)
    __getattr__ = lambda self, name: getattr(self, name)
    __eq__ = lambda self, other: [self] == [Endless()]
    __hash__ = lambda self: hash((self,))
    __iter__ = lambda self: iter(list(self))
class Called: pass
Called.__call__ = Called()
";

const PROGRAMS: &str = "
repr(lists())
lists() == lists()
lists() < lists()
hash(tuples())
isinstance('', tuples())
str(nest(lambda it: {0: it}))
hash(nest(lambda it: frozenset([it])))
hash(nest(slice))
nest(slice) == nest(slice)
repr(nest(KeyError))
str(nest(KeyError))
repr(nest(lambda it: list[it]))
hash(nest(lambda it: list[it]))
repr(nest(lambda it: types.SimpleNamespace(a=it)))
len(nest(types.MappingProxyType, {}))
nest(lambda it: types.MethodType(it, 0), print).missing
nest(staticmethod, int)()
nest(lambda it: ExceptionGroup('', [it]), KeyError()).split(KeyError)
next(nest(lambda it: map(abs, it), [1]))
next(nest(itertools.chain, [1]))
next(nest(zip, [1]))
next(nest(delegate, [1]))
(it := nest(delegate, [1, 2])).send(None), it.close()
nest(functools.lru_cache(1), int)()
json.dumps(lists())
json.loads('[' * DEPTH + ']' * DEPTH)
pickle.dumps(lists())
pickle.loads(b'N' + b'\\x85' * DEPTH + b'.')
marshal.dumps(lists())
marshal.loads(b')\\x01' * DEPTH + b'N')
(lambda: 0).__code__.replace(co_consts=(tuples(),))
repr(Endless())
Endless().missing
Endless() == Endless()
hash(Endless())
list(Endless())
Called()()
re.compile('(' * 3000 + ')' * 3000).match('')
eval('(' * DEPTH + ')' * DEPTH)
eval('-' * DEPTH + '1')
eval('not ' * DEPTH + '1')
eval('1+' * DEPTH + '1')
eval('1**' * DEPTH + '1')
eval('lambda:' * DEPTH + '1')
eval('1 if 0 else ' * DEPTH + '1')
eval('int' + '.__class__' * DEPTH)
eval('f\"{' * 1000 + '1' + '}\"' * 1000)
exec('if 0: pass\\n' + 'elif 0: pass\\n' * DEPTH)
exec(''.join(' ' * level + 'if 1:\\n' for level in range(1000)) + ' ' * 1000 + 'pass')
ast.parse('1+' * DEPTH + '1')
compile(ast.Expression(nest(lambda it: ast.UnaryOp(ast.USub(), it, lineno=1, col_offset=0))), '', 'eval')
";

#[test]
fn deep_nesting_is_survived_on_a_2_mib_thread() {
    let run = || {
        let vm = Vm::new();
        vm.exec(PRELUDE).unwrap();
        for program in PROGRAMS.lines() {
            eprintln!("{program}");
            let Err(error) = vm.exec(program) else { continue };
            let is_refusal = ["RecursionError", "SyntaxError", "MemoryError", "AttributeError"]
                .iter()
                .any(|name| error.is(name));
            assert!(
                is_refusal || program.starts_with("marshal") && error.is("ValueError"),
                "{error}"
            );
        }
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(run).unwrap().join().unwrap();
}

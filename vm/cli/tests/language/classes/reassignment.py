import gc
import weakref


def attempt(target, name, value):
    try:
        setattr(target, name, value)
    except TypeError as error:
        print(error)


class A:
    name = "A"


class B:
    name = "B"


class Child(A):
    pass


class Grandchild(Child):
    pass


instance = Grandchild()
Child.__bases__ = (B,)
print(instance.name, A.__subclasses__(), B.__subclasses__())
attempt(Child, "__bases__", (Grandchild,))
attempt(Child, "__bases__", (A, type("AfterA", (A,), {})))
attempt(Child, "__bases__", ())
print(Grandchild.__mro__)

instance.x = 1
instance.__class__ = A
print(instance.name, vars(instance))
attempt(instance, "__class__", int)

first, second, other = (type("S", (), {"__slots__": [name]}) for name in "xxy")
slotted = first()
slotted.x = 2
slotted.__class__ = second
print(slotted.x)
attempt(slotted, "__class__", other)


class Attributes(dict):
    pass


left, right = Attributes(), Attributes()
left.__dict__, right.__dict__ = right, left
reference = weakref.ref(left)
del left, right
gc.collect()
print(reference(), any(type(it) is Attributes for it in gc.get_objects()))

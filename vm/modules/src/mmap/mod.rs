//! `mmap`: making, resizing and closing a mapping.

mod access;

use std::cell::{self, Cell, RefCell, RefMut};
use std::os::fd::{AsRawFd, OwnedFd};
use std::rc::Rc;

use taipan_builtins::buffer::{View, releasing};
use taipan_builtins::os::{OrRaise, host};
use taipan_host::{Fd, Mapping, constants, sys};
use taipan_object::prelude::*;

use crate::system::{add_constants, descriptors};

pub static MODULE: ModuleDef =
    ModuleDef::new("mmap", "Files as memory.").classes(&[&MAP]).init(add_names);

static MAP: ClassDef = ClassDef::new("mmap.mmap")
    .doc("The bytes of a file, or of no file if `fileno` is -1, as a sequence and as a stream.")
    .payload::<Map>()
    .subclassable()
    .with_weak_references()
    .members(&[
        methods::MEMBERS,
        access::sequence::MEMBERS,
        access::stream::MEMBERS,
        releasing::MEMBERS,
    ]);

const ACCESS_NAMES: [&str; 4] = ["ACCESS_DEFAULT", "ACCESS_READ", "ACCESS_WRITE", "ACCESS_COPY"];
const DEFAULT: usize = 0;
const READ: usize = 1;
const WRITE: usize = 2;
const COPY: usize = 3;
const READ_WRITE: i32 = sys::PROT_READ | sys::PROT_WRITE;

fn add_names(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    let constants = constants!(
        PROT_READ PROT_WRITE PROT_EXEC MAP_SHARED MAP_PRIVATE MAP_ANON MAP_ANONYMOUS MAP_DENYWRITE
        MAP_EXECUTABLE MAP_NORESERVE MAP_POPULATE MAP_STACK MADV_NORMAL MADV_RANDOM MADV_SEQUENTIAL
        MADV_WILLNEED MADV_DONTNEED MADV_FREE MADV_REMOVE MADV_DONTFORK MADV_DOFORK MADV_MERGEABLE
        MADV_UNMERGEABLE MADV_HUGEPAGE MADV_NOHUGEPAGE MADV_DONTDUMP MADV_DODUMP MADV_HWPOISON
    );
    add_constants(vm, namespace, constants);
    #[cfg(target_arch = "x86_64")]
    add_constants(vm, namespace, constants!(MAP_32BIT));
    for (name, number) in ACCESS_NAMES.into_iter().zip(0..) {
        namespace.set_name(name, Value::small_int(number));
    }
    let page = vm.value(host(vm).page_size())?;
    namespace.set_name("PAGESIZE", page.clone());
    namespace.set_name("ALLOCATIONGRANULARITY", page);
    namespace.set_name("error", vm.class(Builtin::OSError).to_value());
    Ok(())
}

/// The bytes that no file stands behind, and that so count as the program's memory.
struct Anonymous(Cell<usize>);

impl Anonymous {
    fn set(&self, vm: &Vm, bytes: usize) -> PyResult<()> {
        vm.charge(bytes).map(|()| self.0.set(bytes))
    }
}

impl Footprint for Anonymous {
    fn footprint(&self) -> usize {
        self.0.get()
    }
}

#[derive(Payload)]
#[payload(MAP)]
struct Map {
    /// Each export shares it. `None` once closed.
    mapping: Untraced<RefCell<Option<Rc<RefCell<Mapping>>>>>,
    /// A descriptor of its own.
    file: Untraced<RefCell<Option<OwnedFd>>>,
    anonymous: Counted<Anonymous>,
    position: Cell<usize>,
    offset: i64,
    access: usize,
    is_shared: bool,
    is_tracked: bool,
}

type This = Native<Map>;

impl Map {
    fn open(&self, vm: &Vm) -> PyResult<Rc<RefCell<Mapping>>> {
        self.mapping.borrow().clone().ok_or_else(|| vm.value_error("mmap closed or invalid"))
    }

    /// `action` runs no Python code.
    fn read<T>(&self, vm: &Vm, action: impl FnOnce(cell::Ref<'_, Mapping>) -> T) -> PyResult<T> {
        self.open(vm).map(|mapping| action(mapping.borrow()))
    }

    fn change<T>(&self, vm: &Vm, action: impl FnOnce(RefMut<'_, Mapping>) -> T) -> PyResult<T> {
        let busy = |_| vm.raise(Builtin::BufferError, "mmap is being read");
        self.open(vm)?.try_borrow_mut().map(action).map_err(busy)
    }

    fn check_writable(&self, vm: &Vm) -> PyResult<()> {
        self.open(vm)?;
        match self.access {
            READ => Err(vm.type_error("mmap can't modify a readonly memory map.")),
            _ => Ok(()),
        }
    }

    fn len(&self, vm: &Vm) -> PyResult<usize> {
        self.read(vm, |bytes| bytes.len())
    }

    fn is_exported(&self) -> bool {
        self.mapping.borrow().as_ref().is_some_and(|mapping| Rc::strong_count(mapping) > 1)
    }
}

/// The length to map of a file, where 0 asks for all of it from `offset` on.
fn length_in_file(vm: &Vm, fd: Fd, offset: i64, length: i64) -> PyResult<i64> {
    let status = descriptors(vm)?.status(fd).ok();
    let regular = status.filter(|status| status.mode & sys::S_IFMT == sys::S_IFREG);
    let complaint = match (regular.map(|status| status.size), length) {
        (Some(0), 0) => "cannot mmap an empty file",
        (Some(size), 0) if offset >= size => "mmap offset is greater than file size",
        (Some(size), 0) => return Ok(size - offset),
        (Some(size), _) if size - offset < length => "mmap length is greater than file size",
        _ => return Ok(length),
    };
    Err(vm.value_error(complaint))
}

#[natives("mmap")]
mod methods {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        #[named] fileno: Fd,
        length: i64,
        #[default(sys::MAP_SHARED)] flags: i32,
        #[default(READ_WRITE)] prot: i32,
        #[default(0)] access: i32,
        #[default(0)] offset: i64,
        #[keyword]
        #[default(true)]
        trackfd: bool,
    ) -> PyResult<Ref<This>> {
        if let Some((what, _)) = [("length", length), ("offset", offset)].iter().find(|it| it.1 < 0)
        {
            return Err(vm.overflow_error(format!("memory mapped {what} must be positive")));
        }
        let (access, flags, protection) = match access as usize {
            DEFAULT if prot & sys::PROT_WRITE == 0 => (READ, flags, prot),
            DEFAULT => (if prot & sys::PROT_READ == 0 { WRITE } else { DEFAULT }, flags, prot),
            _ if (flags, prot) != (sys::MAP_SHARED, READ_WRITE) => {
                return Err(vm.value_error("mmap can't specify both access and flags, prot."));
            }
            READ => (READ, flags, sys::PROT_READ),
            WRITE => (WRITE, flags, prot),
            COPY => (COPY, sys::MAP_PRIVATE, prot),
            _ => return Err(vm.value_error("mmap invalid access parameter.")),
        };
        vm.audit("mmap.__new__", || (fileno, length, access, offset))?;
        let (descriptors, length) = (descriptors(vm)?, length_in_file(vm, fileno, offset, length)?);
        let anonymous = Anonymous(Cell::new(0));
        anonymous.set(vm, if fileno == -1 { length as usize } else { 0 })?;
        let mapping = descriptors.map(fileno, offset, length as usize, protection, flags);
        let mapping = Rc::new(RefCell::new(mapping.or_raise(vm)?));
        let own =
            (trackfd && fileno != -1).then(|| descriptors.duplicate_privately(fileno).or_raise(vm));
        let map = Map {
            mapping: Untraced(Some(mapping).into()),
            anonymous: Counted(anonymous),
            file: Untraced(own.transpose()?.into()),
            position: Cell::new(0),
            offset,
            access,
            is_shared: flags & sys::MAP_PRIVATE == 0,
            is_tracked: trackfd,
        };
        vm.new_instance(class, map)
    }

    /// Unmap the memory. Closing again does nothing.
    #[method]
    fn close(vm: &Vm, map: &This) -> PyResult<()> {
        if map.is_exported() {
            return Err(vm.raise(Builtin::BufferError, "cannot close exported pointers exist"));
        }
        map.mapping.take();
        map.file.take();
        map.anonymous.0.0.set(0);
        Ok(())
    }

    #[getter]
    fn closed(map: &This) -> bool {
        map.mapping.borrow().is_none()
    }

    #[method]
    fn __enter__(vm: &Vm, map: Ref<This>) -> PyResult<Ref<This>> {
        map.open(vm).map(|_| map.clone())
    }

    #[method]
    fn __exit__(vm: &Vm, map: &This, _exception: &[Value]) -> PyResult<()> {
        close(vm, map)
    }

    #[method]
    fn __buffer__(vm: &Vm, map: &This, flags: i32) -> PyResult {
        View::of_foreign(&map.to_value(), map.open(vm)?, map.access == READ).export(vm, flags)
    }

    /// Return the size of the file, which may be more than is mapped.
    #[method]
    fn size(vm: &Vm, map: &This) -> PyResult<i64> {
        map.open(vm)?;
        let fd = map.file.borrow().as_ref().map_or(-1, AsRawFd::as_raw_fd);
        Ok(descriptors(vm)?.status(fd).or_raise(vm)?.size)
    }

    /// Change the size of the mapping and of its file.
    #[method]
    fn resize(vm: &Vm, map: &This, newsize: i64) -> PyResult<()> {
        let (length, fd) = (map.len(vm)?, map.file.borrow().as_ref().map(AsRawFd::as_raw_fd));
        if map.is_exported() {
            let message = "mmap can't resize with extant buffers exported.";
            return Err(vm.raise(Builtin::BufferError, message));
        } else if !map.is_tracked {
            return Err(vm.value_error("mmap can't resize with trackfd=False."));
        } else if matches!(map.access, READ | COPY) {
            return Err(vm.type_error("mmap can't resize a readonly or copy-on-write memory map."));
        }
        let end = newsize.checked_add(map.offset).filter(|_| newsize >= 0);
        let end = end.ok_or_else(|| vm.value_error("new size out of range"))?;
        if let Some(fd) = fd {
            descriptors(vm)?.truncate(fd, end).or_raise(vm)?;
        } else if map.is_shared && newsize as usize > length {
            return Err(vm.value_error("mmap: can't expand a shared anonymous mapping on Linux"));
        }
        if map.anonymous.footprint() > 0 {
            map.anonymous.set(vm, newsize as usize)?;
        }
        map.change(vm, |mut mapping| mapping.resize(newsize as usize))?.or_raise(vm)
    }

    /// Wait until changes are in the file.
    #[method]
    fn flush(vm: &Vm, map: &This, #[default(0)] offset: i64, size: Option<i64>) -> PyResult<()> {
        let length = map.len(vm)?;
        let range = access::within(length, offset, size.unwrap_or(length as i64));
        let range = range.ok_or_else(|| vm.value_error("flush values out of range"))?;
        match map.access {
            READ | COPY => Ok(()),
            _ => map.read(vm, |mapping| mapping.flush(range))?.or_raise(vm),
        }
    }

    /// Tell the system how the memory will be used.
    #[method]
    fn madvise(
        vm: &Vm,
        map: &This,
        option: i32,
        #[default(0)] start: i64,
        length: Option<i64>,
    ) -> PyResult<()> {
        let size = map.len(vm)? as i64;
        let end = match length.unwrap_or(size) {
            _ if !(0..size).contains(&start) => Err(vm.value_error("madvise start out of bounds")),
            ..0 => Err(vm.value_error("madvise length invalid")),
            length => start
                .checked_add(length)
                .ok_or_else(|| vm.overflow_error("madvise length too large")),
        };
        let range = start as usize..end?.min(size) as usize;
        map.change(vm, |mut mapping| mapping.advise(range, option))?.or_raise(vm)
    }

    #[method]
    fn __repr__(vm: &Vm, map: Ref<This>) -> PyResult<String> {
        let class = vm.type_name(map.as_value());
        if closed(&map) {
            return Ok(format!("<{class} closed=True>"));
        }
        let (access, length, position) =
            (ACCESS_NAMES[map.access], map.len(vm)?, map.position.get());
        Ok(format!(
            "<{class} closed=False, access={access}, length={length}, pos={position}, offset={}>",
            map.offset
        ))
    }
}

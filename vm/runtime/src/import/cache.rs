//! Keeps the bytecode of source files in `__pycache__`, where and as `importlib` does.
//!
//! A cache is only ever a short cut: one that cannot be read, trusted or written is passed over.

use std::ffi::CString;
use std::hash::Hasher;

use siphasher::sip::SipHasher13;
use taipan_builtins::os::{OrRaise, fs_encode};
use taipan_bytecode::marshal::PYC_MAGIC;
use taipan_host::Status;
use taipan_host::sys::{O_CREAT, O_EXCL, O_WRONLY};
use taipan_object::prelude::*;

use super::packed;
use crate::installation::status;
use crate::{HashCheck, config, host, marshal, syntax, sys};

/// The magic number, the flags, and a stamp of the source.
pub const HEADER_SIZE: usize = 16;

/// The stamp is the time and size of the source.
const TIMED: u32 = 0;
/// The stamp is a hash of the source, which is by default not compared, or is.
const HASHED: u32 = 0b01;
const HASHED_AND_CHECKED: u32 = 0b11;

type Stamp = [u8; 8];

struct Cache<'a> {
    flags: u32,
    stamp: Stamp,
    code: &'a [u8],
}

impl Cache<'_> {
    fn parse(contents: &[u8]) -> Option<Cache<'_>> {
        let (flags, rest) = contents.strip_prefix(&PYC_MAGIC)?.split_first_chunk()?;
        let (flags, (&stamp, code)) = (u32::from_le_bytes(*flags), rest.split_first_chunk()?);
        matches!(flags, TIMED | HASHED | HASHED_AND_CHECKED).then_some(Cache { flags, stamp, code })
    }

    fn to_bytes(&self) -> Vec<u8> {
        [&PYC_MAGIC[..], &self.flags.to_le_bytes(), &self.stamp, self.code].concat()
    }
}

pub fn source_hash(key: u64, source: &[u8]) -> Stamp {
    let mut hasher = SipHasher13::new_with_keys(key, 0);
    hasher.write(source);
    hasher.finish().to_le_bytes()
}

fn hash_stamp(source: &[u8]) -> Stamp {
    source_hash(u32::from_le_bytes(PYC_MAGIC).into(), source)
}

fn time_stamp(source: &Status) -> Stamp {
    (u64::from(source.modified.seconds as u32) | (source.size as u64) << 32).to_le_bytes()
}

/// A stamp has whole seconds, so it misses an edit of the same size within the second.
fn was_edited_since(source: &Status, cache: &Status) -> bool {
    source.modified.seconds == cache.modified.seconds && source.modified > cache.modified
}

fn split_folder(path: &[u8]) -> (&[u8], &[u8]) {
    path.split_at(path.iter().rposition(|&byte| byte == b'/').unwrap_or(0))
}

/// Where the cache of the `.py` file at an absolute path belongs.
pub fn path_for(vm: &Vm, source: &[u8]) -> PyResult<Vec<u8>> {
    let (folder, file) = split_folder(source);
    let prefix = sys::if_made(vm).and_then(|sys| sys.get_name("pycache_prefix"));
    let folder = match prefix.as_ref().and_then(Value::as_str) {
        Some(prefix) => {
            let prefix = fs_encode(vm, prefix)?;
            [prefix.strip_suffix(b"/").unwrap_or(&prefix), folder].concat()
        }
        None => [folder, b"/__pycache__"].concat(),
    };
    let ending = match (config(vm).cache_tag(), config(vm).optimize) {
        (tag, 0) => format!("{tag}.pyc"),
        (tag, level) => format!("{tag}.opt-{level}.pyc"),
    };
    Ok([&folder, &file[..file.len() - "py".len()], ending.as_bytes()].concat())
}

/// The code of a source file: from its cache if that is current, or else compiled and cached.
pub fn code_of(vm: &Vm, path: &[u8], filename: &Str, cache_path: &[u8]) -> PyResult<Ref<Code>> {
    let name = filename.to_value();
    let files = host(vm).files().or_raise_for(vm, &[&name])?;
    let read_source = || files.read(path).or_raise_for(vm, &[&name]);
    // Taken before the source is read, so that an edit in between leaves the cache stale.
    let source_status = status(vm, path).or_raise_for(vm, &[&name])?;
    let contents = files.read(cache_path).unwrap_or_default();
    let found = Cache::parse(&contents);
    if let Some(cache) = &found {
        let is_current = match (cache.flags, config(vm).hash_check) {
            (TIMED, _) => {
                cache.stamp == time_stamp(&source_status)
                    && status(vm, cache_path).is_ok_and(|it| !was_edited_since(&source_status, &it))
            }
            (_, HashCheck::Never) | (HASHED, HashCheck::Default) => true,
            _ => cache.stamp == hash_stamp(&read_source()?),
        };
        if is_current
            && let Some(Ok(code)) =
                vm.suppress(Builtin::Exception, packed::load(vm, cache.code))?.map(Value::into_ref)
        {
            move_to(&code, filename);
            return Ok(code);
        }
    }

    let source = read_source()?;
    let code = syntax::compile_file(vm, &source, filename.text())?;
    if !vm.is_true(&sys::get(vm, "dont_write_bytecode")?.unwrap_or_default())? {
        let flags = found.map_or(TIMED, |cache| cache.flags);
        let stamp = if flags == TIMED { time_stamp(&source_status) } else { hash_stamp(&source) };
        let standard = marshal::dump_code(vm, &code)?;
        let mut contents = Cache { flags, stamp, code: &standard }.to_bytes();
        contents.extend(packed::trailer(vm, &code, &standard)?);
        // Whoever may not read the source may not read its cache.
        _ = write_atomically(vm, cache_path, &contents, source_status.mode & 0o666 | 0o200);
    }
    Ok(code)
}

/// Gives code that was loaded from a cache the present path of its source.
pub fn move_to(code: &Code, path: &Str) {
    fn rename(code: &Code, old: &Text, new: &Str) {
        if code.filename().text() == old {
            code.set_filename(new.to_ref());
            // What is inside packed code takes that code's file name.
            let constants: &[Value] = if code.is_packed() { &[] } else { code.constants() };
            constants.iter().filter_map(Value::downcast).for_each(|inner| rename(inner, old, new));
        }
    }
    if code.filename().text() != path.text() {
        rename(code, code.filename().text(), path);
    }
}

fn terminated(path: &[u8]) -> CString {
    CString::new(path).unwrap_or_default()
}

fn make_folders(vm: &Vm, folder: &[u8]) -> taipan_host::Result<()> {
    if !folder.is_empty() && status(vm, folder).is_err() {
        make_folders(vm, split_folder(folder).0)?;
        // Another process may have just made it.
        _ = host(vm).files()?.make_directory(terminated(folder).as_c_str().into(), 0o777);
    }
    Ok(())
}

/// Readers see the old file or the whole new one.
fn write_atomically(vm: &Vm, path: &[u8], contents: &[u8], mode: u32) -> taipan_host::Result<()> {
    let (files, descriptors) = (host(vm).files()?, host(vm).descriptors()?);
    make_folders(vm, split_folder(path).0)?;
    let mut nonce = [0; 8];
    host(vm).fill_random(&mut nonce)?;
    let draft =
        terminated(&[path, format!(".{:x}", u64::from_le_bytes(nonce)).as_bytes()].concat());
    let draft = draft.as_c_str().into();
    let file = files.open(draft, O_WRONLY | O_CREAT | O_EXCL, mode)?;
    let written = descriptors.write_all(file, contents).and(descriptors.close(file));
    written
        .and_then(|()| files.rename(draft, terminated(path).as_c_str().into()))
        .or_else(|_| files.remove(draft))
}

//! Values on their way between the host and the guest, in a form that belongs to neither.

use crate::host::Kept;

/// Copying recurses, on whatever stack the caller has.
pub const DEEPEST: usize = 200;

pub enum Data {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(String),
    Bytes(Vec<u8>),
    Many(Collection, Vec<Data>),
    /// A function of the host's.
    Callback(Kept),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Collection {
    List,
    Tuple,
    Set,
    FrozenSet,
    /// Keys and values in turn.
    Dict,
    /// What `Copier.describe` gives, and `Copier.rebuild` takes, for any other kind of value.
    Description,
}

pub fn too_deep() -> String {
    format!("the value contains itself, or nests over {DEEPEST} deep")
}

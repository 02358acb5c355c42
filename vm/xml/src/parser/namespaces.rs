//! The prefixes that are in scope.

use std::rc::Rc;

use hashbrown::HashMap;

use super::Code;

const XML: &[u8] = b"http://www.w3.org/XML/1998/namespace";
const XMLNS: &[u8] = b"http://www.w3.org/2000/xmlns/";
/// Separates the bindings and the open entities in the context of an external entity.
pub const CONTEXT_SEPARATOR: u8 = 0x0c;

/// An empty prefix stands for the default namespace, and an empty URI for none.
struct Binding {
    prefix: Rc<[u8]>,
    uri: Vec<u8>,
    /// The binding of the same prefix that this one hides.
    hidden: Option<usize>,
}

#[derive(Default)]
pub struct Namespaces {
    bindings: Vec<Binding>,
    prefixed: HashMap<Rc<[u8]>, usize>,
    default: Option<usize>,
    text_size: usize,
}

impl Namespaces {
    #[inline]
    pub fn len(&self) -> usize {
        self.bindings.len()
    }

    pub fn footprint(&self) -> usize {
        self.text_size + 2 * self.bindings.capacity() * size_of::<Binding>()
    }

    /// Checks a binding that the document asks for.
    pub fn check(prefix: &[u8], uri: &[u8], separator: Option<u8>) -> Result<(), Code> {
        // A name could not be split again if its URI held the separator.
        let is_ambiguous = separator.is_some_and(|it| {
            uri.contains(&it)
                && !it.is_ascii_alphanumeric()
                && !b"-._~%!$&'()*+,;=:/?#[]@".contains(&it)
        });
        match (prefix, uri) {
            ([_, ..], []) => Err(Code::UndeclaringPrefix),
            (b"xmlns", _) => Err(Code::ReservedPrefixXmlns),
            _ if is_ambiguous => Err(Code::Syntax),
            (b"xml", XML) => Ok(()),
            (b"xml", _) => Err(Code::ReservedPrefixXml),
            (_, XML | XMLNS) => Err(Code::ReservedNamespaceUri),
            _ => Ok(()),
        }
    }

    pub fn bind(&mut self, prefix: &[u8], uri: &[u8]) {
        let (prefix, index) = (Rc::<[u8]>::from(prefix), self.bindings.len());
        let hidden = match prefix.is_empty() {
            true => self.default.replace(index),
            false => self.prefixed.insert(prefix.clone(), index),
        };
        self.text_size += prefix.len() + uri.len();
        self.bindings.push(Binding { prefix, uri: uri.to_vec(), hidden });
    }

    /// Ends the latest binding, and returns its prefix.
    pub fn unbind(&mut self) -> Option<Rc<[u8]>> {
        let Binding { prefix, uri, hidden } = self.bindings.pop()?;
        match hidden {
            _ if prefix.is_empty() => self.default = hidden,
            Some(index) => _ = self.prefixed.insert(prefix.clone(), index),
            None => _ = self.prefixed.remove(&prefix),
        }
        self.text_size -= prefix.len() + uri.len();
        Some(prefix)
    }

    #[inline]
    pub fn uri(&self, prefix: &[u8]) -> Option<&[u8]> {
        let index = match prefix {
            b"" => self.default,
            b"xml" => return Some(XML),
            _ => self.prefixed.get(prefix).copied(),
        };
        Some(&self.bindings[index?].uri[..]).filter(|uri| !uri.is_empty())
    }

    /// Appends `prefix=uri` and a separator for each binding in force.
    pub fn write_context(&self, context: &mut Vec<u8>) {
        let mut indices: Vec<_> = self.prefixed.values().copied().collect();
        indices.sort_unstable();
        let declared = indices.iter().map(|it| &*self.bindings[*it].prefix);
        for prefix in [&b""[..], b"xml"].into_iter().chain(declared.filter(|it| *it != b"xml")) {
            if let Some(uri) = self.uri(prefix) {
                context.extend([prefix, b"=", uri, &[CONTEXT_SEPARATOR]].concat());
            }
        }
    }
}

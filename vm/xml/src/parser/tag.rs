//! Start and end tags: their attributes, and the namespaces of their names.

use std::hash::Hash;

use hashbrown::HashSet;

use super::content_tokens::WrittenAttribute;
use super::namespaces::Namespaces;
use super::run::{Phase, Run};
use super::scanner::Scanner;
use super::values::collapse_spaces;
use super::{Code, Event, Kind, Outcome, Settings};

pub struct OpenElement {
    name_offset: usize,
    /// How many bindings there were before its own.
    outer_bindings: usize,
}

/// The index of the first item that equals an earlier one.
#[inline]
fn first_repeat<T: Eq + Hash>(items: impl Iterator<Item = T> + Clone) -> Option<usize> {
    const FEW: usize = 8;
    if items.size_hint().1.is_some_and(|most| most <= FEW) {
        let earlier = |count| items.clone().take(count);
        return items.clone().enumerate().position(|(at, it)| earlier(at).any(|other| other == it));
    }
    let mut seen = HashSet::new();
    { items }.position(|item| !seen.insert(item))
}

/// The prefix, which may be empty, and the local part.
#[inline]
fn split_name(name: &[u8]) -> (&[u8], &[u8]) {
    name.iter().position(|it| *it == b':').map_or((b"", name), |at| (&name[..at], &name[at + 1..]))
}

/// The prefix that an attribute of this name binds.
#[inline]
fn bound_prefix(name: &[u8]) -> Option<&[u8]> {
    match name.strip_prefix(b"xmlns")? {
        [b':', prefix @ ..] => Some(prefix),
        rest => rest.is_empty().then_some(rest),
    }
}

fn write_expanded(
    out: &mut Vec<u8>,
    settings: &Settings,
    uri: &[u8],
    (prefix, local): (&[u8], &[u8]),
) {
    out.extend_from_slice(uri);
    out.extend(settings.separator);
    out.extend_from_slice(local);
    if settings.shows_prefixes.get() && !prefix.is_empty() && settings.separator.is_some() {
        out.extend(settings.separator);
        out.extend_from_slice(prefix);
    }
}

/// An element's name as it is reported, which is put in `buffer` if it has a namespace.
#[inline]
fn element_name<'a>(
    name: &'a [u8],
    settings: &Settings,
    namespaces: &Namespaces,
    buffer: &'a mut Vec<u8>,
) -> Result<&'a [u8], Code> {
    if !settings.has_namespaces || namespaces.len() == 0 && name.iter().all(|it| *it != b':') {
        return Ok(name);
    }
    let parts = split_name(name);
    match namespaces.uri(parts.0) {
        Some(uri) => {
            buffer.clear();
            write_expanded(buffer, settings, uri, parts);
            Ok(buffer)
        }
        None if parts.0.is_empty() => Ok(name),
        None => Err(Code::UnboundPrefix),
    }
}

impl Run<'_> {
    #[inline]
    pub fn start_tag(
        &mut self,
        scanner: &Scanner<'_>,
        start: usize,
        name: &[u8],
        is_empty: bool,
    ) -> Outcome {
        let outer_bindings = self.state.namespaces.len();
        self.gather_attributes(scanner.text, name)?;
        let (state, settings) = (&mut *self.state, &self.parser.settings);
        let reported = element_name(name, settings, &state.namespaces, &mut state.expanded_name)?;
        let (wants_start, work) = (self.sink.wants(Kind::Start), reported.len());
        if wants_start {
            self.sink.take(Event::Start { name: reported, attributes: &state.attributes })?;
        }
        if !(wants_start || is_empty && self.sink.wants(Kind::End)) {
            self.pass_on(scanner.since(start))?;
        }
        if is_empty {
            if wants_start {
                self.mark(scanner.at);
            }
            self.close_element(name, outer_bindings)?;
        } else {
            let name_offset = self.state.names.len();
            self.state.elements.push(OpenElement { name_offset, outer_bindings });
            self.state.names.extend_from_slice(name);
        }
        self.spend(work, 0)
    }

    #[inline]
    pub fn end_tag(&mut self, start: usize, name: &[u8], written: &[u8]) -> Outcome {
        let state = &mut *self.state;
        let is_own = state.elements.len() > state.expansions.last().map_or(0, |it| it.depth);
        let element = state.elements.pop_if(|_| is_own).ok_or(Code::AsyncEntity)?;
        if state.names[element.name_offset..] != *name {
            return Err(self.fail_at(start + "</".len(), Code::TagMismatch));
        }
        state.names.truncate(element.name_offset);
        if !self.sink.wants(Kind::End) {
            self.pass_on(written)?;
        }
        self.close_element(name, element.outer_bindings)
    }

    #[inline]
    fn close_element(&mut self, name: &[u8], outer_bindings: usize) -> Outcome {
        if self.sink.wants(Kind::End) {
            let (state, settings) = (&mut *self.state, &self.parser.settings);
            let name = element_name(name, settings, &state.namespaces, &mut state.expanded_name)?;
            self.sink.take(Event::End { name })?;
        }
        while self.state.namespaces.len() > outer_bindings
            && let Some(prefix) = self.state.namespaces.unbind()
        {
            self.offer(Event::EndNamespace { prefix: Some(&*prefix).filter(|it| !it.is_empty()) })?;
        }
        if self.state.elements.is_empty() && self.parser.is_root() {
            self.state.phase = Phase::Epilog;
        }
        Ok(())
    }

    /// Fills `state.attributes` from `state.written` and the DTD, and binds the tag's prefixes.
    #[inline]
    fn gather_attributes(&mut self, source: &[u8], element: &[u8]) -> Outcome {
        let attributes = &mut self.state.attributes;
        attributes.text.clear();
        attributes.spans.clear();
        attributes.written_count = 0;
        let types = self.dtd.attribute_types(element);
        if self.state.written.is_empty() && types.is_none() {
            return Ok(());
        }
        let repeat = first_repeat(self.state.written.iter().map(|it| &source[it.name.clone()]));
        for index in 0..self.state.written.len() {
            let WrittenAttribute { name, value, is_plain } = &self.state.written[index];
            if repeat == Some(index) {
                return Err(self.fail_at(name.start, Code::DuplicateAttribute));
            }
            let (name, value) = (&source[name.clone()], value.clone());
            let is_cdata = types.as_ref().is_none_or(|it| it.is_cdata.get(name) != Some(&false));
            if *is_plain && is_cdata {
                self.add_attribute(name, &source[value])?;
            } else {
                let value = self.attribute_value(source, value)?;
                self.add_attribute(name, &if is_cdata { value } else { collapse_spaces(&value) })?;
            }
        }
        self.state.attributes.written_count = self.state.attributes.spans.len();
        if let Some(types) = types.filter(|it| !it.defaults.is_empty()) {
            let written: HashSet<_> =
                self.state.written.iter().map(|it| &source[it.name.clone()]).collect();
            let mut missing =
                types.defaults.iter().filter(|(name, _)| !written.contains(&name[..]));
            missing.try_for_each(|(name, value)| self.add_attribute(name, value))?;
        }
        let has_prefixes = || self.state.attributes.iter().any(|(name, _)| name.contains(&b':'));
        if self.parser.settings.has_namespaces && has_prefixes() {
            self.expand_attribute_names()
        } else {
            Ok(())
        }
    }

    #[inline]
    fn add_attribute(&mut self, name: &[u8], value: &[u8]) -> Outcome {
        let settings = &self.parser.settings;
        if let Some(prefix) = bound_prefix(name).filter(|_| settings.has_namespaces) {
            Namespaces::check(prefix, value, settings.separator)?;
            self.state.namespaces.bind(prefix, value);
            let [prefix, uri] = [prefix, value].map(|it| Some(it).filter(|it| !it.is_empty()));
            self.offer(Event::StartNamespace { prefix, uri })?;
        } else {
            let attributes = &mut self.state.attributes;
            let (start, middle) = (attributes.text.len(), attributes.text.len() + name.len());
            attributes.text.extend_from_slice(name);
            attributes.text.extend_from_slice(value);
            attributes.spans.push((start..middle, middle..attributes.text.len()));
        }
        self.spend(name.len() + value.len(), 0)
    }

    fn expand_attribute_names(&mut self) -> Outcome {
        // Each prefixed name's expansion, without the prefix that may follow it.
        let mut expansions = Vec::new();
        for index in 0..self.state.attributes.spans.len() {
            let state = &mut *self.state;
            let (text, span) = (&mut state.attributes.text, &mut state.attributes.spans[index].0);
            state.expanded_name.clear();
            state.expanded_name.extend_from_slice(&text[span.clone()]);
            let (prefix @ [_, ..], local) = split_name(&state.expanded_name) else { continue };
            let (uri, start) =
                (state.namespaces.uri(prefix).ok_or(Code::UnboundPrefix)?, text.len());
            let settings = &self.parser.settings;
            write_expanded(text, settings, uri, (prefix, local));
            *span = start..text.len();
            let len = uri.len() + usize::from(settings.separator.is_some()) + local.len();
            expansions.push(start..start + len);
            self.spend(len, 0)?;
        }
        match first_repeat(expansions.iter().map(|it| &self.state.attributes.text[it.clone()])) {
            Some(_) => Err(Code::DuplicateAttribute.into()),
            None => Ok(()),
        }
    }
}

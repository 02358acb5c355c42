//! Finds the marked items of a `#[natives]` module.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{
    Attribute, Error, Expr, Ident, Item, ItemMod, Lit, LitStr, Meta, Path, Result, parse_quote,
};

use crate::function;

const MARKS: &[&str] = &[
    "function",
    "method",
    "classmethod",
    "staticmethod",
    "new",
    "closure",
    "getter",
    "setter",
    "constant",
];

/// What an item's mark says.
pub struct Mark {
    pub kind: String,
    /// The Python name, then its aliases.
    pub names: Vec<String>,
    pub role: Ident,
    pub shortcut: Option<Path>,
    pub is_query: bool,
    pub of_float: Option<Path>,
    pub flat: Option<Path>,
    pub pair: Option<Path>,
    pub ended: Option<Path>,
    pub doc: String,
    /// Given where the function takes its arguments apart itself.
    pub parameters: Option<String>,
}

impl Mark {
    /// Removes the mark from the attributes, if there is one.
    fn take(attributes: &mut Vec<Attribute>, item: &Ident) -> Result<Option<Mark>> {
        let kind_of =
            |attribute: &Attribute| MARKS.iter().find(|mark| attribute.path().is_ident(mark));
        let Some((index, kind)) =
            attributes.iter().enumerate().find_map(|(index, it)| Some((index, *kind_of(it)?)))
        else {
            return Ok(None);
        };
        let name = python_name(item);
        let name = match kind {
            "new" => "__new__",
            "setter" => name.strip_prefix("set_").unwrap_or(&name),
            _ => &name,
        };
        let mut mark = Mark {
            kind: kind.to_owned(),
            names: vec![name.to_owned()],
            role: parse_quote!(None),
            shortcut: None,
            is_query: false,
            of_float: None,
            flat: None,
            pair: None,
            ended: None,
            doc: doc(attributes),
            parameters: None,
        };
        if let Meta::List(options) = attributes.remove(index).meta {
            options.parse_nested_meta(|option| {
                match option.path.require_ident()?.to_string().as_str() {
                    "name" => mark.names[0] = option.value()?.parse::<LitStr>()?.value(),
                    "alias" => mark.names.push(option.value()?.parse::<LitStr>()?.value()),
                    "parameters" => {
                        mark.parameters = Some(option.value()?.parse::<LitStr>()?.value())
                    }
                    "role" => mark.role = option.value()?.parse()?,
                    "shortcut" => mark.shortcut = Some(option.value()?.parse()?),
                    "query" => {
                        (mark.shortcut, mark.is_query) = (Some(option.value()?.parse()?), true)
                    }
                    "of_float" => mark.of_float = Some(option.value()?.parse()?),
                    "flat" => mark.flat = Some(option.value()?.parse()?),
                    "pair" => mark.pair = Some(option.value()?.parse()?),
                    "ended" => mark.ended = Some(option.value()?.parse()?),
                    _ => return Err(option.error("a mark has no such option")),
                }
                Ok(())
            })?;
        }
        Ok(Some(mark))
    }
}

pub fn python_name(identifier: &Ident) -> String {
    let name = syn::ext::IdentExt::unraw(identifier).to_string();
    name.strip_suffix('_')
        .filter(|_| !name.starts_with('_') && !name.ends_with("__"))
        .unwrap_or(&name)
        .to_owned()
}

fn doc(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter(|it| it.path().is_ident("doc")).filter_map(|attribute| {
        match &attribute.meta.require_name_value().ok()?.value {
            Expr::Lit(syn::ExprLit { lit: Lit::Str(line), .. }) => Some(line.value()),
            _ => None,
        }
    });
    lines
        .map(|line| line.strip_prefix(' ').unwrap_or(&line).to_owned())
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn constant(name: &str, value: &TokenStream) -> TokenStream {
    quote! {
        ::taipan_object::native::Member::Constant {
            name: #name,
            make: |vm| vm.value(#value).expect("a constant can be made"),
        }
    }
}

pub fn expand(owner: &str, mut module: ItemMod) -> Result<TokenStream> {
    let Some((_, items)) = &mut module.content else {
        return Err(Error::new_spanned(module, "#[natives] needs an inline module"));
    };
    let mut members = Vec::new();
    for item in items.iter_mut() {
        match item {
            Item::Fn(item) => {
                if let Some(mark) = Mark::take(&mut item.attrs, &item.sig.ident)? {
                    // Names and docstrings follow Python's conventions, such as `>>>` examples.
                    item.attrs.push(parse_quote!(#[allow(
                        non_snake_case,
                        clippy::too_many_arguments,
                        clippy::doc_lazy_continuation
                    )]));
                    members.extend(function::members(owner, &mark, &mut item.sig)?);
                }
            }
            Item::Const(item) => {
                if let Some(mark) = Mark::take(&mut item.attrs, &item.ident)? {
                    let name = &item.ident;
                    members.extend(
                        mark.names
                            .iter()
                            .map(|python_name| constant(python_name, &quote!(self::#name))),
                    );
                }
            }
            _ => {}
        }
    }
    items.insert(
        0,
        parse_quote!(
            #[allow(unused_imports)]
            use super::*;
        ),
    );
    items.push(
        parse_quote!(pub const MEMBERS: &[::taipan_object::native::Member] = &[#(#members),*];),
    );
    Ok(quote!(#module))
}

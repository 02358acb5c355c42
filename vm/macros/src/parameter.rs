//! Reads a native function's parameters, and writes the code that fills them.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Error, Expr, Pat, PatType, Result, Type};

use crate::natives::python_name;

/// A default with no literal, which makes `inspect.signature` raise ValueError.
const UNREPRESENTABLE: &str = "<unrepresentable>";

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Passing {
    Positional,
    Either,
    Keyword,
}

struct Parameter {
    name: String,
    passing: Passing,
    /// How `__text_signature__` shows the default, if there is one.
    default: Option<String>,
}

#[derive(Default)]
pub struct Parameters {
    single: Vec<Parameter>,
    rest: Option<String>,
    keywords: Option<String>,
    unchecked: bool,
    /// An expression for each Rust parameter, in terms of `vm`, `args`, `bound` and `SIGNATURE`.
    pub fillers: Vec<TokenStream>,
}

pub fn is_named(ty: &Type, name: &str) -> bool {
    match ty {
        Type::Path(path) => path.path.segments.last().is_some_and(|last| last.ident == name),
        Type::Reference(reference) => is_named(&reference.elem, name),
        _ => false,
    }
}

fn is_rest(ty: &Type) -> bool {
    matches!(ty, Type::Reference(it) if matches!(&*it.elem, Type::Slice(slice) if is_named(&slice.elem, "Value")))
}

/// Converts `value`, which was given for the parameter at `index`.
pub fn convert(value: &TokenStream, index: &TokenStream) -> TokenStream {
    quote!(::taipan_object::native::FromArg::from_arg(
        vm, #value, ::taipan_object::native::Parameter { signature: &SIGNATURE, index: #index }
    )?)
}

fn python_literal(default: &Expr) -> String {
    let text = default.to_token_stream().to_string().replace("- ", "-");
    match text.as_str() {
        "true" => "True".to_owned(),
        "false" => "False".to_owned(),
        _ if text.starts_with('"') || text.parse::<f64>().is_ok() => text,
        _ if text.contains("none") || text.contains("NONE") => "None".to_owned(),
        _ => UNREPRESENTABLE.to_owned(),
    }
}

impl Parameters {
    pub fn add(&mut self, input: &mut PatType) -> Result<()> {
        let name = match &*input.pat {
            Pat::Ident(pattern) => python_name(&pattern.ident),
            _ => format!("argument{}", self.single.len() + 1),
        };
        // An underscore only marks the parameter as unused.
        let name = name.strip_prefix('_').unwrap_or(&name).to_owned();
        let filler = if is_named(&input.ty, "Args") {
            self.unchecked = true;
            quote!(args)
        } else if is_named(&input.ty, "Keywords") {
            self.keywords = Some(name);
            quote!(args.keywords())
        } else if is_rest(&input.ty) {
            self.rest = Some(name);
            let skipped = self.single.len();
            quote!(args.positional().get(#skipped..).unwrap_or_default())
        } else {
            self.add_single(name, input)?
        };
        self.fillers.push(filler);
        Ok(())
    }

    fn add_single(&mut self, mut name: String, input: &mut PatType) -> Result<TokenStream> {
        let mut passing = self.single.last().map_or(Passing::Positional, |last| last.passing);
        let (mut default, mut shown, mut none_is_absent) = (None, None, false);
        for attribute in std::mem::take(&mut input.attrs) {
            match attribute.path().require_ident()?.to_string().as_str() {
                "named" => passing = Passing::Either,
                "keyword" => passing = Passing::Keyword,
                "default" => default = Some(attribute.parse_args::<Expr>()?),
                "shown" => shown = Some(attribute.parse_args::<syn::LitStr>()?.value()),
                "or_none" => none_is_absent = true,
                "name" => name = attribute.parse_args::<syn::LitStr>()?.value(),
                _ => {
                    return Err(Error::new_spanned(
                        attribute,
                        "expected named, keyword, default, shown, or_none or name",
                    ));
                }
            }
        }
        if self.rest.is_some() {
            passing = Passing::Keyword;
        }
        let index = self.single.len();
        let converted = convert(&quote!(value), &quote!(Some(#index)));
        let filter = none_is_absent.then(|| quote!(.filter(|value| !value.is_none())));
        let is_option = is_named(&input.ty, "Option");
        let (present, absent) = match &default {
            Some(default) => (converted, quote!(#default)),
            None if is_option => (quote!(Some(#converted)), quote!(None)),
            None => (converted, quote!(unreachable!())),
        };
        let implied = if none_is_absent { "None" } else { UNREPRESENTABLE };
        let literal = shown.or(default.as_ref().map(python_literal));
        let default = literal.or(is_option.then(|| implied.to_owned()));
        self.single.push(Parameter { name, passing, default });
        Ok(quote!(match bound[#index] #filter { Some(value) => #present, None => #absent }))
    }

    fn count_up_to(&self, passing: Passing) -> usize {
        self.single.iter().filter(|parameter| parameter.passing <= passing).count()
    }

    /// Defines `SIGNATURE`.
    pub fn signature(&self, name: &str, owner: &str, is_slot: bool) -> TokenStream {
        let names = self.single.iter().map(|parameter| &parameter.name);
        let (positional_only, positional) =
            (self.count_up_to(Passing::Positional), self.count_up_to(Passing::Either));
        let required = self
            .single
            .iter()
            .rev()
            .fold(0_u64, |bits, it| bits << 1 | u64::from(it.default.is_none()));
        let (takes_rest, takes_keywords) = (self.rest.is_some(), self.keywords.is_some());
        quote! {
            const SIGNATURE: ::taipan_object::native::Signature = ::taipan_object::native::Signature {
                name: #name,
                owner: #owner,
                parameters: &[#(#names),*],
                positional_only: #positional_only,
                positional: #positional,
                required: #required,
                takes_rest: #takes_rest,
                takes_keywords: #takes_keywords,
                is_slot: #is_slot,
            };
        }
    }

    /// Defines `bound`.
    pub fn binding(&self) -> TokenStream {
        let count = self.single.len();
        if self.unchecked {
            quote!()
        } else {
            quote!(let bound = args.bind::<#count>(vm, &SIGNATURE)?;)
        }
    }

    /// `__text_signature__`.
    pub fn text(&self, receiver: Option<&str>) -> String {
        let group = |passing| {
            self.single.iter().filter(move |it| it.passing == passing).map(|it| match &it.default {
                Some(default) => format!("{}={default}", it.name),
                // A keyword would make the text unreadable to `inspect`.
                None if it.name == "class" => "type".to_owned(),
                None => it.name.clone(),
            })
        };
        let mut parts: Vec<String> =
            receiver.map(str::to_owned).into_iter().chain(group(Passing::Positional)).collect();
        if !parts.is_empty() {
            parts.push("/".to_owned());
        }
        parts.extend(group(Passing::Either));
        let rest = self.rest.as_deref().or(self.unchecked.then_some("args"));
        parts.extend(
            rest.or(group(Passing::Keyword).next().map(|_| "")).map(|name| format!("*{name}")),
        );
        parts.extend(group(Passing::Keyword));
        parts.extend(
            self.keywords
                .as_deref()
                .or(self.unchecked.then_some("kwargs"))
                .map(|name| format!("**{name}")),
        );
        format!("({})", parts.join(", "))
    }
}

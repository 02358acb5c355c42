//! The derives for data that lives in the heap.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::punctuated::Punctuated;
use syn::{Attribute, Data, DeriveInput, Error, Expr, Fields, Path, Result, Token};

/// What `#[trace(...)]` says of a type or a field. None of it can make `Trace` unsound.
#[derive(Default)]
struct Options {
    skip: bool,
    outside_size: Option<Expr>,
    wants_finalizer: Option<Expr>,
}

impl Options {
    fn of(attributes: &[Attribute]) -> Result<Options> {
        let mut options = Options::default();
        for attribute in attributes.iter().filter(|it| it.path().is_ident("trace")) {
            attribute.parse_nested_meta(|option| {
                match option.path.require_ident()?.to_string().as_str() {
                    "skip" => options.skip = true,
                    "outside_size" => options.outside_size = Some(option.value()?.parse()?),
                    "wants_finalizer" => options.wants_finalizer = Some(option.value()?.parse()?),
                    _ => return Err(option.error("unknown option")),
                }
                Ok(())
            })?;
        }
        Ok(options)
    }
}

fn traced_fields(fields: &Fields) -> Result<Vec<(syn::Member, &syn::Type)>> {
    let mut traced = Vec::new();
    for (member, field) in fields.members().zip(fields) {
        if !Options::of(&field.attrs)?.skip {
            traced.push((member, &field.ty));
        }
    }
    Ok(traced)
}

pub fn trace(item: &DeriveInput) -> Result<TokenStream> {
    let variants = match &item.data {
        Data::Struct(data) => vec![(quote!(Self), traced_fields(&data.fields)?)],
        Data::Enum(data) => data
            .variants
            .iter()
            .map(|it| (&it.ident, &it.fields))
            .map(|(name, fields)| Ok((quote!(Self::#name), traced_fields(fields)?)))
            .collect::<Result<_>>()?,
        Data::Union(_) => return Err(Error::new_spanned(item, "a union cannot be traced")),
    };
    let for_each_field = |method: TokenStream, extra: TokenStream, use_result: TokenStream| {
        let arms = variants.iter().map(|(path, fields)| {
            let members = fields.iter().map(|(member, _)| member);
            let names: Vec<_> = (0..fields.len()).map(|index| format_ident!("field{index}")).collect();
            quote!(#path { #(#members: #names,)* .. } => { #(#use_result ::taipan_object::heap::Trace::#method(#names, #extra);)* })
        });
        quote!(match self { #(#arms)* })
    };
    let options = Options::of(&item.attrs)?;
    let trace = for_each_field(quote!(trace), quote!(_visitor), quote!());
    let clear_references = for_each_field(quote!(clear_references), quote!(), quote!());
    let clear_owned = for_each_field(quote!(clear_owned), quote!(), quote!());
    let outside_size = for_each_field(quote!(outside_size), quote!(), quote!(_size +=));
    let own_size = options.outside_size.map(|size| quote!(_size += #size(self);));
    let wants_finalizer = options
        .wants_finalizer
        .map(|wants| quote!(fn wants_finalizer(&self) -> bool { #wants(self) }));
    let types = variants.iter().flat_map(|(_, fields)| fields).map(|(_, field_type)| field_type);
    let name = &item.ident;
    let (generics, arguments, bounds) = item.generics.split_for_impl();
    Ok(quote! {
        #[automatically_derived]
        #[allow(unsafe_code, clippy::init_numbered_fields)]
        unsafe impl #generics ::taipan_object::heap::Trace for #name #arguments #bounds {
            const CAN_REFER: bool = false #(|| <#types as ::taipan_object::heap::Trace>::CAN_REFER)*;
            fn trace(&self, _visitor: &mut ::taipan_object::heap::Visitor<'_>) { #trace }
            fn clear_references(&self) { #clear_references }
            fn clear_owned(&mut self) { #clear_owned }
            #[inline]
            fn outside_size(&self) -> usize { let mut _size = 0; #outside_size #own_size _size }
            #wants_finalizer
        }
    })
}

pub fn payload(item: &DeriveInput) -> Result<TokenStream> {
    let missing = || Error::new_spanned(&item.ident, "name the class with #[payload(CLASS)]");
    let attribute =
        item.attrs.iter().find(|it| it.path().is_ident("payload")).ok_or_else(missing)?;
    let arguments = attribute.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated)?;
    let class = arguments.first().ok_or_else(missing)?;
    let is_derived = !arguments.iter().any(|it| it.is_ident("custom_trace"));
    let trace = is_derived.then(|| trace(item)).transpose()?;
    let name = &item.ident;
    Ok(quote! {
        #trace
        #[allow(unsafe_code)]
        const _: () = {
            static LAYOUT: ::taipan_object::heap::Layout = ::taipan_object::heap::Layout::of_payload::<#name>();
            unsafe impl ::taipan_object::heap::Payload for #name {
                const LAYOUT: &'static ::taipan_object::heap::Layout = &LAYOUT;
                const CLASS: ::taipan_object::native::ClassId = #class.id();
            }
        };
    })
}

//! The derives for data that lives in the heap.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::punctuated::Punctuated;
use syn::{Data, DeriveInput, Error, Path, Result, Token};

pub fn trace(item: &DeriveInput) -> TokenStream {
    let variants: Vec<_> = match &item.data {
        Data::Struct(data) => vec![(quote!(Self), &data.fields)],
        Data::Enum(data) => data
            .variants
            .iter()
            .map(|it| (&it.ident, &it.fields))
            .map(|(name, fields)| (quote!(Self::#name), fields))
            .collect(),
        Data::Union(_) => {
            return Error::new_spanned(item, "a union cannot be traced").into_compile_error();
        }
    };
    let for_each_field = |method: TokenStream, extra: TokenStream, use_result: TokenStream| {
        let arms = variants.iter().map(|(path, fields)| {
            let members = fields.members();
            let names: Vec<_> = (0..fields.len()).map(|index| format_ident!("field{index}")).collect();
            quote!(#path { #(#members: #names),* } => { #(#use_result ::taipan_object::heap::Trace::#method(#names, #extra);)* })
        });
        quote!(match self { #(#arms)* })
    };
    let trace = for_each_field(quote!(trace), quote!(_visitor), quote!());
    let clear_references = for_each_field(quote!(clear_references), quote!(), quote!());
    let clear_owned = for_each_field(quote!(clear_owned), quote!(), quote!());
    let outside_size = for_each_field(quote!(outside_size), quote!(), quote!(_size +=));
    let types = variants.iter().flat_map(|(_, fields)| fields.iter()).map(|field| &field.ty);
    let name = &item.ident;
    let (generics, arguments, bounds) = item.generics.split_for_impl();
    quote! {
        #[automatically_derived]
        #[allow(clippy::init_numbered_fields)]
        impl #generics ::taipan_object::heap::Trace for #name #arguments #bounds {
            const CAN_REFER: bool = false #(|| <#types as ::taipan_object::heap::Trace>::CAN_REFER)*;
            fn trace(&self, _visitor: &mut ::taipan_object::heap::Visitor<'_>) { #trace }
            fn clear_references(&self) { #clear_references }
            fn clear_owned(&mut self) { #clear_owned }
            fn outside_size(&self) -> usize { let mut _size = 0; #outside_size _size }
        }
    }
}

pub fn payload(item: &DeriveInput) -> Result<TokenStream> {
    let missing = || Error::new_spanned(&item.ident, "name the class with #[payload(CLASS)]");
    let attribute =
        item.attrs.iter().find(|it| it.path().is_ident("payload")).ok_or_else(missing)?;
    let arguments = attribute.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated)?;
    let class = arguments.first().ok_or_else(missing)?;
    let trace = (!arguments.iter().any(|it| it.is_ident("custom_trace"))).then(|| trace(item));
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

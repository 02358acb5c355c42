//! `#[handler]` and `guarded!`, for the interpreter's own use.

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{Error, Expr, FnArg, GenericArgument, ItemFn, PathArguments, Result, Type, parse_quote};

/// Gives a function the signature that ops jump to, and reads its operands for it.
///
/// The first parameter is `op: Op<Cache>`, and the others are the op's operands in their order.
/// In the body, `?` is a guard: if it fails, the generic handler runs the op. That uses up `op`, so
/// the compiler refuses a guard that comes after `op.commit()`.
///
/// - `otherwise = HANDLER` goes to that handler in place of the generic one.
/// - `outlined` puts the body in a function of its own, which returns the next op. It may then hold
///   values that need dropping, which would keep a handler from ending in a jump.
#[proc_macro_attribute]
pub fn handler(
    options: proc_macro::TokenStream,
    function: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    let mut chosen = Options::default();
    let parser = syn::meta::parser(|option| {
        match option.path.require_ident()?.to_string().as_str() {
            "outlined" => chosen.is_outlined = true,
            "otherwise" => chosen.otherwise = Some(option.value()?.parse()?),
            _ => return Err(option.error("unknown option")),
        }
        Ok(())
    });
    syn::parse_macro_input!(options with parser);
    let expanded = expand(&chosen, syn::parse_macro_input!(function));
    expanded.unwrap_or_else(Error::into_compile_error).into()
}

/// `guarded!(otherwise, { .. })` is the block, in which a `?` that fails returns `otherwise`.
#[proc_macro]
pub fn guarded(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let parser = |input: syn::parse::ParseStream<'_>| {
        Ok((input.parse::<Expr>()?, input.parse::<syn::Token![,]>()?, input.parse::<syn::Block>()?))
    };
    let (otherwise, _, mut block) = syn::parse_macro_input!(input with parser);
    Guards(quote!(#otherwise)).visit_block_mut(&mut block);
    quote!(#block).into()
}

#[derive(Default)]
struct Options {
    is_outlined: bool,
    otherwise: Option<Expr>,
}

/// Rewrites each `?` that is not inside a closure or another function.
struct Guards(TokenStream);

impl VisitMut for Guards {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        if !matches!(expression, Expr::Closure(_)) {
            visit_mut::visit_expr_mut(self, expression);
        }
        if let Expr::Try(guard) = expression {
            let (guard, fail) = (&guard.expr, &self.0);
            *expression = parse_quote!((match crate::handlers::Guard::check(#guard) {
                Ok(passed) => passed,
                Err(_failure) => return #fail,
            }));
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

/// `C` of `Op<C>`.
fn cache_of(op: &Type) -> Type {
    if let Type::Path(path) = op
        && let Some(PathArguments::AngleBracketed(generics)) =
            path.path.segments.last().map(|it| &it.arguments)
        && let Some(GenericArgument::Type(cache)) = generics.args.last()
    {
        return cache.clone();
    }
    parse_quote!(())
}

fn expand(options: &Options, function: ItemFn) -> Result<TokenStream> {
    let ItemFn { attrs, vis, sig, mut block } = function;
    let mut parameters = sig.inputs.iter().filter_map(|parameter| match parameter {
        FnArg::Typed(parameter) => Some(parameter),
        FnArg::Receiver(_) => None,
    });
    let op = parameters.next().ok_or_else(|| Error::new_spanned(&sig, "expected `op: Op`"))?;
    let (name, generics, op_name, cache) = (&sig.ident, &sig.generics, &op.pat, cache_of(&op.ty));
    let leading =
        quote!(ip: crate::handlers::Typed<#cache>, fp: crate::frame::Fp, vm: &taipan_object::Vm);
    let fail = |op: TokenStream| match &options.otherwise {
        Some(otherwise) => quote!({ ::std::hint::cold_path(); #op.continue_with(#otherwise) }),
        None => quote!(#op.fail(_failure)),
    };
    // A `Typed` is only made to call the handler that its op has, or one that stands in for that.
    let reader = |accumulator: TokenStream| quote!(unsafe { crate::handlers::Reader::new(ip, fp, vm, #accumulator) });
    let nothing = reader(quote!(crate::handlers::Accumulator::EMPTY));
    let own = if options.is_outlined { nothing.clone() } else { reader(quote!(_accumulator)) };
    let operands = quote! {
        #[allow(unused_mut)]
        let mut reader = #own;
        #(let #parameters = reader.read();)*
        let #op = reader.into_op();
    };
    let output = &sig.output;
    let body = if options.is_outlined {
        Guards(quote!(#op_name.withdraw(_failure))).visit_block_mut(&mut block);
        let (types, fail) = (generics.split_for_impl().1, fail(quote!(#nothing.into_op())));
        let turbofish = types.as_turbofish();
        quote! {
            #[inline(never)]
            fn outlined #generics(#leading) -> Result<crate::handlers::Next, crate::handlers::Failure> {
                #operands
                Ok(#block)
            }
            match outlined #turbofish(ip, fp, vm) {
                Ok(next) => crate::handlers::go_on(next, vm),
                Err(_failure) => #fail,
            }
        }
    } else {
        Guards(fail(quote!(#op_name))).visit_block_mut(&mut block);
        let statements = &block.stmts;
        quote!(#operands #(#statements)*)
    };
    Ok(quote! {
        #(#attrs)*
        #[inline(never)]
        #[allow(unused_braces, unused_parens, clippy::undocumented_unsafe_blocks)]
        #vis fn #name #generics(#leading, _accumulator: crate::handlers::Accumulator) #output {
            #body
        }
    })
}

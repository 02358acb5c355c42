//! Writes the description of one marked function.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Error, FnArg, PatType, Result, Signature};

use crate::natives::{Mark, constant};
use crate::parameter::{Parameters, convert, is_named};

/// The special methods that CPython implements as slots, without their underscores.
const SLOTS: &str = "abs aiter anext await bool buffer call contains del delattr delete delitem eq \
    float ge get getattribute getitem gt hash index init int invert iter le len lt ne neg next pos \
    release_buffer repr set setattr setitem str";
/// These also have reflected and augmented forms.
const OPERATORS: &str =
    "add and divmod floordiv lshift matmul mod mul or pow rshift sub truediv xor";

/// CPython makes these ordinary methods, which a profiler is told of.
const NOT_SLOTS: &[(&str, &str)] = &[
    ("dict", "__contains__"),
    ("dict", "__getitem__"),
    ("list", "__getitem__"),
    ("set", "__contains__"),
];

fn is_slot(owner: &str, name: &str) -> bool {
    if NOT_SLOTS.contains(&(owner, name)) {
        return false;
    }
    let Some(stem) = name.strip_prefix("__").and_then(|name| name.strip_suffix("__")) else {
        return false;
    };
    let is_operator = |stem: &str| OPERATORS.split(' ').any(|operator| operator == stem);
    SLOTS.split(' ').any(|slot| slot == stem)
        || is_operator(stem)
        || stem.strip_prefix(['r', 'i']).is_some_and(is_operator)
}

/// A slot has the same parameters in every class.
fn slot_parameters(name: &str) -> &'static str {
    match name.trim_matches('_') {
        "abs" | "aiter" | "anext" | "await" | "bool" | "del" | "float" | "hash" | "index"
        | "int" | "invert" | "iter" | "len" | "neg" | "next" | "pos" | "repr" | "str" => "/",
        "buffer" => "flags, /",
        "release_buffer" => "buffer, /",
        "call" => "/, *args, **kwargs",
        "contains" | "delitem" | "getitem" => "key, /",
        "setitem" => "key, value, /",
        "delattr" | "getattribute" => "name, /",
        "setattr" => "name, value, /",
        "delete" => "instance, /",
        "get" => "instance, owner=None, /",
        "set" => "instance, value, /",
        "pow" | "rpow" => "value, mod=None, /",
        _ => "value, /",
    }
}

struct Native<'a> {
    owner: &'a str,
    mark: &'a Mark,
    parameters: Parameters,
    /// The call of the Rust function.
    call: TokenStream,
    returns_option: bool,
}

/// One `Member` for each of the function's names.
pub fn members(owner: &str, mark: &Mark, signature: &mut Signature) -> Result<Vec<TokenStream>> {
    let function = signature.ident.clone();
    let returns_option = signature.output.to_token_stream().to_string().contains("Option");
    let mut inputs: Vec<&mut PatType> = Vec::new();
    for input in &mut signature.inputs {
        match input {
            FnArg::Typed(typed) => inputs.push(typed),
            FnArg::Receiver(_) => {
                return Err(Error::new_spanned(input, "name the instance and give its type"));
            }
        }
    }
    let mut inputs = inputs.into_iter().peekable();
    let mut leading: Vec<_> =
        inputs.next_if(|input| is_named(&input.ty, "Vm")).map(|_| quote!(vm)).into_iter().collect();
    if !matches!(mark.kind.as_str(), "function" | "staticmethod" | "constant") {
        inputs
            .next()
            .ok_or_else(|| Error::new_spanned(&function, "this function needs a receiver"))?;
        leading.push(convert(&quote!(receiver), &quote!(None)));
    }
    let mut parameters = Parameters::default();
    inputs.try_for_each(|input| parameters.add(input))?;
    let arguments = leading.iter().chain(&parameters.fillers);
    let call = quote!(self::#function(#(#arguments),*));
    let deletes = signature
        .inputs
        .last()
        .is_some_and(|it| matches!(it, FnArg::Typed(it) if is_named(&it.ty, "Option")));
    let native = Native { owner, mark, parameters, call, returns_option };
    Ok(mark
        .names
        .iter()
        .map(|name| match mark.kind.as_str() {
            "constant" => constant(name, &native.call),
            "getter" => native.getter(name),
            "setter" => native.setter(name, deletes),
            _ => native.function(name),
        })
        .collect())
}

impl Native<'_> {
    /// A function pointer whose body has `vm`, `receiver` and `SIGNATURE` in scope.
    fn wrapper(
        &self,
        name: &str,
        extra: &TokenStream,
        result: &TokenStream,
        body: &TokenStream,
    ) -> TokenStream {
        // Constructors report errors under the name of their class.
        let is_constructor = matches!(name, "__new__" | "__init__") && !self.owner.is_empty();
        let signature = match is_constructor {
            true => self.parameters.signature(self.owner, "", false),
            false => self.parameters.signature(name, self.owner, is_slot(self.owner, name)),
        };
        quote!({
            #[allow(unused_variables, dead_code, clippy::all)]
            fn wrapper(vm: &::taipan_object::Vm, receiver: &::taipan_object::Value, #extra) -> ::taipan_object::PyResult<#result> {
                #signature
                vm.metered(#[inline(always)] || { #body })
            }
            wrapper
        })
    }

    fn getter(&self, name: &str) -> TokenStream {
        let (call, doc) = (&self.call, &self.mark.doc);
        let get = self.wrapper(
            name,
            &quote!(),
            &quote!(::taipan_object::Value),
            &quote!(vm.value(#call)),
        );
        quote!(::taipan_object::native::Member::Getter { name: #name, doc: #doc, get: #get })
    }

    fn setter(&self, name: &str, deletes: bool) -> TokenStream {
        let call = &self.call;
        let refusal = format!("cannot delete attribute '{name}'");
        let check = (!deletes).then(|| quote!(value.ok_or_else(|| vm.type_error(#refusal))?;));
        let body = quote!(#check let bound = [value]; vm.value(#call).map(drop));
        let set =
            self.wrapper(name, &quote!(value: Option<&::taipan_object::Value>), &quote!(()), &body);
        quote!(::taipan_object::native::Member::Setter { name: #name, set: #set })
    }

    fn function(&self, name: &str) -> TokenStream {
        let (binding, receiver) = match self.mark.kind.as_str() {
            "method" if is_slot(self.owner, name) => ("Slot", Some("$self")),
            "method" => ("Method", Some("$self")),
            "classmethod" => ("ClassMethod", Some("$type")),
            "new" => ("New", Some("$type")),
            "staticmethod" => ("StaticMethod", None),
            _ => ("Function", Some("$module")),
        };
        let (call, bind) = (&self.call, self.parameters.binding());
        let value = quote!(::taipan_object::Value);
        // With one caller, the body of `__next__` is inlined into its wrapper.
        let (result, next, step) = if name == "__next__" && self.returns_option {
            let step = quote!(::taipan_object::native::IntoNext::into_next(#call, vm));
            let step = self.wrapper(name, &quote!(), &quote!(Option<#value>), &step);
            (
                quote!(STEP(vm, receiver)?.ok_or_else(|| vm.stop_iteration(#value::NONE))),
                quote!(Some(STEP)),
                quote!(const STEP: ::taipan_object::native::NextFn = #step;),
            )
        } else {
            (quote!(vm.value(#call)), quote!(None), quote!())
        };
        let call = self.wrapper(
            name,
            &quote!(values: &[#value], names: Option<&::taipan_object::types::Tuple>),
            &value,
            &quote!(let args = ::taipan_object::native::Args::from_parts(values, names); #bind #result),
        );
        let shortcut = self.mark.shortcut.as_ref().map_or(quote!(None), |function| {
            quote!(Some(|vm, a, b, c| {
                let arguments = [a.as_deref(), b.as_deref(), c.as_deref()];
                let take = || ::taipan_object::native::AsShortcut::take(#function, vm, arguments);
                // The whole function runs next, and raises.
                ::taipan_object::meter::catch(take).ok().flatten()
            }))
        });
        let [of_float, flat, pair, ended] =
            [&self.mark.of_float, &self.mark.flat, &self.mark.pair, &self.mark.ended]
                .map(|it| it.as_ref().map_or(quote!(None), |function| quote!(Some(#function))));
        let is_query = self.mark.is_query;
        let (binding, role, doc) = (format_ident!("{binding}"), &self.mark.role, &self.mark.doc);
        // The parameters of `__init__` are shown on its class.
        let of_slot = (binding == "Slot" && name != "__init__").then(|| slot_parameters(name));
        let given = of_slot.or(self.mark.parameters.as_deref()).map(|text| {
            format!("({}{text})", receiver.map(|it| format!("{it}, ")).unwrap_or_default())
        });
        let text_signature = given.unwrap_or_else(|| self.parameters.text(receiver));
        quote! {{
            #step
            ::taipan_object::native::Member::Function(::taipan_object::native::FunctionDef {
                name: #name,
                doc: #doc,
                text_signature: #text_signature,
                binding: ::taipan_object::native::Binding::#binding,
                role: ::taipan_object::native::Role::#role,
                entry: #call,
                shortcut: #shortcut,
                is_query: #is_query,
                of_float: #of_float,
                flat: #flat,
                next: #next,
                next_pair: #pair,
                has_ended: #ended,
            })
        }}
    }
}

//! Class definitions.

use taipan_bytecode::UnaryIntrinsic;

use super::{Generator, NOWHERE, start_of_line};
use crate::ast::*;
use crate::symbols::{CLASS_CELL, CLASS_DICT, CONDITIONAL_ANNOTATIONS, Role, ScopeKey};

impl<'a> Generator<'a, '_> {
    pub(super) fn class_definition(&mut self, node: &'a Stmt<'a>) {
        let StmtKind::ClassDef { name, bases, keywords, body, decorator_list, type_params } =
            node.kind
        else {
            unreachable!("the caller matched a class")
        };
        let (at, is_generic) = (node.span, !type_params.is_empty());
        self.decorated(at, name, decorator_list, |this, first_line| {
            let begin_call = |this: &mut Self| {
                let scope = this.table.find(ScopeKey::new(node, Role::Body));
                let compiled =
                    this.nested(scope, name, first_line, |this| this.class_body(body, is_generic));
                emit!(this, at; LoadBuildClass, PushNull);
                this.make_function(at, compiled, &[]);
                this.load_text(at, name);
            };
            if !is_generic {
                begin_call(this);
                return this.finish_call(at, 2, bases.iter(), keywords);
            }
            this.generic(node, name, first_line, 0, |this| {
                this.type_parameters(type_params);
                this.store(at, ".type_params");
                begin_call(this);
                this.load(at, ".type_params");
                emit!(this, at; CallIntrinsic1(UnaryIntrinsic::SubscriptGeneric));
                this.store(at, ".generic_base");
                let kind = ExprKind::Name { id: ".generic_base", ctx: Context::Load };
                let generic_base = &*this.arena.alloc(Expr { kind, span: at });
                this.finish_call(at, 2, bases.iter().chain([generic_base]), keywords);
            });
        });
    }

    fn class_body(&mut self, body: Body<'a>, is_generic: bool) {
        let at = start_of_line(self.unit.first_line);
        let [has_cell, has_dict, has_conditional_annotations] = self.scope().provides;
        self.load(at, "__name__");
        self.store(at, "__module__");
        self.load_text(at, &self.unit.qualified_name.clone());
        self.store(at, "__qualname__");
        self.load_int(at, at.line as usize);
        self.store(at, "__firstlineno__");
        if is_generic {
            self.load(at, ".type_params");
            self.store(at, "__type_params__");
        }
        if has_dict {
            emit!(self, at; LoadLocals, StoreDeref(self.cell_index(CLASS_DICT, true)));
        }
        if has_conditional_annotations {
            emit!(self, at; BuildSet(0), StoreDeref(self.cell_index(CONDITIONAL_ANNOTATIONS, true)));
        }
        self.namespace_body(body, at);
        self.define_annotate(at);

        let mut attributes = std::mem::take(&mut self.unit.static_attributes);
        attributes.sort_unstable();
        attributes.dedup();
        self.load_names(NOWHERE, attributes);
        self.store(NOWHERE, "__static_attributes__");
        if has_dict {
            emit!(self, NOWHERE; [LoadClosure](self.cell_index(CLASS_DICT, true)));
            self.store(NOWHERE, "__classdictcell__");
        }
        if !has_cell {
            return self.return_none();
        }
        emit!(self, NOWHERE; [LoadClosure](self.cell_index(CLASS_CELL, true)), Copy(1));
        self.store(NOWHERE, "__classcell__");
        emit!(self, NOWHERE; ReturnValue);
    }
}

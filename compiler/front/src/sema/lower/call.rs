//! Calls, returns and launches.

use rsc_ir::{ExitKind, Op, Service, Type, Value, Values};

use super::{Lowering, ir_type, result_types};
use crate::sema::tree::{Callee, Expr, ExprKind, FunctionId, Launch};
use crate::sema::types::{Kind, Ty};

impl Lowering<'_, '_> {
    pub(super) fn call(&mut self, callee: &Callee, arguments: &[Expr], result: Ty) -> Value {
        let types = &self.program.types;
        match callee {
            Callee::Primitive(primitive) => {
                let values: Values = arguments.iter().map(|argument| self.value(argument)).collect();
                primitive.lower(&mut self.b, &values).unwrap_or_else(|| self.nothing())
            }
            Callee::Function(id) => {
                let signature = types.signature(self.program.functions[*id].signature);
                let values = self.arguments(arguments, &signature.parameters);
                self.call_function(*id, &values)
            }
            Callee::Pointer(pointer) => {
                let signature = types.pointee(pointer.ty).and_then(|pointee| match pointee.kind {
                    Kind::Function(id) => Some(types.signature(id)).filter(|signature| signature.has_prototype),
                    _ => None,
                });
                let own_types = || arguments.iter().map(|argument| argument.ty).collect();
                let parameters = signature.map_or_else(own_types, |signature| signature.parameters.clone());
                let pointer = self.value(pointer);
                let (target, values) = (self.b.pointer_parts(pointer), self.arguments(arguments, &parameters));
                self.emit_call(Op::CallIndirect, &target, &values, result)
            }
        }
    }

    /// Evaluates all the arguments, and keeps those that have a parameter: there is no `va_arg` to read others.
    fn arguments(&mut self, arguments: &[Expr], parameters: &[Ty]) -> Values {
        let pass = |(at, argument): (usize, &Expr)| {
            let value = self.value(argument);
            let value = self.convert(value, argument.ty, *parameters.get(at)?);
            let is_fresh = matches!(argument.kind, ExprKind::Call(..) | ExprKind::Conditional(_));
            Some(if is_fresh { value } else { self.snapshot(value, argument.ty) })
        };
        arguments.iter().enumerate().filter_map(pass).collect()
    }

    pub(super) fn call_function(&mut self, id: FunctionId, arguments: &[Value]) -> Value {
        let result = self.program.types.signature(self.program.functions[id].signature).result;
        let function = self.script.function(id);
        self.emit_call(Op::Call(function), &[], arguments, result)
    }

    fn emit_call(&mut self, op: Op, target: &[Value], arguments: &[Value], result: Ty) -> Value {
        let hidden = result.is_aggregate().then(|| self.temporary(result));
        let results = self.b.emit_many(op, &[target, hidden.as_slice(), arguments].concat(), &result_types(result));
        hidden.or(results.first().copied()).unwrap_or_else(|| self.nothing())
    }

    /// Returns from the function; without a value, with zeros.
    pub(super) fn leave(&mut self, value: Option<Value>) {
        let ty = self.result;
        match value {
            _ if ty.is_void() => {}
            Some(value) if ty.is_aggregate() => self.write(self.b.params()[0], ty, value),
            None if ty.is_aggregate() => self.clear(self.b.params()[0], ty),
            _ => {
                let value = value.unwrap_or_else(|| self.b.zero(ir_type(ty)));
                return self.b.exit(ExitKind::Return, &[value]);
            }
        }
        self.b.exit(ExitKind::Return, &[]);
    }

    pub(super) fn launch(&mut self, launch: &Launch) -> Value {
        let options = match &launch.options {
            Some(options) => self.value(options),
            None => self.b.zero(Type::POINTER),
        };
        let mut operands = Values::from_slice(&self.b.pointer_parts(options));
        for allocation in &launch.allocations {
            let handle = self.value(allocation);
            let cells = self.b.load(handle, Type::POINTER);
            operands.push(self.b.pointer_parts(cells)[0]);
        }
        let kernel = self.script.kernel_indices[&launch.kernel];
        self.b.emit_many(Op::Service(Service::Launch(kernel)), &operands, &[]);
        self.nothing()
    }
}

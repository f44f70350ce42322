//! The script's exports, each behind a function with the fixed signature that the engines call.

use rsc_ir::interface::{self, Field, Input, Struct};
use rsc_ir::{self as ir, Type, Value, Values};
use rustc_hash::FxHashSet;

use super::{Lowering, ScriptLowering};
use crate::library::padded;
use crate::sema::record::{Packing, Placer};
use crate::sema::tree::{FunctionId, Kernel, Local, Reduction, Role};
use crate::sema::types::Ty;
use crate::source::Span;

/// `x`, `y` and `z`.
const COORDINATES: usize = 3;

impl<'p> ScriptLowering<'p> {
    pub(super) fn exports(&mut self) {
        let exports = &self.program.exports;
        self.module.kernels = exports.kernels.iter().map(|kernel| self.kernel(kernel)).collect();
        self.module.reductions = exports.reductions.iter().map(|reduction| self.reduction(reduction)).collect();
        self.module.invokables = exports.invokables.iter().map(|&function| self.invokable(function)).collect();
        self.module.init = exports.init.map(|function| self.function(function));
        self.number_overloaded_invokables();
    }

    /// Adds a function of `coordinates` integers and then `pointers` pointers.
    fn adapter(
        &mut self,
        name: &str,
        span: Span,
        (coordinates, pointers): (usize, usize),
        write: impl FnOnce(&mut Lowering, &[Value]),
    ) -> ir::FunctionId {
        let types = [vec![Type::I32; coordinates], vec![Type::POINTER; pointers]].concat();
        let mut lowering = Lowering::new(self, name, span, &types, Ty::VOID);
        let parameters = lowering.b.params();
        write(&mut lowering, &parameters);
        let function = lowering.b.finish();
        self.functions.push(Some(function));
        ir::FunctionId(self.functions.len() as u32 - 1)
    }

    fn parameters(&self, function: FunctionId) -> impl Iterator<Item = &'p Local> + use<'p> {
        let program = self.program;
        program.functions[function].body.iter().flat_map(|body| &body.parameters).map(|&id| &program.locals[id])
    }

    /// The name of each parameter that has one of these roles, and the type of the cell that it takes or points at.
    fn cells(&mut self, kernel: &Kernel, roles: &[Role]) -> Vec<Input> {
        let chosen = self.parameters(kernel.function).zip(&kernel.roles).filter(|(_, role)| roles.contains(role));
        let describe = |(parameter, _): (&Local, _)| Input {
            name: parameter.name.as_deref().unwrap_or_default().to_owned(),
            ty: self.data_type(self.program.types.pointee(parameter.ty).unwrap_or(parameter.ty)),
        };
        chosen.map(describe).collect()
    }

    fn kernel(&mut self, kernel: &Kernel) -> interface::Kernel {
        let function = &self.program.functions[kernel.function];
        let result = self.program.types.signature(function.signature).result;
        let inputs = self.cells(kernel, &[Role::Input, Role::InputPointer]);
        let returned = (!result.is_void()).then(|| self.data_type(result));
        let output = returned.or_else(|| Some(self.cells(kernel, &[Role::OutputPointer]).pop()?.ty));
        let user_data = self.cells(kernel, &[Role::UserData]).pop().map(|data| data.ty);
        let pointers = inputs.len() + output.iter().len() + user_data.iter().len();
        let adapter = self.adapter(&function.name, function.span, (COORDINATES, pointers), |lowering, parameters| {
            let value = lowering.call_for_cell(kernel, parameters);
            if !result.is_void() {
                let whole = padded(&mut lowering.b, value);
                lowering.write(parameters[parameters.len() - 1], result, whole);
            }
        });
        interface::Kernel {
            name: function.name.to_string(),
            function: adapter,
            inputs,
            output,
            user_data,
            doc: self.doc(function.declaration),
            span: self.span(function.span),
        }
    }

    fn reduction(&mut self, reduction: &Reduction) -> interface::Reduction {
        let &Reduction { ref name, ref accumulator, span, state, .. } = reduction;
        let inputs = self.cells(accumulator, &[Role::Input]);
        let initializer = match reduction.initializer {
            Some(function) => self.function(function),
            None => self.adapter(name, span, (0, 1), |_, _| {}),
        };
        let accumulate = self.adapter(name, span, (COORDINATES, 1 + inputs.len()), |lowering, parameters| {
            lowering.call_for_cell(accumulator, parameters);
        });
        let combine = match reduction.combiner {
            Some(function) => self.function(function),
            None => self.adapter(name, span, (0, 2), |lowering, parameters| {
                let other = lowering.read_argument(parameters[1], state);
                lowering.call_function(accumulator.function, &[parameters[0], other]);
            }),
        };
        let outconverter = match reduction.outconverter {
            Some(function) => self.function(function),
            None => self.adapter(name, span, (0, 2), |lowering, parameters| {
                let value = lowering.read(parameters[1], state);
                lowering.write(parameters[0], state, value);
            }),
        };
        interface::Reduction {
            name: name.to_string(),
            initializer,
            accumulate,
            combine,
            outconverter,
            inputs,
            accumulator: self.data_type(state),
            result: self.data_type(reduction.result),
            doc: reduction.doc.clone().unwrap_or_default(),
            span: self.span(span),
        }
    }

    fn invokable(&mut self, id: FunctionId) -> interface::Invokable {
        let function = &self.program.functions[id];
        let mut placer = Placer::new(false, Packing::default());
        let place = |parameter: &'p Local| {
            let layout = self.program.types.layout(parameter.ty.unqualified()).unwrap_or_default();
            (parameter, placer.place(layout, Packing::default(), None).0)
        };
        let placed: Vec<_> = self.parameters(id).map(place).collect();
        let layout = placer.finish();
        let adapter = self.adapter(&function.name, function.span, (0, 1), |lowering, parameters| {
            let read = |&(parameter, offset): &(&Local, u32)| {
                let pointer = lowering.displace(parameters[0], offset);
                lowering.read_argument(pointer, parameter.ty)
            };
            let arguments: Values = placed.iter().map(read).collect();
            lowering.call_function(id, &arguments);
        });
        let describe = |(parameter, offset): (&Local, u32)| Field {
            name: parameter.name.as_deref().unwrap_or_default().to_owned(),
            ty: self.data_type(parameter.ty),
            offset,
            ..Field::default()
        };
        let fields = placed.into_iter().map(describe).collect();
        interface::Invokable {
            name: function.name.to_string(),
            function: adapter,
            parameters: Struct { size: layout.size as u32, align: layout.align, fields, ..Struct::default() },
            doc: self.doc(function.declaration),
            span: self.span(function.span),
        }
    }

    /// The host calls by name, so the overloads after the first `f` become `f_2`, `f_3` and so on.
    fn number_overloaded_invokables(&mut self) {
        let mut taken: FxHashSet<_> = self.module.invokables.iter().map(|invokable| invokable.name.clone()).collect();
        let mut seen = FxHashSet::default();
        for invokable in &mut self.module.invokables {
            if !seen.insert(invokable.name.clone()) {
                let mut numbered = (2..).map(|number| format!("{}_{number}", invokable.name));
                invokable.name = numbered.find(|name| taken.insert(name.clone())).unwrap_or_default();
            }
        }
    }
}

impl Lowering<'_, '_> {
    fn read_argument(&mut self, pointer: Value, ty: Ty) -> Value {
        let value = self.read(pointer, ty);
        self.snapshot(value, ty)
    }

    /// Calls a kernel or an accumulator, given the coordinates and then a pointer for each parameter that needs one.
    fn call_for_cell(&mut self, kernel: &Kernel, parameters: &[Value]) -> Value {
        let mut next_pointer = COORDINATES;
        let mut arguments = Values::new();
        for (parameter, role) in self.script.parameters(kernel.function).zip(&kernel.roles) {
            arguments.push(match *role {
                Role::Coordinate(axis) => parameters[usize::from(axis)],
                // What a context tells is asked of the launch, so it need point at nothing.
                Role::Context => self.b.zero(Type::POINTER),
                Role::Input => self.read_argument(parameters[next_pointer], parameter.ty),
                Role::InputPointer | Role::OutputPointer | Role::UserData | Role::Accumulator => {
                    parameters[next_pointer]
                }
            });
            next_pointer += usize::from(!matches!(role, Role::Coordinate(_) | Role::Context));
        }
        self.call_function(kernel.function, &arguments)
    }
}

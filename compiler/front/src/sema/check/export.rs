//! Sorts the functions that are not static into kernels, invokables and `init`, and checks their signatures.

use rustc_hash::FxHashMap;

use super::{Checker, counted};
use crate::diagnostic::Diagnostic;
use crate::sema::limits;
use crate::sema::tree::{FunctionId, Kernel, LocalId, Role};
use crate::sema::types::Ty;
use crate::source::Span;
use crate::warning::Warning;

/// The parameters that are known by their names, in the order that they must have.
const SPECIAL: [(&str, Role); 4] =
    [("context", Role::Context), ("x", Role::Coordinate(0)), ("y", Role::Coordinate(1)), ("z", Role::Coordinate(2))];

const FIRST_API_WITH_SEVERAL_INPUTS: u32 = 23;

/// A parameter of a function that is defined.
pub struct Parameter {
    pub name: String,
    pub ty: Ty,
    pub span: Span,
}

impl Parameter {
    pub fn is_special(&self) -> bool {
        self.special().is_some()
    }

    fn special(&self) -> Option<usize> {
        SPECIAL.iter().position(|&(name, _)| name == self.name)
    }
}

impl Checker<'_> {
    pub(super) fn parameters_of(&self, function: FunctionId) -> Vec<Parameter> {
        let describe = |&id: &LocalId| {
            let local = &self.program.locals[id];
            Parameter {
                name: local.name.as_deref().unwrap_or_default().to_owned(),
                ty: local.ty.unqualified(),
                span: local.span,
            }
        };
        self.program.functions[function].body.iter().flat_map(|body| &body.parameters).map(describe).collect()
    }

    pub(super) fn result_of(&self, function: FunctionId) -> Ty {
        self.program.types.signature(self.program.functions[function].signature).result
    }

    pub(super) fn find_exports(&mut self) {
        for id in self.script.definitions.clone() {
            let (parameters, result) = (self.parameters_of(id), self.result_of(id));
            let function = &self.program.functions[id];
            let (name, span) = (function.name.clone(), function.span);
            if result.is_error() || parameters.iter().any(|parameter| parameter.ty.is_error()) {
                continue;
            }
            match &*name {
                _ if function.is_kernel && function.is_static => {
                    self.error(span, format!("kernel '{name}' cannot be static"))
                }
                _ if function.is_kernel => self.kernel(id, &parameters),
                _ if function.is_static || function.is_inline => {}
                "init" if !result.is_void() => self.error(span, "'init' must return 'void'"),
                "init" if !parameters.is_empty() => self.error(span, "'init' must have no parameters"),
                "init" => self.program.exports.init = Some(id),
                "root"
                    if result == Ty::INT
                        && parameters.len() < 2
                        && parameters.iter().all(|launch| launch.ty == Ty::INT) =>
                {
                    let warning = Diagnostic::warning(
                        Warning::GraphicsRoot,
                        span,
                        "'int root()' draws a frame of a graphics script, and is never run",
                    );
                    self.report(warning.help("to make it a kernel, mark it 'RS_KERNEL'"));
                }
                _ if parameters.first().is_some_and(|first| first.ty.is_pointer() || &*name == "root") => {
                    self.pointer_kernel(id, &parameters);
                }
                _ if !result.is_void() => {
                    let message =
                        format!("'{name}' is not static, so it is an invokable function and must return 'void'");
                    self.report(
                        Diagnostic::error(span, message)
                            .help("make it 'static', or mark it 'RS_KERNEL' if it is a kernel"),
                    );
                }
                _ => self.program.exports.invokables.push(id),
            }
        }
        self.check_kernel_names();
        self.check_launches();
    }

    /// A kernel that takes its cells by value.
    fn kernel(&mut self, function: FunctionId, parameters: &[Parameter]) {
        let (name, span) = (self.program.functions[function].name.clone(), self.program.functions[function].span);
        let result = self.result_of(function);
        if result.is_pointer() {
            self.error(span, format!("kernel '{name}' cannot return a pointer ('{}')", self.show(result)));
        }
        self.check_cell(result, span);
        let what = format!("kernel '{name}'");
        let mut roles = self.cell_roles(&what, parameters);
        if self.session.api_level() < FIRST_API_WITH_SEVERAL_INPUTS {
            for at in 1..roles.len() {
                if roles[at] == Role::Input {
                    let coordinate = self.unnamed_coordinate(&what, &parameters[at], roles[at - 1], &roles[at..]);
                    roles[at] = coordinate.unwrap_or(Role::Input);
                }
            }
        }
        self.program.exports.kernels.push(Kernel { function, roles });
    }

    fn check_cell(&mut self, ty: Ty, span: Span) {
        if self.program.types.size(ty) == 0 {
            self.error(span, format!("'{}' is empty, so it cannot be the cell of an allocation", self.show(ty)));
        }
    }

    /// While kernels had one input, the unsigned parameters after it were `x` and `y`, whatever their names.
    fn unnamed_coordinate(
        &mut self,
        what: &str,
        parameter: &Parameter,
        previous: Role,
        later: &[Role],
    ) -> Option<Role> {
        let (axis, role) = match previous {
            Role::Coordinate(0) => SPECIAL[2],
            Role::Coordinate(_) => return None,
            _ => SPECIAL[1],
        };
        (parameter.ty == Ty::UINT && !later.contains(&role)).then(|| {
            let message =
                format!("parameter '{}' of {what} receives the {axis} coordinate; name it '{axis}'", parameter.name);
            self.warn(Warning::CoordinateName, parameter.span, message);
            role
        })
    }

    /// The roles of parameters that are inputs by value and then special parameters.
    pub(super) fn cell_roles(&mut self, what: &str, parameters: &[Parameter]) -> Vec<Role> {
        let (inputs, special) = self.special_roles(what, parameters);
        for input in inputs.iter().filter(|input| input.ty.is_pointer()) {
            let message = format!(
                "{what} takes its inputs by value, but '{}' is a pointer ('{}')",
                input.name,
                self.show(input.ty)
            );
            self.report(Diagnostic::error(input.span, message));
        }
        inputs.iter().for_each(|input| self.check_cell(input.ty, input.span));
        if let Some(extra) = inputs.get(limits::KERNEL_INPUTS) {
            self.error(
                extra.span,
                format!("{what} has {} inputs; the limit is {}", inputs.len(), limits::KERNEL_INPUTS),
            );
        }
        inputs.iter().map(|_| Role::Input).chain(special).collect()
    }

    /// Splits off the special parameters at the end, and gives their roles.
    fn special_roles<'p>(&mut self, what: &str, parameters: &'p [Parameter]) -> (&'p [Parameter], Vec<Role>) {
        let context = self.builtin_type("rs_kernel_context");
        let first = parameters.iter().position(|parameter| parameter.is_special() || parameter.ty.kind == context.kind);
        let (ordinary, special) = parameters.split_at(first.unwrap_or(parameters.len()));
        let (mut roles, mut previous, mut coordinate) = (Vec::new(), None::<usize>, None::<&Parameter>);
        for parameter in special {
            let (name, ty) = (&parameter.name, self.show(parameter.ty));
            let problem = match parameter.special() {
                None if parameter.ty.kind == context.kind => {
                    Some(format!("a parameter of type 'rs_kernel_context' must be named 'context', not '{name}'"))
                }
                None => Some(format!(
                    "in {what}, '{name}' must come before the special parameters 'context', 'x', 'y' and 'z'"
                )),
                Some(0) if parameter.ty.kind != context.kind => {
                    Some(format!("special parameter 'context' must have type 'rs_kernel_context', not '{ty}'"))
                }
                Some(1..) if ![Ty::INT, Ty::UINT].contains(&parameter.ty) => {
                    Some(format!("special parameter '{name}' must have type 'int' or 'uint32_t', not '{ty}'"))
                }
                Some(at) if let Some(later) = previous.filter(|&previous| previous > at) => {
                    Some(format!("in {what}, special parameter '{name}' must come before '{}'", SPECIAL[later].0))
                }
                Some(1..)
                    if let Some(other) = coordinate.replace(parameter).filter(|other| other.ty != parameter.ty) =>
                {
                    Some(format!(
                        "special parameters '{}' and '{name}' must have one type, not '{}' and '{ty}'",
                        other.name,
                        self.show(other.ty)
                    ))
                }
                Some(_) => None,
            };
            if let Some(problem) = problem {
                self.error(parameter.span, problem);
            }
            previous = parameter.special().or(previous);
            roles.push(parameter.special().map_or(Role::Context, |at| SPECIAL[at].1));
        }
        (ordinary, roles)
    }

    /// An old-style kernel: `(const In *in, Out *out, const Data *data, x, y)`, of which any may be left out.
    fn pointer_kernel(&mut self, function: FunctionId, parameters: &[Parameter]) {
        let (name, span) = (self.program.functions[function].name.clone(), self.program.functions[function].span);
        let what = format!("kernel '{name}'");
        let errors = self.errors;
        let reason = match &*name {
            "root" => "'root' without 'RS_KERNEL' is an old-style kernel, which takes pointers to its cells",
            _ => {
                "a function that is not static and starts with a pointer is an old-style kernel; make a helper 'static'"
            }
        };
        let fail = |this: &mut Self, span, message: String| this.report(Diagnostic::error(span, message).note(reason));
        if !self.result_of(function).is_void() {
            return fail(self, span, format!("{what} must return 'void'"));
        }
        let (ordinary, special) = self.special_roles(&what, parameters);
        let mut roles = Vec::new();
        for parameter in ordinary {
            let role = match (self.program.types.pointee(parameter.ty), roles.last()) {
                (Some(cell), None) if cell.is_const => Role::InputPointer,
                (Some(cell), None | Some(Role::InputPointer)) if !cell.is_const => Role::OutputPointer,
                (Some(cell), Some(Role::InputPointer | Role::OutputPointer)) if cell.is_const => Role::UserData,
                (None, Some(&previous))
                    if let Some(role) = self.unnamed_coordinate(&what, parameter, previous, &special) =>
                {
                    role
                }
                (pointee, _) => {
                    let problem = match pointee {
                        None => "is neither a pointer nor one of 'context', 'x', 'y' and 'z'",
                        Some(cell) if !cell.is_const && roles.contains(&Role::OutputPointer) => {
                            "is a second pointer that is not const, and there is only one output"
                        }
                        Some(_) => "comes after the input, the output and the user data",
                    };
                    return fail(self, parameter.span, format!("parameter '{}' of {what} {problem}", parameter.name));
                }
            };
            if let Some(cell) = self.program.types.pointee(parameter.ty).filter(|_| role != Role::UserData) {
                self.check_cell(cell, parameter.span);
            }
            roles.push(role);
        }
        if roles.is_empty() && self.errors == errors {
            return fail(self, span, format!("{what} must have a pointer for its input or its output"));
        }
        roles.extend(special);
        self.program.exports.kernels.push(Kernel { function, roles });
    }

    fn check_kernel_names(&mut self) {
        let mut seen = FxHashMap::default();
        for at in 0..self.program.exports.kernels.len() {
            let function = &self.program.functions[self.program.exports.kernels[at].function];
            if let Some(previous) = seen.insert(function.name.clone(), function.span) {
                let error = Diagnostic::error(function.span, format!("two kernels are named '{}'", function.name));
                self.report(error.note_at(previous, "the other is here"));
            }
        }
    }

    fn check_launches(&mut self) {
        let count_inputs =
            |kernel: &Kernel| (kernel.function, kernel.roles.iter().filter(|&&role| role == Role::Input).count());
        let inputs: FxHashMap<_, _> = self.program.exports.kernels.iter().map(count_inputs).collect();
        for (id, given, span) in std::mem::take(&mut self.script.launches) {
            let kernel = &self.program.functions[id];
            let outputs = usize::from(!self.result_of(id).is_void());
            let message = match inputs.get(&id) {
                _ if !kernel.is_kernel => {
                    format!("'{}' cannot be launched by name, since it is not marked 'RS_KERNEL'", kernel.name)
                }
                _ if !kernel.is_defined => format!("kernel '{}' is launched but never defined", kernel.name),
                Some(&inputs) if inputs + outputs != given => {
                    let (inputs, outputs, given) =
                        (counted(inputs, "input"), counted(outputs, "output"), counted(given, "allocation"));
                    format!("kernel '{}' has {inputs} and {outputs}, but the launch passes {given}", kernel.name)
                }
                _ => continue,
            };
            self.report(
                Diagnostic::error(span, message).note_at(kernel.span, format!("'{}' is declared here", kernel.name)),
            );
        }
    }
}

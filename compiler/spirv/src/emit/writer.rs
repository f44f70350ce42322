//! One shader's function: the state that its parts share, and the choice of part for each instruction.

use super::Limit;
use super::control::Flow;
use super::extremes::bare_negations;
use super::instructions::Instructions;
use super::memory::Views;
use super::module::{EntryPoint, Id, ModuleWriter, TypeKey};
use crate::abi::{Device, Features};
use crate::shader::Shader;
use rsc_ir::{Axis, BinaryOp, Comparison, Conversion, Function, Inst, Op, Precision, Scalar, Type, UnaryOp, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirv::{Decoration, FunctionControl, GlslStd450Op, Op as Spv};

/// A short list of ids.
pub(super) type Ids = SmallVec<[Id; 4]>;

/// Writes one shader into a module.
pub(super) struct ShaderWriter<'a> {
    pub module: &'a mut ModuleWriter,
    pub shader: &'a Shader,
    pub function: &'a Function,
    pub device: &'a Device,
    /// The start of the first block: variables, then values that any block may use.
    pub prologue: Instructions,
    /// The rest of the function.
    pub code: Instructions,
    pub flow: Flow,
    /// By [`rsc_ir::MemoryId`].
    pub memories: Vec<Views>,
    /// The built-in variables read so far.
    pub inputs: Vec<Id>,
    /// The optional features used so far.
    pub features: Features,
    /// See [`hidden_constant`](Self::hidden_constant).
    pub hidden_constants: FxHashMap<(Scalar, u32), Id>,
    /// What relaxed arithmetic takes, which a driver may regroup with it.
    pub relaxed_operands: FxHashSet<Value>,
    /// See [`bare_negations`].
    pub bare_negations: FxHashSet<Value>,
    /// The block and the span of the last instruction. A line holds until its block ends.
    last_place: (Id, rsc_ir::Span),
    /// By [`Value`]; 0 for those not yet written.
    values: Vec<Id>,
}

impl<'a> ShaderWriter<'a> {
    pub fn new(module: &'a mut ModuleWriter, shader: &'a Shader, device: &'a Device) -> Self {
        let (function, mut relaxed_operands) = (&shader.function, FxHashSet::default());
        function.walk(Function::BODY, &mut |inst| {
            if matches!(inst.op, Op::Float(_, Precision::Relaxed)) {
                relaxed_operands.extend(&inst.args);
            }
        });
        Self {
            flow: Flow::new(function, module.id(), device),
            module,
            shader,
            function,
            device,
            prologue: Instructions::default(),
            code: Instructions::default(),
            memories: Vec::new(),
            inputs: Vec::new(),
            features: Features::default(),
            hidden_constants: FxHashMap::default(),
            relaxed_operands,
            bare_negations: bare_negations(function),
            last_place: Default::default(),
            values: vec![0; function.value_count()],
        }
    }

    /// Adds the entry point to the module, and gives the features that it uses.
    pub fn write(mut self) -> Result<Features, Limit> {
        let function = self.module.id();
        let (void, procedure) = (self.module.ty(TypeKey::Void), self.module.ty(TypeKey::Procedure));
        self.prologue.push(Spv::Function, &[void, function, FunctionControl::NONE.bits(), procedure]);
        self.prologue.push(Spv::Label, &[self.flow.label()]);
        self.declare_memories()?;
        self.body()?;
        self.code.push(Spv::FunctionEnd, &[]);

        let Shader { name, symbol, workgroup_size, .. } = self.shader;
        let (inputs, features) = (&self.inputs[..], self.features);
        let entry = EntryPoint { function, name, symbol, workgroup_size: *workgroup_size, inputs, features };
        self.module.entry(entry, [self.prologue, self.code])?;
        Ok(features)
    }

    /// Writes an instruction that is not a construct.
    pub fn instruction(&mut self, inst: &Inst) {
        let place = (self.flow.label(), inst.span);
        if std::mem::replace(&mut self.last_place, place) != place {
            self.module.write_line(inst.span, &mut self.code);
        }
        if let Op::Gpu(op) = inst.op {
            let results = self.gpu(op, inst);
            return self.bind(&inst.results, &results);
        }
        let (args, ty) = (&inst.args[..], self.function.ty(inst.results[0]));
        let scalar = ty.scalar;
        let result = match inst.op {
            Op::Unary(op @ (UnaryOp::Not | UnaryOp::LeadingZeros)) => self.integer_unary(op, scalar, args[0]),
            Op::Unary(op) => self.float_unary(op, scalar, args[0]),
            Op::Binary(op @ (BinaryOp::FMin | BinaryOp::FMax)) => self.float_extreme(op, scalar, args[0], args[1]),
            Op::Binary(op) => self.integer_binary(op, scalar, args[0], args[1]),
            Op::Float(op, precision) => self.float_arithmetic(op, precision, args, inst.results[0]),
            Op::Clamp => self.clamp(scalar, args[0], args[1], args[2]),
            Op::Compare(comparison) => self.compare(comparison, args[0], args[1]),
            Op::Convert(conversion) => self.convert(conversion, ty, args[0]),
            Op::Select => self.apply(Spv::Select, ty, args),
            Op::Construct => self.apply(Spv::CompositeConstruct, ty, args),
            Op::Extract(lane) => {
                let vector = self.value(args[0]);
                self.extract(vector, lane.into())
            }
            op => unreachable!("a shader cannot hold {op:?}"),
        };
        let result =
            if self.bare_negations.contains(&inst.results[0]) { self.disguise(scalar, result) } else { result };
        self.bind(&inst.results, &[result]);
    }

    fn compare(&mut self, comparison: Comparison, a: Value, b: Value) -> Id {
        let op = match comparison {
            // Optimisers take a value to equal itself, but they honour the explicit question.
            Comparison::FNe if a == b => return self.apply(Spv::IsNan, Type::BOOL, &[a]),
            Comparison::FEq | Comparison::FLe if a == b => {
                let nan = self.apply(Spv::IsNan, Type::BOOL, &[a]);
                return self.test(Spv::LogicalNot, &[nan]);
            }
            Comparison::Eq => Spv::IEqual,
            Comparison::Ne => Spv::INotEqual,
            Comparison::SLt => Spv::SLessThan,
            Comparison::SLe => Spv::SLessThanEqual,
            Comparison::ULt => Spv::ULessThan,
            Comparison::ULe => Spv::ULessThanEqual,
            Comparison::FEq => Spv::FOrdEqual,
            Comparison::FNe => Spv::FUnordNotEqual,
            Comparison::FLt => Spv::FOrdLessThan,
            Comparison::FLe => Spv::FOrdLessThanEqual,
        };
        self.apply(op, Type::BOOL, &[a, b])
    }

    fn convert(&mut self, conversion: Conversion, to: Type, value: Value) -> Id {
        let op = match conversion {
            Conversion::FloatToSigned => return self.float_to_integer(true, to.scalar, value),
            Conversion::FloatToUnsigned => return self.float_to_integer(false, to.scalar, value),
            Conversion::ZeroExtend | Conversion::SignExtend | Conversion::Truncate => {
                unreachable!("legal integers never change width")
            }
            Conversion::FloatResize => Spv::FConvert,
            Conversion::SignedToFloat => Spv::ConvertSToF,
            Conversion::UnsignedToFloat => Spv::ConvertUToF,
            Conversion::Bitcast => Spv::Bitcast,
        };
        self.apply(op, to, &[value])
    }

    pub fn value(&mut self, value: Value) -> Id {
        let Some(constant) = self.function.constant(value) else {
            debug_assert_ne!(self.values[value.index()], 0, "{value:?} is used before it is defined");
            return self.values[value.index()];
        };
        let ty = self.function.ty(value);
        debug_assert_eq!(ty.lanes, 1, "constant vectors are folded away");
        self.int(ty.scalar, constant.lanes()[0])
    }

    pub fn values(&mut self, values: &[Value]) -> Ids {
        values.iter().map(|&value| self.value(value)).collect()
    }

    pub fn bind(&mut self, values: &[Value], ids: &[Id]) {
        debug_assert_eq!(values.len(), ids.len());
        for (value, &id) in values.iter().zip(ids) {
            self.values[value.index()] = id;
        }
    }

    /// A type's id, noting the feature and the modes that it needs.
    pub fn ty(&mut self, shape: TypeKey) -> Id {
        self.features.int64 |= shape == TypeKey::Scalar(Scalar::I64);
        match shape {
            TypeKey::Scalar(Scalar::F32) => self.features.float32_modes = self.device.features.float32_modes,
            TypeKey::Scalar(Scalar::F64) => {
                (self.features.float64, self.features.float64_modes) = (true, self.device.features.float64_modes);
            }
            _ => {}
        }
        self.module.ty(shape)
    }

    /// A constant, from its bits.
    pub fn int(&mut self, scalar: Scalar, bits: u64) -> Id {
        self.ty(TypeKey::Scalar(scalar));
        let portable = if self.device.translated { self.portable_constant(scalar, bits) } else { None };
        portable.unwrap_or_else(|| self.module.constant(scalar, bits))
    }

    /// A float constant.
    pub fn float(&mut self, scalar: Scalar, value: f64) -> Id {
        self.int(scalar, if scalar == Scalar::F32 { (value as f32).to_bits().into() } else { value.to_bits() })
    }

    /// Computes a value at the start of the function.
    fn in_prologue(&mut self, compute: impl FnOnce(&mut Self) -> Id) -> Id {
        std::mem::swap(&mut self.code, &mut self.prologue);
        let id = compute(self);
        std::mem::swap(&mut self.code, &mut self.prologue);
        id
    }

    /// Appends an instruction that has a result.
    pub fn define(&mut self, op: Spv, ty: Id, operands: &[u32]) -> Id {
        let id = self.module.id();
        self.code.push_with(op, &[ty, id], operands);
        id
    }

    /// Applies an operation to values of the IR. The only legal vectors are the words of a 64-bit value.
    pub fn apply(&mut self, op: Spv, ty: Type, args: &[Value]) -> Id {
        let args = self.values(args);
        self.shaped(op, if ty.lanes == 1 { TypeKey::Scalar(ty.scalar) } else { TypeKey::Words(ty.lanes.into()) }, &args)
    }

    pub fn shaped(&mut self, op: Spv, shape: TypeKey, args: &[Id]) -> Id {
        let portable = if self.device.translated { self.portable_operation(op, args) } else { None };
        portable.unwrap_or_else(|| self.verbatim(op, shape, args))
    }

    pub fn verbatim(&mut self, op: Spv, shape: TypeKey, args: &[Id]) -> Id {
        let ty = self.ty(shape);
        self.define(op, ty, args)
    }

    pub fn op(&mut self, op: Spv, scalar: Scalar, args: &[Id]) -> Id {
        self.shaped(op, TypeKey::Scalar(scalar), args)
    }

    pub fn test(&mut self, op: Spv, args: &[Id]) -> Id {
        self.op(op, Scalar::Bool, args)
    }

    pub fn select(&mut self, scalar: Scalar, condition: Id, if_true: Id, if_false: Id) -> Id {
        self.op(Spv::Select, scalar, &[condition, if_true, if_false])
    }

    pub fn glsl(&mut self, op: GlslStd450Op, scalar: Scalar, args: &[Id]) -> Id {
        let portable = if self.device.translated { self.portable_function(op, args) } else { None };
        portable.unwrap_or_else(|| self.verbatim_function(op, TypeKey::Scalar(scalar), args))
    }

    pub fn verbatim_function(&mut self, op: GlslStd450Op, shape: TypeKey, args: &[Id]) -> Id {
        let ty = self.ty(shape);
        self.define(Spv::ExtInst, ty, &[&[ModuleWriter::GLSL, op as u32], args].concat())
    }

    /// One word of a vector or a structure.
    pub fn extract(&mut self, composite: Id, index: u32) -> Id {
        let ty = self.ty(TypeKey::Words(1));
        self.define(Spv::CompositeExtract, ty, &[composite, index])
    }

    /// Forbids the driver to fuse or rearrange the operation that defines an id.
    pub fn precise(&mut self, id: Id) -> Id {
        if self.device.translated {
            return self.opaque(id);
        }
        self.module.decorate(id, Decoration::NoContraction, &[]);
        id
    }

    /// A constant that is known only at run time: the `i32` with these bits, or the `f32` as a float of the type.
    pub fn hidden_constant(&mut self, scalar: Scalar, bits: u32) -> Id {
        if let Some(&id) = self.hidden_constants.get(&(scalar, bits)) {
            return id;
        }
        let id = self.in_prologue(|writer| {
            let (group, top_bit, bits) = (writer.group(Axis::Z), writer.module.word(31), writer.module.word(bits));
            let zero = writer.op(Spv::ShiftRightLogical, Scalar::I32, &[group, top_bit]);
            let bits = writer.op(Spv::BitwiseOr, Scalar::I32, &[bits, zero]);
            if scalar == Scalar::I32 {
                return bits;
            }
            let float = writer.op(Spv::Bitcast, Scalar::F32, &[bits]);
            if scalar == Scalar::F32 { float } else { writer.op(Spv::FConvert, scalar, &[float]) }
        });
        self.hidden_constants.insert((scalar, bits), id);
        id
    }

    pub fn on_nvidia(&self) -> bool {
        self.device.is_nvidia()
    }
}

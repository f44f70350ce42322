//! Changes to an entry point's slice that keep it clear of a driver's faults.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, Op, StorageClass};

use super::interface::EntryPoint;
use super::listing::{HEADER_WORDS, instruction, instructions};
use super::loop_check::add_last_loop;

/// The bytes that [`Patched::clamp_indices`] needs past the end of each buffer, for stray stores to land in.
pub(crate) const SINK_BYTES: u64 = 16;

/// A module with one entry point, and the bindings that it has gained.
pub(crate) struct Patched {
    pub entry: EntryPoint,
    pub words: Vec<u32>,
    /// Each new binding's set and number, and the position of the binding of `entry` whose bytes it views. The loop
    /// report has a position past their end.
    pub added: Vec<(u32, u32, usize)>,
}

impl Patched {
    fn add_binding(&mut self, set: u32, declaration: usize) -> u32 {
        let declared = self.entry.bindings.iter().map(|binding| (binding.set, binding.binding));
        let taken = declared.chain(self.added.iter().map(|&(set, number, _)| (set, number)));
        let number = taken.filter(|taken| taken.0 == set).map(|taken| taken.1 + 1).max().unwrap_or(0);
        self.added.push((set, number, declaration));
        number
    }

    /// Makes the entry point write `tag` to the loop report if the driver cuts its loops.
    pub fn watch_loops(&mut self, tag: u32) {
        let binding = self.add_binding(0, self.entry.bindings.len());
        self.words = add_last_loop(&self.words, binding, tag);
    }

    /// Leaves one variable on each binding.
    pub fn separate_aliases(&mut self) {
        let module = std::mem::take(&mut self.words);
        let sets = decorations(&module, Decoration::DescriptorSet);
        let mut taken = FxHashSet::default();
        self.words = module[..HEADER_WORDS].to_vec();
        for (op, operands) in instructions(&module) {
            let mut operands = operands.to_vec();
            if let (Op::Decorate, [variable, decoration, number]) = (op, &mut operands[..])
                && *decoration == Decoration::Binding as u32
                && let Some(&set) = sets.get(variable)
                && !taken.insert((set, *number))
                && let Some(first) = self.entry.bindings.iter().position(|it| (it.set, it.binding) == (set, *number))
            {
                *number = self.add_binding(set, first);
            }
            self.words.extend(instruction(op, &operands));
        }
    }

    /// Volatile accesses stay on their side of an atomic, as the barriers would have kept them.
    pub fn drop_memory_barriers(&mut self) {
        let module = std::mem::take(&mut self.words);
        self.words = module[..HEADER_WORDS].to_vec();
        for (op, operands) in instructions(&module).filter(|&(op, _)| op != Op::MemoryBarrier) {
            let mut operands = operands.to_vec();
            if let (Op::Decorate, [_, decoration]) | (Op::MemberDecorate, [_, _, decoration]) = (op, &mut operands[..])
                && *decoration == Decoration::Coherent as u32
            {
                *decoration = Decoration::Volatile as u32;
            }
            self.words.extend(instruction(op, &operands));
        }
    }

    /// Does robust buffer access's work, for chains that start at a buffer's variable. A stray load reads its array's
    /// last element. A stray store to a run-time array goes just past the end, if it fits [`SINK_BYTES`].
    pub fn clamp_indices(&mut self) {
        let module = std::mem::take(&mut self.words);
        let mut clamper = Clamper::new(&module);
        let (mut head, mut code) = (module[..HEADER_WORDS].to_vec(), Vec::new());
        for (op, operands) in instructions(&module) {
            let mut operands = operands.to_vec();
            if matches!(op, Op::AccessChain | Op::InBoundsAccessChain) {
                clamper.clamp(&mut operands, &mut code);
            }
            if op == Op::Function || !code.is_empty() { &mut code } else { &mut head }
                .extend(instruction(op, &operands));
        }
        head[3] = clamper.bound;
        self.words = [head, clamper.globals, code].concat();
    }
}

/// The argument of one kind of decoration, by ID.
fn decorations(module: &[u32], decoration: Decoration) -> FxHashMap<u32, u32> {
    let argument = |found: (Op, &[u32])| match found {
        (Op::Decorate, &[id, kind, argument]) if kind == decoration as u32 => Some((id, argument)),
        _ => None,
    };
    instructions(module).filter_map(argument).collect()
}

struct Clamper<'a> {
    /// Each type, constant and variable, with all its operands.
    definitions: FxHashMap<u32, (Op, &'a [u32])>,
    strides: FxHashMap<u32, u32>,
    /// The pointers that are stored through.
    written: FxHashSet<u32>,
    /// The integers that are not 32 bits wide.
    odd_integers: FxHashSet<u32>,
    bound: u32,
    /// New types and constants.
    globals: Vec<u32>,
    uint: u32,
    boolean: u32,
    one: u32,
}

impl<'a> Clamper<'a> {
    fn new(module: &'a [u32]) -> Self {
        let (definitions, written, odd_integers) = Default::default();
        let strides = decorations(module, Decoration::ArrayStride);
        let mut this = Self {
            definitions,
            strides,
            written,
            odd_integers,
            bound: module[3],
            globals: Vec::new(),
            uint: 0,
            boolean: 0,
            one: 0,
        };
        for (op, operands) in instructions(module) {
            match (op, operands) {
                (Op::TypeInt, &[id, 32, 0]) => this.uint = id,
                (Op::TypeBool, &[id]) => this.boolean = id,
                (Op::Store, &[pointer, ..]) => drop(this.written.insert(pointer)),
                (_, &[_, _, pointer, ..])
                    if (Op::AtomicExchange as u32..=Op::AtomicXor as u32).contains(&(op as u32)) =>
                {
                    this.written.insert(pointer);
                }
                _ => {}
            }
            match *operands {
                [id, ..] if op.is_type() => drop(this.definitions.insert(id, (op, operands))),
                [ty, id, ..] if !op.is_annotation() => {
                    if matches!(this.definitions.get(&ty), Some(&(Op::TypeInt, &[_, bits, _])) if bits != 32) {
                        this.odd_integers.insert(id);
                    }
                    if matches!(op, Op::Constant | Op::Variable) {
                        this.definitions.insert(id, (op, operands));
                    }
                }
                _ => {}
            }
        }
        let mut globals = Vec::new();
        // A scalar type may be declared only once.
        if this.uint == 0 {
            this.uint = this.emit(&mut globals, Op::TypeInt, &[], &[32, 0]);
        }
        if this.boolean == 0 {
            this.boolean = this.emit(&mut globals, Op::TypeBool, &[], &[]);
        }
        this.one = this.emit(&mut globals, Op::Constant, &[this.uint], &[1]);
        Self { globals, ..this }
    }

    fn emit(&mut self, code: &mut Vec<u32>, op: Op, ty: &[u32], operands: &[u32]) -> u32 {
        code.extend(instruction(op, &[ty, &[self.bound], operands].concat()));
        self.bound += 1;
        self.bound - 1
    }

    /// Rewrites a chain's indices, adding the instructions that compute them to `code`.
    fn clamp(&mut self, chain: &mut [u32], code: &mut Vec<u32>) -> Option<()> {
        let &mut [_, result, base, ref mut indices @ ..] = chain else { return None };
        let &(Op::Variable, &[pointer, _, class, ..]) = self.definitions.get(&base)? else { return None };
        [StorageClass::StorageBuffer as u32, StorageClass::Uniform as u32].contains(&class).then_some(())?;
        let (mut ty, mut member, uint) = (*self.definitions.get(&pointer)?.1.get(2)?, 0, [self.uint]);
        for (depth, index) in indices.iter_mut().enumerate() {
            let (length, element, has_sink) = match *self.definitions.get(&ty)? {
                (Op::TypeStruct, members) => {
                    member = *self.definitions.get(index)?.1.get(2)?;
                    ty = *members.get(member as usize + 1)?;
                    continue;
                }
                (Op::TypeArray, &[_, element, length]) => (length, element, false),
                (Op::TypeRuntimeArray, &[_, element]) if depth == 1 => {
                    let fits = self.strides.get(&ty).is_some_and(|&stride| u64::from(stride) <= SINK_BYTES);
                    (
                        self.emit(code, Op::ArrayLength, &uint, &[base, member]),
                        element,
                        fits && self.written.contains(&result),
                    )
                }
                _ => return None,
            };
            ty = element;
            if self.odd_integers.contains(&length) {
                continue;
            }
            let convert = if self.odd_integers.contains(index) { Op::UConvert } else { Op::IMul };
            let operands = if convert == Op::UConvert { &[*index][..] } else { &[*index, self.one] };
            let unsigned = self.emit(code, convert, &uint, operands);
            let inside = self.emit(code, Op::ULessThan, &[self.boolean], &[unsigned, length]);
            let stray = if has_sink { length } else { self.emit(code, Op::ISub, &uint, &[length, self.one]) };
            *index = self.emit(code, Op::Select, &uint, &[inside, unsigned, stray]);
        }
        Some(())
    }
}

//! Random kernels that compute within one cell, and return a hash of all that they computed.
//!
//! Variables are declared and initialised at the top of each function, so a `goto` may land anywhere. Every loop
//! counts up to a small bound, and every `goto` burns fuel, so all of them end.

use crate::case::{Buffer, Case, Launch, Step, join};
use crate::expressions::{Kind, Place, Scope, literal, support};
use crate::rng::Rng;
use crate::types::{Scalar, Type};

/// Enough cells, with different inputs, to take different paths side by side.
const CELLS: usize = 21;
const MOST_LOOP_DEPTH: usize = 3;

pub fn generate(seed: u64) -> Case {
    let (rng, prefix) = (&Rng::new(seed), &format!("p{seed}_"));
    let floats = &[Scalar::Float, Scalar::Double][..1 + usize::from(rng.one_in(8))];
    let light = !seed.is_multiple_of(3);
    let mut program = Program { rng, prefix, floats, light, record: Record::new(rng, prefix), helpers: Vec::new() };

    let table = join((0..8).map(|_| literal(rng, Scalar::Short)), ", ");
    let mut source = support(prefix, floats) + &program.record.definition();
    source += &format!("static const short {prefix}table[8] = {{{table}}};\nint {prefix}setting;\n");
    source += &format!("int {prefix}tally[2];\n");
    for _ in 0..rng.below(if light { 2 } else { 3 }) {
        source += &program.helper();
    }
    source += &program.kernel();

    let input = Buffer::new(format!("{prefix}in"), program.input(), &[CELLS], || rng.edgy_bits());
    let output = Buffer::new(format!("{prefix}out"), Scalar::Uint.times(1), &[CELLS], || 0);
    let launch = Launch::over_row(format!("{prefix}kernel"), &input, &output, 1);
    let setting = Step::Set(format!("{prefix}setting"), rng.within(-9..9));
    let tally = Step::PrintArray(format!("{prefix}tally"), 2);
    let steps = vec![setting, Step::Launch(launch), Step::Print(output.name.clone()), tally];
    Case { seed, source, buffers: vec![input, output], steps, exact: false }
}

/// A structure of numbers, vectors, arrays and bit-fields.
struct Record {
    name: String,
    packed: bool,
    fields: Vec<(Type, Shape)>,
}

#[derive(Clone, Copy)]
enum Shape {
    Plain,
    Array(usize),
    Bits(i64),
}

impl Shape {
    fn declare(self, ty: Type, name: &str) -> String {
        match self {
            Self::Plain => format!("{ty} {name}"),
            Self::Array(length) => format!("{ty} {name}[{length}]"),
            Self::Bits(bits) => format!("{ty} {name} : {bits}"),
        }
    }

    /// The whole, or every element.
    fn elements(self, name: &str) -> Vec<String> {
        match self {
            Self::Array(length) => (0..length).map(|i| format!("{name}[{i}]")).collect(),
            _ => vec![name.into()],
        }
    }
}

fn integer_type(rng: &Rng) -> Type {
    rng.pick(&Scalar::INTEGERS).times(rng.pick(&[1, 1, 1, 1, 1, 2, 3, 4]))
}

impl Record {
    fn new(rng: &Rng, prefix: &str) -> Self {
        let field = |_| match (rng.below(5), rng.pick(&Scalar::INTEGERS)) {
            (0, scalar) => (scalar.times(1), Shape::Array(2 + rng.below(2))),
            (1 | 2, scalar) => (scalar.times(1), Shape::Bits(rng.within(1..scalar.bits().into()))),
            _ => (integer_type(rng), Shape::Plain),
        };
        Self {
            name: format!("struct {prefix}record"),
            packed: rng.one_in(5),
            fields: (0..2 + rng.below(4)).map(field).collect(),
        }
    }

    fn definition(&self) -> String {
        let fields = self.fields.iter().enumerate().map(|(i, &(ty, shape))| shape.declare(ty, &format!("f{i}")) + ";");
        format!(
            "{} {{ {} }}{};\n",
            self.name,
            join(fields, " "),
            if self.packed { " __attribute__((packed))" } else { "" }
        )
    }
}

struct Program<'a> {
    rng: &'a Rng,
    prefix: &'a str,
    floats: &'a [Scalar],
    /// Whether it is small, and has no variable that must stay in memory, so that a thread takes several cells.
    light: bool,
    record: Record,
    /// Each takes a pointer to this type and a number; then, unless the program is light, two records.
    helpers: Vec<Scalar>,
}

impl Program<'_> {
    fn input(&self) -> Type {
        if self.light { Scalar::Uchar } else { Scalar::Uint }.times(4)
    }

    fn helper(&mut self) -> String {
        let (pointee, record) = (self.rng.pick(&Scalar::INTEGERS), &self.record.name);
        let mut body = Body::new(self, 1);
        body.know("(*target)", pointee.times(1), Kind::Addressable);
        body.know("number", Scalar::Long.times(1), Kind::Addressable);
        let mut parameters = format!("{pointee} *target, long number");
        if !self.light {
            body.know_record("(*shared)");
            body.know_record("copy");
            parameters += &format!(", {record} *shared, {record} copy");
        }
        let text = format!("static uint {}helper{}({parameters}) {}", self.prefix, self.helpers.len(), body.finish(6));
        self.helpers.push(pointee);
        text
    }

    fn kernel(&self) -> String {
        let mut body = Body::new(self, MOST_LOOP_DEPTH);
        body.know("in", self.input(), Kind::ReadOnly);
        body.know("x", Scalar::Uint.times(1), Kind::ReadOnly);
        let body = body.finish(if self.light { 10 } else { 22 });
        format!("uint RS_KERNEL {}kernel({} in, uint32_t x) {body}", self.prefix, self.input())
    }
}

/// A function's body in the making, a statement to a line.
struct Body<'a> {
    program: &'a Program<'a>,
    scope: Scope<'a>,
    lines: Vec<String>,
    /// What the result hashes.
    observed: Vec<(String, Type)>,
    records: Vec<String>,
    pointers: Vec<(String, Type)>,
    /// The labels, of which the first `placed` have their place.
    labels: usize,
    placed: usize,
    statements_left: usize,
    loops_left: usize,
}

/// What surrounds a statement.
#[derive(Clone, Copy, Default)]
struct Nest {
    depth: usize,
    loops: usize,
    in_switch: bool,
}

impl<'a> Body<'a> {
    fn new(program: &'a Program<'a>, loops_left: usize) -> Self {
        let Program { rng, prefix, floats, .. } = *program;
        let mut body = Self {
            program,
            scope: Scope { rng, prefix, places: Vec::new(), floats },
            lines: Vec::new(),
            observed: Vec::new(),
            records: Vec::new(),
            pointers: Vec::new(),
            labels: rng.pick(&[0, 0, 0, 1, 3]),
            placed: 0,
            statements_left: 0,
            loops_left,
        };
        body.know(&format!("{prefix}table[# % 8]"), Scalar::Short.times(1), Kind::ReadOnly);
        body.know(&format!("{prefix}setting"), Scalar::Int.times(1), Kind::ReadOnly);
        body
    }

    /// Lets expressions name a place, and its lanes.
    fn know(&mut self, text: &str, ty: Type, kind: Kind) {
        self.scope.places.push(Place { text: text.into(), ty, kind });
        if ty.lanes > 1 {
            let kind = if kind == Kind::ReadOnly { kind } else { Kind::Assignable };
            self.know(&ty.lane(text, self.scope.rng.below(ty.lanes)), ty.scalar.times(1), kind);
            if !self.program.light {
                self.know(&format!("{text}[# % {}]", ty.lanes), ty.scalar.times(1), kind);
            }
            self.scope.places.push(Place { text: format!("{text}.yx"), ty: ty.scalar.times(2), kind });
        }
    }

    /// Makes a variable or a field known, and part of the result.
    fn know_shaped(&mut self, name: &str, ty: Type, shape: Shape, kind: Kind) {
        self.observed.extend(shape.elements(name).into_iter().map(|element| (element, ty)));
        self.know(&self.scope.rng.pick(&shape.elements(name)), ty, kind);
        if let Shape::Array(length) = shape {
            self.know(&format!("{name}[# % {length}]"), ty, kind);
        }
    }

    fn know_record(&mut self, name: &str) {
        let record = &self.program.record;
        for (i, &(ty, shape)) in record.fields.iter().enumerate() {
            let kind =
                if record.packed || matches!(shape, Shape::Bits(_)) { Kind::Assignable } else { Kind::Addressable };
            self.know_shaped(&format!("{name}.f{i}"), ty, shape, kind);
        }
        self.records.push(name.into());
    }

    fn initializer(&self, ty: Type, shape: Shape) -> String {
        match shape {
            // The last element is left to be zero.
            Shape::Array(length) => format!("{{{}}}", join((1..length).map(|_| self.scope.value(ty, 1)), ", ")),
            _ => self.scope.value(ty, 1),
        }
    }

    fn declare_variables(&mut self) {
        let rng = self.scope.rng;
        self.lines.push("uint hash = 0; int fuel = 3, i0 = 0, i1 = 0, i2 = 0;".into());
        for i in 0..3 + rng.below(4) {
            let (ty, shape) = match rng.below(7) {
                0 => (rng.pick(self.scope.floats).times(1), Shape::Plain),
                _ if self.program.light => (rng.pick(&Scalar::INTEGERS).times(1), Shape::Plain),
                1 => (integer_type(rng), Shape::Array(2 + rng.below(4))),
                _ => (integer_type(rng), Shape::Plain),
            };
            self.lines.push(format!("{} = {};", shape.declare(ty, &format!("v{i}")), self.initializer(ty, shape)));
            self.know_shaped(&format!("v{i}"), ty, shape, Kind::Addressable);
        }
        if !self.program.light {
            self.declare_memory();
        }
        for counter in 0..self.loops_left {
            self.know(&format!("i{counter}"), Scalar::Int.times(1), Kind::ReadOnly);
        }
    }

    /// Records, a union and pointers.
    fn declare_memory(&mut self) {
        let rng = self.scope.rng;
        for i in 0..1 + rng.below(2) {
            let fields = self.program.record.fields.iter().map(|&(ty, shape)| self.initializer(ty, shape));
            self.lines.push(format!("{} r{i} = {{{}}};", self.program.record.name, join(fields, ", ")));
            self.know_record(&format!("r{i}"));
        }
        if rng.one_in(3) {
            self.lines.push(format!("bool flag = {};", self.scope.integer(1)));
            self.know_shaped("flag", Scalar::Uchar.times(1), Shape::Plain, Kind::Assignable);
        }
        if rng.one_in(3) {
            self.lines.push(format!("union {{ ulong whole; short parts[4]; }} pun = {{{}}};", self.scope.integer(1)));
            self.know_shaped("pun.whole", Scalar::Ulong.times(1), Shape::Plain, Kind::Addressable);
            self.know("pun.parts[# % 4]", Scalar::Short.times(1), Kind::Assignable);
            self.know("((uchar *)&pun)[# % 8]", Scalar::Uchar.times(1), Kind::Assignable);
        }
        for i in 0..rng.below(3) {
            let Some(Place { text, ty, .. }) = self.scope.place(1, |place| place.kind == Kind::Addressable) else {
                break;
            };
            self.lines.push(format!("{ty} *q{i} = &{text};"));
            self.know(&format!("(*q{i})"), ty, Kind::Addressable);
            self.pointers.push((format!("q{i}"), ty));
        }
    }

    fn finish(mut self, statements: usize) -> String {
        self.declare_variables();
        self.statements_left = statements;
        while self.statements_left > 0 {
            self.statement(Nest::default());
        }
        self.lines.extend((self.placed..self.labels).map(|label| format!("label{label}:;")));
        for (name, ty) in std::mem::take(&mut self.observed) {
            (0..ty.lanes).for_each(|lane| self.observe(&ty.lane(&name, lane), ty.scalar));
        }
        format!("{{\n{}\nreturn hash;\n}}\n", self.lines.join("\n"))
    }

    fn observe(&mut self, value: &str, scalar: Scalar) {
        let bits = match scalar {
            Scalar::Float => format!("((union {{ float f; uint u; }}){{{value}}}).u"),
            Scalar::Double => format!("((union {{ double f; ulong u; }}){{{value}}}).u"),
            _ => value.into(),
        };
        let high = if scalar.bits() == 64 { format!(" + (uint)((ulong){bits} >> 32) * 5") } else { String::new() };
        self.lines.push(format!("hash = hash * 31 + (uint){bits}{high};"));
    }

    fn block(&mut self, opening: String, nest: Nest, closing: &str) {
        self.lines.push(opening);
        for _ in 0..1 + self.scope.rng.below(3) {
            self.statement(Nest { depth: nest.depth + 1, ..nest });
        }
        self.lines.push(closing.into());
    }

    fn statement(&mut self, nest: Nest) {
        let rng = self.scope.rng;
        self.statements_left = self.statements_left.saturating_sub(1);
        if self.placed < self.labels && rng.one_in(5) {
            self.lines.push(format!("label{}:;", self.placed));
            self.placed += 1;
        }
        let may_nest = self.statements_left > 0 && nest.depth < 5;
        match rng.below(20) {
            0..3 if may_nest => {
                self.block(format!("if {} {{", self.scope.condition(1)), nest, "}");
                if rng.one_in(2) {
                    self.block("else {".into(), nest, "}");
                }
            }
            3..6 if may_nest && nest.loops < self.loops_left => self.repeat(nest),
            6 if may_nest => self.switch(nest),
            7..10 if nest.depth > 0 || self.labels > 0 => self.jump(nest),
            10 | 11 if !self.program.helpers.is_empty() => self.call(),
            12 if !self.program.light => self.move_pointer_or_record(),
            14 if rng.one_in(2) => {
                self.lines.push(format!(
                    "rsAtomicAdd(&{}tally[{} & 1], hash);",
                    self.scope.prefix,
                    self.scope.integer(1)
                ));
            }
            13 => self.observe(&self.scope.integer(3), Scalar::Int),
            _ => self.assignment(),
        }
    }

    fn repeat(&mut self, nest: Nest) {
        let (rng, i) = (self.scope.rng, format!("i{}", nest.loops));
        let nest = Nest { loops: nest.loops + 1, ..nest };
        let bound = match rng.below(3) {
            0 => rng.within(0..5).to_string(),
            1 => format!("({}setting & 3)", self.scope.prefix),
            _ => format!("(int)({} & 3)", self.scope.integer(1)),
        };
        let (opening, closing) = match rng.below(6) {
            0 => (format!("{i} = 0; while ({i}++ < {bound}) {{"), "}".into()),
            1 => (format!("{i} = 0; do {{"), format!("}} while (++{i} < {bound});")),
            2 => (format!("for ({i} = -2; ; {i} += 2) {{ if ({i} > {bound}) break;"), "}".into()),
            // A jump into a loop would pass a declaration, and might bring any count.
            3 if self.labels == 0 => (format!("for (int {i} = 3; {i} >= {bound}; {i}--) {{"), "}".into()),
            _ => (format!("for ({i} = 0; {i} < {bound}; {i}++) {{"), "}".into()),
        };
        self.block(opening, nest, &closing);
    }

    fn switch(&mut self, nest: Nest) {
        let rng = self.scope.rng;
        self.lines.push(format!("switch ({} % 5) {{", self.scope.integer(1)));
        let mut labels = vec!["default:", "case 0:", "case 1: case -1:", "case 2:", "case 3: case 4:", "case -2:"];
        for _ in 0..1 + rng.below(4) {
            let label = labels.swap_remove(rng.below(labels.len()));
            self.block(
                format!("{label} {{"),
                Nest { in_switch: true, ..nest },
                rng.pick(&["} break;", "} break;", "}"]),
            );
        }
        self.lines.push("}".into());
    }

    fn jump(&mut self, nest: Nest) {
        let rng = self.scope.rng;
        let jump = match rng.below(5) {
            0 | 1 if self.labels > 0 => format!("if (fuel-- > 0) goto label{};", rng.below(self.labels)),
            0 | 2 if nest.loops > 0 => "continue;".into(),
            1 | 3 if nest.loops > 0 || nest.in_switch => "break;".into(),
            _ if rng.one_in(2) => format!("return hash + {};", self.scope.integer(2)),
            _ => return self.assignment(),
        };
        let guard =
            if nest.depth > 1 && rng.one_in(4) { String::new() } else { format!("if {} ", self.scope.condition(1)) };
        self.lines.push(format!("{guard}{{ {jump} }}"));
    }

    fn call(&mut self) {
        let (rng, helpers) = (self.scope.rng, &self.program.helpers);
        let helper = rng.below(helpers.len());
        let pointee = helpers[helper].times(1);
        let target = self.scope.place(1, |place| place.kind == Kind::Addressable && place.ty == pointee);
        let target = target.map_or_else(|| format!("({pointee}){{{}}}", self.scope.integer(1)), |place| place.text);
        let mut arguments = format!("&{target}, {}", self.scope.integer(2));
        if !self.program.light {
            arguments += &format!(", &{}, {}", rng.pick(&self.records), rng.pick(&self.records));
        }
        self.lines.push(format!("hash ^= {}helper{helper}({arguments});", self.scope.prefix));
    }

    fn move_pointer_or_record(&mut self) {
        let rng = self.scope.rng;
        let line = if self.pointers.is_empty() || rng.one_in(3) {
            let [to, first, second] = [(); 3].map(|()| rng.pick(&self.records));
            format!("{to} = {} ? {first} : {second};", self.scope.condition(1))
        } else {
            let (pointer, ty) = rng.pick(&self.pointers);
            let target = self.scope.place(1, |place| place.kind == Kind::Addressable && place.ty == ty);
            format!("{pointer} = &{};", target.expect("it points somewhere already").text)
        };
        self.lines.push(line);
    }

    fn assignment(&mut self) {
        let rng = self.scope.rng;
        let Place { text, ty, .. } =
            self.scope.place(1, |place| place.kind >= Kind::Assignable).expect("there are variables");
        let value = self.scope.value(ty, 1 + rng.below(3));
        self.lines.push(match rng.below(8) {
            _ if ty.scalar.is_float() => format!("{text} = {value};"),
            0 if ty.lanes == 1 => format!("hash += {text}{};", rng.pick(&["++", "--"])),
            0..4 => format!("{text} {}= {value};", rng.pick(&["+", "-", "*", "^", "|"])),
            _ => format!("{text} = {value};"),
        });
    }
}

//! Random image kernels, for the passes that look across cells.
//!
//! A kernel gathers a sum from its inputs and their neighbours, and then sends it to some of: its output, another
//! cell of another allocation, a histogram, a global. Cells race only as a phone forgives, so their order
//! does not show. Floats are
//! small multiples of a quarter, so every sum is exact.

mod habits;

use crate::case::{Buffer, Case, Launch, Step, join};
use crate::rng::Rng;
use crate::types::{Scalar, Type};

const AXES: [&str; 3] = ["x", "y", "z"];
const EXTENTS: [&str; 3] = ["width", "height", "depth"];
const MOST_RADIUS: i64 = 3;
const BINS: usize = 16;

pub fn generate(seed: u64) -> Case {
    let rng = &Rng::new(!seed);
    let mut size = vec![rng.pick(&[1, 2, 3, 5, 8, 15, 16, 17, 31, 64, 67, 130, 261])];
    match rng.below(8) {
        0 => size[0] = rng.pick(&[size[0], 1030, 4099]),
        1 => size.extend([rng.pick(&[1, 3, 4]), rng.pick(&[1, 2, 3])]),
        _ => size.push(rng.pick(&[1, 2, 3, 4, 5, 9, 16, 35])),
    }
    let lanes = rng.pick(&[1, 1, 2, 3, 4, 4, 4]);
    let sum = rng.pick(&[Scalar::Int, Scalar::Float]).times(lanes);
    let case = Case { seed, exact: true, ..Case::default() };
    let range = size.iter().map(|&extent| 0..extent).collect();
    let prefix = format!("l{seed}_");
    let launch = Launch {
        kernel: format!("{prefix}kernel"),
        old_style: rng.one_in(3),
        inputs: Vec::new(),
        output: None,
        coordinates: size.len(),
        range,
    };
    Kernel { rng, prefix, size, sum, case, launch, lines: Vec::new(), prints: Vec::new() }.finish()
}

struct Kernel<'a> {
    rng: &'a Rng,
    prefix: String,
    size: Vec<usize>,
    /// The type of the variable `sum`. Every cell has as many lanes.
    sum: Type,
    case: Case,
    launch: Launch,
    lines: Vec<String>,
    prints: Vec<Step>,
}

impl Kernel<'_> {
    fn finish(mut self) -> Case {
        let (rng, prefix, sum) = (self.rng, self.prefix.clone(), self.sum);
        if rng.one_in(3) {
            for axis in &mut self.launch.range {
                let start = rng.below(axis.end);
                *axis = start..start + 1 + rng.below(axis.end - start);
            }
        }
        let input_count = if self.launch.old_style { rng.pick(&[0, 1, 1, 1]) } else { rng.pick(&[0, 1, 1, 1, 2, 3]) };
        self.launch.inputs = (0..input_count).map(|_| self.image()).collect();
        if input_count == 0 || !rng.one_in(6) {
            let in_place = input_count > 0 && rng.one_in(4);
            let output = if in_place { self.launch.inputs[0].clone() } else { self.image() };
            self.prints.push(Step::Print(output.clone()));
            self.launch.output = Some(output);
        }
        self.declare_settings();

        self.lines.push(format!("{sum} sum = {};", rng.within(0..9)));
        for (i, input) in self.launch.inputs.clone().iter().enumerate() {
            let cell = if self.launch.old_style { format!("*in{i}") } else { format!("in{i}") };
            self.lines.push(self.accumulate(&cell, input, &rng.within(1..4).to_string()));
        }
        for _ in 0..rng.below(3) {
            self.gather();
        }
        for _ in 0..rng.below(3).max(self.launch.output.is_none().into()) {
            self.side_effect();
        }
        self.store_output();
        self.case.source += &format!("{} {{\n{}\n}}\n", self.signature(), self.lines.join("\n"));

        // A kernel that is specialised on the radius must notice when it moves.
        for _ in 0..rng.pick(&[1, 1, 2]) {
            self.case.steps.push(Step::Set(format!("{prefix}radius"), rng.within(0..MOST_RADIUS + 1)));
            self.case.steps.push(Step::Launch(self.launch.clone()));
        }
        self.case.steps.append(&mut self.prints);
        self.case
    }

    fn signature(&self) -> String {
        let Launch { kernel, old_style, inputs, output, .. } = &self.launch;
        let element = |name: &String| self.case.buffer(name).element;
        let coordinate = if !old_style && self.rng.one_in(3) { "int" } else { "uint32_t" };
        let coordinates = AXES[..self.size.len()].iter().map(|axis| format!("{coordinate} {axis}"));
        let inputs = inputs.iter().map(element).enumerate();
        if *old_style {
            let inputs = inputs.map(|(i, ty)| format!("const {ty} *in{i}"));
            let output = output.iter().map(|name| format!("{} *out", element(name)));
            return format!("void {kernel}({})", join(inputs.chain(output).chain(coordinates), ", "));
        }
        let result = output.as_ref().map_or("void".into(), |name| element(name).to_string());
        let inputs = inputs.map(|(i, ty)| format!("{ty} in{i}"));
        format!("{result} RS_KERNEL {kernel}({})", join(inputs.chain(coordinates), ", "))
    }

    fn declare_settings(&mut self) {
        let (rng, prefix, taps) = (self.rng, &self.prefix, 2 * MOST_RADIUS + 1);
        self.case.source += &format!("int {prefix}radius;\n{} {prefix}weights[{taps}];\n", self.sum.scalar);
        let unit = if self.sum.scalar.is_float() { 0.25 } else { 1.0 };
        let weights = (0..taps).map(|_| rng.within(-2..5) as f64 * unit).collect();
        self.case.steps.push(Step::SetArray(format!("{prefix}weights"), weights));

        let any_image = &self.case.buffers[0].name;
        for ((axis, extent), &cells) in AXES.iter().zip(EXTENTS).zip(&self.size) {
            let value = if rng.one_in(2) {
                format!("rsAllocationGetDim{}({any_image})", axis.to_uppercase())
            } else {
                self.case.source += &format!("int {prefix}{extent};\n");
                self.case.steps.push(Step::Set(format!("{prefix}{extent}"), cells as i64));
                format!("{prefix}{extent}")
            };
            self.lines.push(format!("int {extent} = {value};"));
        }
    }

    fn buffer(&mut self, element: Type, size: &[usize]) -> String {
        let (rng, name) = (self.rng, format!("{}buffer{}", self.prefix, self.case.buffers.len()));
        let lane = || match element.scalar {
            Scalar::Float => (rng.within(-100..256) as f32).to_bits().into(),
            scalar if scalar.is_unsigned() || scalar == Scalar::Char => rng.bits() % 256,
            _ => rng.within(-100..256) as u64,
        };
        self.case.buffers.push(Buffer::new(name.clone(), element, size, lane));
        name
    }

    fn element(&self) -> Type {
        use Scalar::*;
        self.rng.pick(&[Uchar, Uchar, Uchar, Uchar, Char, Short, Ushort, Int, Float, Float, Long]).times(self.sum.lanes)
    }

    /// A new buffer of the launch's size.
    fn image(&mut self) -> String {
        self.buffer(self.element(), &self.size.clone())
    }

    /// Another name for a buffer: an `rs_allocation`, or a pointer to its cells.
    fn alias(&mut self, buffer: &str, pointer: bool) -> String {
        let (global, buffer) = (format!("{}alias{}", self.prefix, self.case.steps.len()), buffer.to_string());
        let ty = if pointer { format!("{} *", self.case.buffer(&buffer).element) } else { "rs_allocation ".into() };
        self.case.source += &format!("{ty}{global};\n");
        let name = global.clone();
        self.case.steps.push(if pointer { Step::Bind { global, buffer } } else { Step::Alias { global, buffer } });
        name
    }

    /// Adds a cell of a buffer to the sum. A cell that an earlier launch wrote is as small as any other.
    fn accumulate(&self, cell: &str, buffer: &str, weight: &str) -> String {
        let cell = if self.case.buffer(buffer).element == self.sum { cell.into() } else { self.sum.convert(cell) };
        format!("sum += {cell} * ({}){weight};", self.sum.scalar)
    }

    /// The sum, brought down to a small value of the type.
    fn result(&self, ty: Type) -> String {
        let (sum, whole) = (self.sum, Scalar::Int.times(ty.lanes));
        if ty.scalar != Scalar::Char && self.rng.one_in(3) {
            let clamped = format!("clamp(sum / ({})8, ({sum})0, ({sum})255)", sum.scalar);
            return ty.convert(&if ty.scalar.is_float() { whole.convert(&clamped) } else { clamped });
        }
        ty.convert(&format!("{} & 255", whole.convert("sum")))
    }

    /// A number that depends on the data, below `end`.
    fn key(&self, end: &str) -> String {
        format!("(uint)(int){} % {end}", self.sum.lane("sum", self.rng.below(self.sum.lanes)))
    }

    fn own_coordinates(&self) -> String {
        join(&AXES[..self.size.len()], ", ")
    }

    fn read(&self, name: &str, buffer: &str, coordinates: &str) -> String {
        let element = self.case.buffer(buffer).element;
        match self.rng.below(4) {
            0 => format!("(*(const {element} *)rsGetElementAt({name}, {coordinates}))"),
            _ => format!("rsGetElementAt_{element}({name}, {coordinates})"),
        }
    }

    fn gather(&mut self) {
        let (rng, prefix) = (self.rng, self.prefix.clone());
        let unwritten = self.launch.inputs.last().filter(|&input| Some(input) != self.launch.output.as_ref()).cloned();
        let buffer = unwritten.filter(|_| rng.one_in(2)).unwrap_or_else(|| self.image());
        let name = if rng.one_in(3) { self.alias(&buffer, false) } else { buffer.clone() };
        let axes = self.size.len();
        match rng.below(if axes == 1 { 14 } else { 11 }) {
            10.. => self.total_run(),
            8 => {
                let turned = self.buffer(self.element(), &self.size.iter().copied().rev().collect::<Vec<_>>());
                let mut coordinates: Vec<String> = AXES[..axes].iter().rev().map(|axis| axis.to_string()).collect();
                if rng.one_in(2) {
                    coordinates[axes - 1] = "width - 1 - x".into();
                }
                self.lines.push(self.accumulate(&self.read(&turned, &turned, &coordinates.join(", ")), &turned, "1"));
            }
            9 if rng.one_in(2) => self.rank_pixels(),
            9 => self.sum_pixels(),
            0 | 1 => {
                let edges = self.edges();
                for _ in 0..2 + rng.below(5) {
                    let offsets: Vec<String> = (0..axes).map(|_| rng.within(-1..2).to_string()).collect();
                    self.tap(&name, &buffer, &offsets, edges, &format!("{prefix}weights[{}]", rng.below(7)));
                }
            }
            2..5 => {
                let radius = rng.pick(&["1".into(), "2".into(), format!("{prefix}radius"), format!("{prefix}radius")]);
                let (first, mut offsets) = (rng.below(axes), vec!["0".to_string(); axes]);
                for axis in (first..axes).take(1 + rng.below(2)) {
                    let d = format!("d{}", AXES[axis]);
                    self.lines.push(format!("for (int {d} = -{radius}; {d} <= {radius}; {d}++)"));
                    offsets[axis] = d;
                }
                let edges = rng.pick(&Edges::CHECKED);
                self.tap(&name, &buffer, &offsets, edges, &format!("{prefix}weights[{} + {radius}]", offsets[first]));
            }
            5 => {
                let coordinates = join(EXTENTS[..axes].iter().map(|extent| self.key(extent)), ", ");
                self.lines.push(self.accumulate(&self.read(&name, &buffer, &coordinates), &buffer, "1"));
            }
            6 => {
                let scaled = |(axis, extent)| match rng.below(3) {
                    0 => format!("{axis} / {}", rng.within(1..4)),
                    1 => format!("{extent} - 1 - {axis}"),
                    _ => format!("min((int){axis} * {} + {}, {extent} - 1)", rng.within(1..4), rng.below(3)),
                };
                let coordinates = join(AXES.into_iter().zip(EXTENTS).take(axes).map(scaled), ", ");
                self.lines.push(self.accumulate(&self.read(&name, &buffer, &coordinates), &buffer, "1"));
            }
            _ => {
                let table = self.buffer(self.element(), &[37]);
                let cell = format!("{}[{}]", self.alias(&table, true), self.key("37"));
                self.lines.push(self.accumulate(&cell, &table, "1"));
            }
        }
    }

    /// How neighbours one cell away stay inside. They go unchecked if the range, or a test, keeps off the border.
    fn edges(&mut self) -> Edges {
        if !self.rng.one_in(3) || self.size.iter().any(|&extent| extent < 3) {
            return self.rng.pick(&Edges::CHECKED);
        }
        if self.rng.one_in(2) {
            self.launch.range = self.size.iter().map(|extent| 1..extent - 1).collect();
        } else {
            let beyond = |(axis, extent)| format!("{axis} == 0 || {axis} >= {extent} - 1");
            let on_border = join(AXES.into_iter().zip(EXTENTS).take(self.size.len()).map(beyond), " || ");
            self.leave_if(&on_border);
        }
        Edges::Unchecked
    }

    fn leave_if(&mut self, condition: &str) {
        let returned = self.launch.output.as_ref().filter(|_| !self.launch.old_style);
        let value = returned.map(|output| format!(" ({})1", self.case.buffer(output).element));
        self.lines.push(format!("if ({condition}) return{};", value.unwrap_or_default()));
    }

    fn tap(&mut self, name: &str, buffer: &str, offsets: &[String], edges: Edges, weight: &str) {
        let mut inside = vec!["1".to_string()];
        let coordinates = offsets.iter().enumerate().map(|(axis, offset)| {
            let (at, extent) = (format!("(int){} + {offset}", AXES[axis]), EXTENTS[axis]);
            match edges {
                _ if offset == "0" => AXES[axis].into(),
                Edges::MinMax if offset == "1" => format!("min({at}, {extent} - 1)"),
                Edges::MinMax if offset == "-1" => format!("max({at}, 0)"),
                Edges::MinMax => format!("min(max({at}, 0), {extent} - 1)"),
                Edges::Clamp => format!("clamp({at}, 0, {extent} - 1)"),
                Edges::Choice => format!("{at} < 0 ? 0 : {at} >= {extent} ? {extent} - 1 : {at}"),
                Edges::Mirror => format!("min({at} < 0 ? -({at}) : {at}, {extent} - 1)"),
                Edges::Wrap => format!("({at} + {MOST_RADIUS} * {extent}) % {extent}"),
                Edges::Unsigned => format!("min((uint)({at}), (uint){extent} - 1)"),
                Edges::Skip => {
                    inside.push(format!("{at} >= 0 && {at} < {extent}"));
                    at
                }
                Edges::Unchecked => format!("{} + {offset}", AXES[axis]),
            }
        });
        let cell = self.read(name, buffer, &join(coordinates, ", "));
        self.lines.push(format!("if ({}) {}", inside.join(" && "), self.accumulate(&cell, buffer, weight)));
    }

    fn side_effect(&mut self) {
        let rng = self.rng;
        let guard = if rng.one_in(3) { format!("if ({} != 0) ", self.key("3")) } else { String::new() };
        let is_small = self.size.iter().product::<usize>() <= 300;
        let statement = match (rng.below(if self.size.len() == 1 { 16 } else { 12 }), self.launch.output.clone()) {
            (8 | 9, _) => self.count_plainly(),
            (10, _) => self.use_as_scratch(),
            (11.., _) if is_small => self.scan(),
            (0 | 1, _) => self.scatter(),
            (2, _) => self.fill_row_major(),
            (3, _) => {
                let flags = self.global_array(rng.pick(&[Scalar::Uchar, Scalar::Short, Scalar::Int]));
                format!("{flags}[{}] = 7;", self.key(&BINS.to_string()))
            }
            (4 | 5, Some(output)) => self.revisit_own_cell(&output),
            _ => self.atomic(),
        };
        self.lines.push(format!("{guard}{{ {statement} }}"));
    }

    /// A store to a cell that no other cell stores to.
    fn scatter(&mut self) -> String {
        let (rng, mut size) = (self.rng, self.size.clone());
        let mut coordinates: Vec<String> = AXES[..size.len()].iter().map(|axis| axis.to_string()).collect();
        match rng.below(5) {
            0 => coordinates[0] = "width - 1 - x".into(),
            1 => coordinates[0] = format!("(x + {}) % width", rng.below(6)),
            2 => (coordinates[0], size[0]) = (format!("2 * x + {}", rng.below(2)), 2 * size[0]),
            3 => {
                coordinates.reverse();
                size.reverse();
            }
            _ => {}
        }
        let element = self.element();
        let (buffer, coordinates) = (self.buffer(element, &size), coordinates.join(", "));
        self.prints.push(Step::Print(buffer.clone()));
        if rng.one_in(4) {
            let lane = |value: &str| element.lane(value, element.lanes - 1);
            let cell = format!("(*({element} *)rsGetElementAt({buffer}, {coordinates}))");
            return format!("{} = {};", lane(&cell), lane(&self.result(element)));
        }
        format!("rsSetElementAt_{element}({buffer}, {}, {coordinates});", self.result(element))
    }

    /// A store through a bound pointer, to the cell's place in one long row.
    fn fill_row_major(&mut self) -> String {
        let (element, shift) = (self.element(), self.rng.below(3));
        let buffer = self.buffer(element, &[self.size.iter().product::<usize>() + shift]);
        self.prints.push(Step::Print(buffer.clone()));
        let index = ["x", "y * width + x", "(z * height + y) * width + x"][self.size.len() - 1];
        format!("{}[{index} + {shift}] = {};", self.alias(&buffer, true), self.result(element))
    }

    /// Writes the output's cell under one name, and reads it back under another.
    fn revisit_own_cell(&mut self, output: &str) -> String {
        let (element, at) = (self.case.buffer(output).element, self.own_coordinates());
        let (writer, reader) = (self.alias(output, false), self.alias(output, false));
        let read_back = || match self.launch.old_style && self.rng.one_in(2) {
            true => self.accumulate("*out", output, "1"),
            false => self.accumulate(&self.read(&reader, output, &at), output, "1"),
        };
        let store = match self.launch.old_style && self.rng.one_in(2) {
            true => format!("*out = {};", self.result(element)),
            false => format!("rsSetElementAt_{element}({writer}, {}, {at});", self.result(element)),
        };
        format!("{} {store} {}", read_back(), read_back())
    }

    fn global_array(&mut self, scalar: Scalar) -> String {
        let name = format!("{}array{}", self.prefix, self.prints.len());
        self.case.source += &format!("{scalar} {name}[{BINS}] = {{-1, 2, 100}};\n");
        self.prints.push(Step::PrintArray(name.clone(), BINS));
        name
    }

    /// Updates of one kind, which commute, on bins of their own.
    fn atomic(&mut self) -> String {
        let (rng, scalar) = (self.rng, self.rng.pick(&[Scalar::Int, Scalar::Uint]));
        let key = if rng.one_in(5) { "1".into() } else { self.key(&BINS.to_string()) };
        let bin = if rng.one_in(3) {
            format!("&{}[{key}]", self.global_array(scalar))
        } else {
            let bins = self.buffer(scalar.times(1), &[BINS]);
            self.prints.push(Step::Print(bins.clone()));
            match rng.one_in(2) {
                true => format!("&{}[{key}]", self.alias(&bins, true)),
                false => format!("({scalar} *)rsGetElementAt({bins}, {key})"),
            }
        };
        match rng.pick(&["Inc", "Inc", "Dec", "Add", "Sub", "Min", "Max", "And", "Or", "Xor"]) {
            op @ ("Inc" | "Dec") => format!("rsAtomic{op}({bin});"),
            op => format!("rsAtomic{op}({bin}, ({scalar})({} - 300));", self.key("1000")),
        }
    }

    fn store_output(&mut self) {
        let Some(output) = &self.launch.output else { return };
        let (rng, element) = (self.rng, self.case.buffer(output).element);
        if rng.one_in(4) {
            self.leave_if(&format!("{} == 0", rng.pick(&[self.key("3"), "x % 5".into()])));
        }
        self.lines.push(format!("{element} result = {};", self.result(element)));
        if !self.launch.old_style {
            self.lines.push("return result;".into());
        } else if rng.one_in(2) {
            self.lines.push("*out = result;".into());
        } else {
            let stored = (0..element.lanes).filter(|_| !rng.one_in(4));
            self.lines.extend(
                stored.map(|lane| format!("{} = {};", element.lane("(*out)", lane), element.lane("result", lane))),
            );
        }
    }
}

/// What a neighbour past the edge becomes.
#[derive(Clone, Copy, PartialEq)]
enum Edges {
    Mirror,
    Wrap,
    /// A neighbour before the first cell wraps round as unsigned, and so becomes the last.
    Unsigned,
    MinMax,
    Clamp,
    Choice,
    Skip,
    Unchecked,
}

impl Edges {
    const CHECKED: [Self; 7] =
        [Self::Mirror, Self::Wrap, Self::Unsigned, Self::MinMax, Self::Clamp, Self::Choice, Self::Skip];
}

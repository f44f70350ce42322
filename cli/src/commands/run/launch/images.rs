//! Runs a chain stage by stage, for what an image needs between them: the pixels that a `--range` leaves out, and
//! premultiplied colours for the intrinsics that mix pixels.

use anyhow::Result;
use image::ImageFormat;
use rsc_runtime::{CellRange, RawAllocation};

use super::stage::{Action, Stage};
use crate::commands::run::session::Session;
use crate::commands::run::steps::{Call, Step};
use crate::data::picture::{is_opaque, make_opaque, premultiply, unpremultiply};
use crate::data::{Cells, Data, shape};

const MIXERS: [&str; 5] = ["blur", "resize", "convolve3x3", "convolve5x5", "blend"];

impl<'a> Session<'a> {
    /// Whether the first of these calls would give an image coloured fringes, unless its colours are premultiplied.
    ///
    /// A script may keep anything in a fourth lane. That counts as alpha if some file had any, or will have.
    pub(super) fn mixes_pixels(&self, action: Action, calls: &'a [Call]) -> bool {
        let is_saved = |call: &Call| {
            let saves = self.plan.steps.iter().filter_map(|step| match (step, &call.output) {
                (Step::Save { name, file }, Some(Data::Named(own))) if name == own => Some(file),
                _ => None,
            });
            saves.chain(call.output.as_ref().and_then(Data::file)).any(|file| self.store.image_format(file).is_some())
        };
        let mut intrinsics = calls.iter().take_while(|call| self.instances.called_by(call).is_some());
        self.plan.alpha.is_none()
            && action.is_intrinsic(&MIXERS)
            && (intrinsics.any(is_saved) || self.store.pictures.values().any(|picture| picture.has_transparency()))
    }

    /// Whether the cells that a range leaves out of `calls[index]` would be missed: its result has no name, and is on
    /// its way to pixels in a file or to one of the chain's own inputs.
    pub(super) fn keeps_outside(&self, calls: &[Call], index: usize) -> bool {
        let place = |data: &Data| self.store.locate(data.file()?).ok()?.path.canonicalize().ok();
        let would_lose = |output: &Data| {
            let mut inputs = calls.iter().flat_map(|call| &call.inputs);
            output.file().is_some_and(|file| !self.store.is_array(file))
                || place(output).is_some_and(|path| inputs.any(|input| place(input).as_ref() == Some(&path)))
        };
        match &calls[index].output {
            Some(own) => would_lose(own),
            None => calls[index..].iter().flat_map(|call| &call.output).any(would_lose),
        }
    }

    fn image_format(&self, call: &Call) -> Option<ImageFormat> {
        self.store.image_format(call.output.as_ref()?.file()?)
    }

    pub(super) fn run_separately(&mut self, calls: &'a [Call], stages: &[Stage]) -> Result<()> {
        let mut fed: Option<&RawAllocation> = None;
        // The call whose range holds the only cells of `fed` that are worth anything, if it could not keep the others.
        let mut worthwhile: Option<&Call> = None;
        for (index, stage) in stages.iter().enumerate() {
            let inputs: Vec<_> = fed.into_iter().chain(&stage.inputs).cloned().collect();
            let inherited = worthwhile.take().filter(|_| fed.is_some_and(|fed| fed.shape() == stage.shape));
            let ranged = inherited.filter(|_| stage.call.range.is_none()).unwrap_or(stage.call);
            let keeps = ranged.range.is_some() && self.keeps_outside(calls, index);
            if let Some(output) = stage.output.as_ref().filter(|_| keeps) {
                let input = stage.action.main_input(&inputs).filter(|_| inherited.is_none());
                worthwhile = if self.keep_pixels(stage, input, output)? { None } else { Some(ranged) };
            }
            // Arrays and raw cells are taken as they are.
            let is_of_images = stage.picture.is_some() || fed.is_some();
            match &stage.output {
                Some(output) if is_of_images && self.mixes_pixels(stage.action, &calls[index..]) => {
                    let is_flat = index + 1 == stages.len() && self.image_format(stage.call) == Some(ImageFormat::Jpeg);
                    self.run_premultiplied(stage, &inputs, output, ranged, is_flat)?;
                }
                output => stage.run(&inputs, output.as_ref(), ranged.cell_range())?,
            }
            fed = stage.output.as_ref();
        }
        Ok(())
    }

    /// Starts an output as a copy of the input, or of the image that it is made from. Says whether either fits.
    fn keep_pixels(&self, stage: &Stage, input: Option<&RawAllocation>, output: &RawAllocation) -> Result<bool> {
        let (element, extents) = (output.element().data_type(), shape::extents(output.shape()));
        let is_alike = |it: &&RawAllocation| it.element() == output.element() && shape::extents(it.shape()) == extents;
        let picture = stage.picture.as_ref().filter(|picture| shape::extents(picture.shape()) == extents);
        match (input.filter(is_alike), picture.filter(|_| self.image_format(stage.call).is_some())) {
            (Some(input), _) => output.copy_from([0; 3], input, CellRange::ALL)?,
            (None, Some(picture)) => output.write(&self.store.cells_of(picture, element.clone().into())?.bytes)?,
            (None, None) => return Ok(false),
        }
        Ok(true)
    }

    /// Multiplies the inputs' colours by alpha, and divides the result's. One that `is_flat` is laid over black instead.
    fn run_premultiplied(
        &self,
        stage: &Stage,
        inputs: &[RawAllocation],
        output: &RawAllocation,
        ranged: &Call,
        is_flat: bool,
    ) -> Result<()> {
        let premultiplied = |input: &RawAllocation| {
            let mut cells = Cells::download(input)?;
            if is_opaque(&cells) {
                return Ok(input.clone());
            }
            premultiply(&mut cells);
            cells.upload(&self.plan.context)
        };
        let inputs = inputs.iter().map(premultiplied).collect::<Result<Vec<_>>>()?;
        // The cells outside a range must not be divided.
        let is_whole = ranged.range.is_none();
        let result = if is_whole { output.clone() } else { self.create(output.element().data_type(), output.shape())? };
        stage.run(&inputs, Some(&result), ranged.cell_range())?;
        let mut cells = Cells::download(&result)?;
        if !is_opaque(&cells) {
            if is_flat {
                make_opaque(&mut cells)
            } else {
                unpremultiply(&mut cells)
            }
            result.write(&cells.bytes)?;
        }
        if !is_whole {
            let (start, range) = clip(ranged, shape::extents(output.shape()));
            output.copy_from(start, &result, range)?;
        }
        Ok(())
    }
}

/// The first cell of a call's range, and the part of the range that exists.
fn clip(call: &Call, extents: [u32; 3]) -> ([u32; 3], CellRange) {
    let [x, y, z] = std::array::from_fn(|axis| {
        let given = call.range.as_ref().and_then(|ranges| ranges.get(axis)).filter(|cells| cells.end != 0);
        given.map_or(0..extents[axis], |cells| cells.start..cells.end.min(extents[axis]))
    });
    ([x.start, y.start, z.start], CellRange::ALL.x(x).y(y).z(z))
}

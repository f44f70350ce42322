//! Reads cells from files, and writes them to files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use image::ImageFormat;

use super::cells::{CellType, Cells};
use super::picture::{self, Alpha, Picture};
use super::syntax::{DataFile, Located};
use super::types::Types;
use super::wanted::Wanted;
use super::{npy, shape, yuv};
use crate::files::{self, Files, STANDARD};

/// Images that have been decoded, by the names that they were read under.
pub type Pictures = BTreeMap<PathBuf, Arc<Picture>>;

/// The files that a command reads and writes.
#[derive(Default)]
pub struct Store {
    pub types: Types,
    pub alpha: Option<Alpha>,
    /// The file that `{}` stands for.
    pub item: Option<PathBuf>,
    /// The frame that `-` stands for.
    pub frame: Option<Cells>,
    pub pictures: Pictures,
    pub files: Files,
}

/// Cells, and the image that they were made from.
pub struct Loaded {
    pub cells: Cells,
    pub picture: Option<Arc<Picture>>,
}

enum Format {
    Npy,
    Raw,
    Picture(ImageFormat),
}

impl Format {
    fn of(Located { shape, path, .. }: &Located) -> Result<Self> {
        match (path.extension().unwrap_or_default().to_ascii_lowercase().to_str(), picture::format_of(path)) {
            (Some("npy"), _) => Ok(Self::Npy),
            (_, Some(format)) => Ok(Self::Picture(format)),
            (Some("raw"), _) => Ok(Self::Raw),
            _ if shape.is_some() || path == STANDARD => Ok(Self::Raw),
            _ => {
                bail!(
                    "cannot save {}: the name must end in .png, .jpg, .webp, .tif, .bmp, .gif, .npy or .raw",
                    path.display()
                )
            }
        }
    }
}

impl Store {
    pub fn locate(&self, file: &DataFile) -> Result<Located> {
        file.locate(&self.types, self.item.as_deref())
    }

    /// Reads a file, by its content whatever its name. The element is its prefix, else as `wanted`.
    pub fn load(&mut self, file: &DataFile, wanted: &Wanted) -> Result<Loaded> {
        let Located { ty, shape, path } = self.locate(file)?;
        if let Some(frame) = self.frame.as_ref().filter(|_| path == Path::new(STANDARD)) {
            let fits = ty.is_none_or(|ty| ty == frame.ty()) && shape.is_none_or(|shape| shape == frame.shape);
            ensure!(fits, "--frames gives the type of `-`, so it takes no other");
            return Ok(Loaded { cells: frame.clone(), picture: None });
        }
        let cannot_load = || format!("cannot load {}", path.display());
        if let (Some(ty), Some(shape)) = (&ty, shape) {
            let bytes = self.files.read_up_to(&path, Cells::size(ty, shape)? as u64 + 1)?.into_owned();
            return Ok(Loaded {
                cells: Cells::from_raw(ty.clone(), shape, bytes).with_context(cannot_load)?,
                picture: None,
            });
        }
        let named = ty.as_ref().map(|ty| Wanted::element(&ty.element));
        let picture = match self.pictures.get(&path).filter(|_| !self.files.has(&path)) {
            Some(picture) => picture.clone(),
            None => {
                let bytes = self.files.read(&path)?;
                if bytes.starts_with(npy::MAGIC) {
                    let is_camera = ty.is_some_and(|ty| ty.yuv.is_some());
                    ensure!(!is_camera, "{}: a camera frame comes from an image, or from raw bytes", cannot_load());
                    let cells = npy::decode(&bytes, named.as_ref().unwrap_or(wanted));
                    return Ok(Loaded { cells: cells.with_context(cannot_load)?, picture: None });
                }
                let picture = Arc::new(Picture::decode(&bytes).with_context(cannot_load)?);
                self.pictures.insert(path.clone(), picture.clone());
                picture
            }
        };
        let ty = ty.map_or_else(|| wanted.for_image(picture.is_grey()), Ok);
        let cells = ty.and_then(|ty| self.cells_of(&picture, ty)).with_context(cannot_load)?;
        Ok(Loaded { cells, picture: Some(picture) })
    }

    /// An image's pixels, as a script gets them.
    pub fn cells_of(&self, picture: &Picture, ty: CellType) -> Result<Cells> {
        if let Some(format) = ty.yuv {
            return yuv::from_pixels(&picture.cells(&super::PIXEL)?, format);
        }
        let mut cells = picture.cells(&ty.element)?;
        if self.alpha == Some(Alpha::Premultiplied) {
            picture::premultiply(&mut cells);
        }
        Ok(cells)
    }

    /// Decodes an image ahead of its use, and gives it. Whatever goes wrong is left for [`load`](Self::load) to report.
    pub fn preload(&mut self, file: &DataFile) -> Option<Arc<Picture>> {
        let Located { shape: None, path, .. } = self.locate(file).ok()? else { return None };
        if !self.pictures.contains_key(&path) || self.files.has(&path) {
            // A pipe can be read only once, and other files may be large.
            picture::format_of(&path).filter(|_| path.is_file() || self.files.has(&path))?;
            let picture = Picture::decode(&self.files.read(&path).ok()?).ok()?;
            self.pictures.insert(path.clone(), picture.into());
        }
        self.pictures.get(&path).cloned()
    }

    /// Fails if [`save`](Self::save) is sure to, so that no work is done in vain. Gives the place of the file.
    pub fn check_destination(&self, file: &DataFile) -> Result<PathBuf> {
        let file = self.locate(file)?;
        Format::of(&file)?;
        files::destination(&file.path)
    }

    /// As [`check_destination`](Self::check_destination), for a name whose placeholders are still to be filled.
    pub fn check_format(&self, file: &DataFile) -> Result<()> {
        Format::of(&file.locate(&self.types, Some(Path::new("FILE.png")))?).map(drop)
    }

    /// Whether the file is to be a `.npy` array.
    pub fn is_array(&self, file: &DataFile) -> bool {
        matches!(self.locate(file).and_then(|file| Format::of(&file)), Ok(Format::Npy))
    }

    /// The format, if the file is to be an image.
    pub fn image_format(&self, file: &DataFile) -> Option<ImageFormat> {
        if let Format::Picture(format) = Format::of(&self.locate(file).ok()?).ok()? { Some(format) } else { None }
    }

    /// Encodes cells as the file's extension asks. An image takes its depth and its metadata from `source`.
    pub fn save(&mut self, cells: Cells, file: &DataFile, source: Option<&Picture>) -> Result<()> {
        let file = self.locate(file)?;
        let (path, format): (&Path, _) = (&file.path, Format::of(&file)?);
        let cannot_save = || format!("cannot save {}", path.display());
        let same_shape = file.shape.is_none_or(|shape| shape::extents(shape) == shape::extents(cells.shape));
        if file.ty.as_ref().is_some_and(|ty| *ty != cells.ty()) || !same_shape {
            bail!(
                "{}: the cells are `{}`, not as its prefix says",
                cannot_save(),
                cells.ty().allocation_type(cells.shape)?
            );
        }
        match format {
            Format::Npy => self.files.add(path, npy::encode(&cells).with_context(cannot_save)?),
            Format::Raw => {
                ensure!(!cells.element.holds_pointers(), "{}: a file cannot hold `{}`", cannot_save(), cells.element);
                self.files.add(path, cells.into_raw())
            }
            Format::Picture(format) => {
                let draft = picture::Draft::new(cells, path, format, source, self.alpha).with_context(cannot_save)?;
                self.files.add_later(path, || draft.encode())
            }
        }
    }
}

//! DATA: the ways in which a command line names an allocation, and the files that hold one.

mod cells;
mod npy;
mod picture;
pub mod shape;
mod types;

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use image::ImageFormat;
use rsc_ir::interface::{DataType, Number};
use rsc_runtime::Shape;

use crate::files::Files;
pub use cells::Cells;
pub use types::Types;

/// What an image holds unless something says otherwise.
pub const PIXEL: DataType = DataType::Number(Number::U8, 4);

/// An allocation, as written on the command line.
#[derive(Clone, Debug, PartialEq)]
pub enum Data {
    /// `[TYPE:]FILE`
    File(DataFile),
    /// `TYPE[WxH]`
    Zeros { element: String, shape: Shape },
    /// `@NAME`
    Named(String),
}

impl FromStr for Data {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Some(name) = text.strip_prefix('@') {
            ensure!(is_name(name), "`@` must be followed by a name of letters, digits and `_`");
            return Ok(Self::Named(name.to_owned()));
        }
        match text.strip_suffix(']').and_then(|text| text.split_once('[')) {
            Some((element, shape)) => Ok(Self::Zeros { element: element.to_owned(), shape: shape::parse(shape)? }),
            None => text.parse().map(Self::File),
        }
    }
}

impl fmt::Display for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(file) => file.path.display().fmt(f),
            Self::Zeros { element, shape } => write!(f, "{element}[{shape}]"),
            Self::Named(name) => write!(f, "@{name}"),
        }
    }
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// An image or an array on disk.
#[derive(Clone, Debug, PartialEq)]
pub struct DataFile {
    /// The `TYPE:` before it.
    pub element: Option<String>,
    pub path: PathBuf,
}

impl FromStr for DataFile {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        // One letter is a drive.
        let typed = text.split_once(':').filter(|(name, _)| is_name(name) && (name.len() > 1 || !cfg!(windows)));
        let (element, path) = match typed.filter(|_| !Path::new(text).exists()) {
            Some((element, path)) => (Some(element.to_owned()), path),
            None => (None, text),
        };
        ensure!(!path.is_empty(), "the file's name is missing");
        Ok(Self { element, path: path.into() })
    }
}

enum Format {
    Npy,
    Picture(ImageFormat),
}

impl DataFile {
    /// Reads the file, by its content whatever its name. The element is its prefix, else `wanted`, else its own.
    pub fn load(&self, wanted: Option<&DataType>, types: &Types, files: &Files) -> Result<Cells> {
        let named = self.element.as_ref().map(|name| types.named(name)).transpose()?;
        let element = named.as_ref().or(wanted);
        let bytes = files.read(&self.path)?;
        let cells = match bytes.starts_with(npy::MAGIC) {
            true => npy::decode(&bytes, element),
            false => picture::decode(&bytes, element.unwrap_or(&PIXEL)),
        };
        cells.with_context(|| format!("cannot load {}", self.path.display()))
    }

    /// Fails if [`save`](Self::save) is sure to, so that no work is done in vain.
    pub fn check_destination(&self) -> Result<()> {
        self.format()?;
        crate::files::destination(&self.path).map(drop)
    }

    /// Encodes cells as the file's extension asks.
    pub fn save(&self, cells: &Cells, types: &Types, files: &mut Files) -> Result<()> {
        if let Some(name) = &self.element {
            ensure!(types.named(name)? == cells.element, "the cells are `{}`, not `{name}`", cells.element);
        }
        let bytes = match self.format()? {
            Format::Npy => npy::encode(cells),
            Format::Picture(format) => picture::encode(cells, format),
        };
        files.add(&self.path, bytes.with_context(|| format!("cannot save {}", self.path.display()))?)
    }

    fn format(&self) -> Result<Format> {
        match self.path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("npy") => Ok(Format::Npy),
            Some("png") => Ok(Format::Picture(ImageFormat::Png)),
            Some("jpg" | "jpeg") => Ok(Format::Picture(ImageFormat::Jpeg)),
            _ => bail!("cannot save {}: the name must end in .png, .jpg or .npy", self.path.display()),
        }
    }
}

//! DATA as it is written.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Result, ensure};
use rsc_runtime::Shape;

use super::cells::CellType;
use super::shape;
use super::types::Types;
use crate::files::STANDARD;

/// An allocation, as written on the command line.
#[derive(Clone, Debug, PartialEq)]
pub enum Data {
    /// `[TYPE:]FILE` or `TYPE[WxH]:FILE`
    File(DataFile),
    /// `TYPE[WxH]`, for zeros, or `TYPE[WxH]=1,2,3`
    New { element: String, shape: Shape, values: Option<String> },
    /// `@NAME`
    Named(String),
}

impl FromStr for Data {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Some(name) = text.strip_prefix('@') {
            ensure!(name.split(['.', '-']).all(is_name), "`@` must be followed by a name of letters, digits and `_`");
            return Ok(Self::Named(name.to_owned()));
        }
        match split_shape(text) {
            Some((element, shape, rest)) if rest.is_empty() || rest.starts_with('=') => {
                let values = rest.strip_prefix('=').map(str::to_owned);
                Ok(Self::New { element: element.to_owned(), shape: shape::parse(shape)?, values })
            }
            _ => text.parse().map(Self::File),
        }
    }
}

impl Data {
    pub fn file(&self) -> Option<&DataFile> {
        if let Self::File(file) = self { Some(file) } else { None }
    }
}

impl fmt::Display for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(file) => f.write_str(&file.text),
            Self::New { element, shape, .. } => write!(f, "{element}[{shape}]"),
            Self::Named(name) => write!(f, "@{name}"),
        }
    }
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// The three parts of `NAME[SHAPE]REST`.
fn split_shape(text: &str) -> Option<(&str, &str, &str)> {
    let (name, rest) = text.split_once('[').filter(|(name, _)| is_name(name))?;
    rest.split_once(']').map(|(shape, rest)| (name, shape, rest))
}

/// A file, perhaps with a type before it. Only the scripts' types can tell that from a name with a colon in it.
#[derive(Clone, Debug, PartialEq)]
pub struct DataFile {
    text: String,
}

/// What a [`DataFile`] means.
pub struct Located {
    pub ty: Option<CellType>,
    /// Given for a file of raw cells.
    pub shape: Option<Shape>,
    pub path: PathBuf,
}

impl FromStr for DataFile {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        ensure!(!text.is_empty() && !text.ends_with(':'), "the file's name is missing");
        Ok(Self { text: text.to_owned() })
    }
}

impl DataFile {
    /// Whether it is `-`, which stands for the present frame, standard input or standard output.
    pub fn is_standard(&self) -> bool {
        self.text.rsplit(':').next() == Some(STANDARD)
    }

    /// Whether it names another file for each of `--each`.
    pub fn varies(&self) -> bool {
        ["{}", "{stem}", "{name}"].iter().any(|placeholder| self.text.contains(placeholder))
    }

    /// `item` is the file of `--each`. Its name goes in last, so that nothing in it is taken for syntax.
    pub fn locate(&self, types: &Types, item: Option<&Path>) -> Result<Located> {
        let text = &self.text[..];
        let prefixed = text.split_once(':').filter(|_| !Path::new(text).exists());
        let (ty, shape, name) = match prefixed.map(|(prefix, name)| (split_shape(prefix), prefix, name)) {
            Some((Some((element, size, "")), _, name)) => {
                (Some(types.of_cells(element)?), Some(shape::parse(size)?), name)
            }
            Some((_, prefix, name)) => types.of_cells(prefix).map_or((None, None, text), |ty| (Some(ty), None, name)),
            None => (None, None, text),
        };
        Ok(Located { ty, shape, path: item.map_or_else(|| name.into(), |item| substitute(name, item)) })
    }
}

fn substitute(mut pattern: &str, item: &Path) -> PathBuf {
    let values = [("{}", Some(item.as_os_str())), ("{stem}", item.file_stem()), ("{name}", item.file_name())];
    let mut path = OsString::new();
    while let Some(start) = pattern.find('{') {
        let found = values.into_iter().find(|(placeholder, _)| pattern[start..].starts_with(placeholder));
        let (placeholder, value) = found.unwrap_or(("{", Some("{".as_ref())));
        path.push(&pattern[..start]);
        path.push(value.unwrap_or_default());
        pattern = &pattern[start + placeholder.len()..];
    }
    path.push(pattern);
    path.into()
}

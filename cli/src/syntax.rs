//! The small forms that the values of several options share.

use std::str::FromStr;

use anyhow::{Context, Result};

/// `@` and a name or a number.
#[derive(Clone, Debug)]
pub struct At<T>(pub T);

impl<T: FromStr<Err: Into<anyhow::Error>>> FromStr for At<T> {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        parse(text.strip_prefix('@').with_context(|| format!("write `@{text}`"))?).map(Self)
    }
}

pub fn parse<T: FromStr<Err: Into<anyhow::Error>>>(text: &str) -> Result<T> {
    text.parse().map_err(Into::into)
}

/// `KEY=VALUE`
pub fn assignment<K, V>(text: &str) -> Result<(K, V)>
where
    K: FromStr<Err: Into<anyhow::Error>>,
    V: FromStr<Err: Into<anyhow::Error>>,
{
    let (key, value) = text.split_once('=').context("it has no `=`")?;
    Ok((parse(key)?, parse(value)?))
}

/// A text file as any editor saves it, with plain line ends.
pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

//! The content of an allocation, in the memory of the command.

use anyhow::{Result, anyhow};
use rsc_ir::interface::DataType;
use rsc_runtime::Shape;

/// Cells with x fastest, each cell as large as its type, and no room between rows.
pub struct Cells {
    pub element: DataType,
    pub shape: Shape,
    pub bytes: Vec<u8>,
}

impl Cells {
    pub fn zeros(element: DataType, shape: Shape) -> Result<Self> {
        let size = shape.cells().saturating_mul(element.size().into());
        let size = u32::try_from(size).map_err(|_| anyhow!("`{element}[{shape}]` passes the limit of 4 GiB"))?;
        Ok(Self { element, shape, bytes: vec![0; size as usize] })
    }
}

//! Samplers: how `rsSample` reads an allocation.

use rsc_ir::Query;

/// How a sample between cells is computed. Only the last two read other mip levels than the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Filter {
    /// The nearest cell.
    Nearest = 0,
    /// A linear blend of the cells around.
    Linear = 1,
    /// `RS_SAMPLER_LINEAR_MIP_LINEAR`.
    LinearMipLinear = 2,
    /// `RS_SAMPLER_LINEAR_MIP_NEAREST`.
    LinearMipNearest = 5,
}

/// What lies past the edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Wrap {
    /// The image again.
    Repeat = 3,
    /// The cell at the edge.
    Clamp = 4,
    /// The image in a mirror.
    Mirror = 6,
}

/// What a script calls an `rs_sampler`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sampler {
    /// The filter at a level of detail above 0.
    pub minification: Filter,
    /// The filter otherwise.
    pub magnification: Filter,
    /// Along x.
    pub wrap_s: Wrap,
    /// Along y.
    pub wrap_t: Wrap,
    /// What `rsSamplerGetAnisotropy` returns; sampling ignores it.
    pub anisotropy: f32,
}

impl Sampler {
    /// One filter and one wrap for everything.
    pub const fn new(filter: Filter, wrap: Wrap) -> Self {
        Self { minification: filter, magnification: filter, wrap_s: wrap, wrap_t: wrap, anisotropy: 1.0 }
    }

    pub(crate) fn query(&self, query: Query) -> u32 {
        match query {
            Query::Minification => self.minification as u32,
            Query::Magnification => self.magnification as u32,
            Query::WrapS => self.wrap_s as u32,
            Query::WrapT => self.wrap_t as u32,
            Query::Anisotropy => self.anisotropy.to_bits(),
            _ => 0,
        }
    }
}

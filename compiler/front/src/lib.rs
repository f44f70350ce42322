//! The RenderScript front end of rsc: source text to IR.

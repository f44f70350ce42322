//! Lets relaxed `sin` and `cos` take the hardware's instruction, where that is far better than Vulkan asks.

use crate::abi::Device;
use rsc_ir::{Builder, ExitKind, Function, Module, Span};
use std::borrow::Cow;

/// The function by which the built-in library asks. As it is written there, it says no.
const QUESTION: &str = "__rsc_has_fine_sine";

/// The module with that answered for the device. NVIDIA gives its sine's error as 2^-21.
pub(crate) fn with_hardware_sine<'m>(module: &'m Module, device: &Device) -> Cow<'m, Module> {
    let is_question = |it: &Function| it.span == Span::NONE && it.name == QUESTION && it.params().is_empty();
    let mut module = Cow::Borrowed(module);
    if device.is_nvidia() && module.functions.iter().any(is_question) {
        for function in module.to_mut().functions.iter_mut().filter(|it| is_question(it)) {
            let mut b = Builder::like(function);
            let yes: Vec<_> = function.results.iter().map(|&ty| b.int(ty, 1)).collect();
            b.exit(ExitKind::Return, &yes);
            *function = b.finish();
        }
    }
    module
}

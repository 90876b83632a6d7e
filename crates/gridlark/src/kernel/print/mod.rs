//! The one printer. It turns kernels into C, OpenCL or CUDA, as the [`dialect`] table says.
//!
//! A kernel's parameters are found as it is printed: they are the buffers and the uniforms that it uses. Only numbers
//! and Gridlark's own names reach the text, and no name that a user chose ever does.

mod dialect;
mod expression;
mod function;
mod prelude;
mod statement;

use std::collections::BTreeMap;

use self::dialect::Spelling;
use self::function::{KernelText, Parameters, Printing, Strides};
use self::prelude::Needs;
use super::ir::Kernel;
use crate::plan::{Format, Layout, Target};

/// Prints the kernels of one module.
pub(super) struct Printer<'a> {
    target: &'a Target,
    spelling: &'static Spelling,
    /// Without them, the points of fields are shown by their coordinates.
    layouts: Option<&'a BTreeMap<Format, Layout>>,
    needs: Needs,
    text: String,
}

impl<'a> Printer<'a> {
    pub fn new(target: &'a Target, layouts: Option<&'a BTreeMap<Format, Layout>>) -> Self {
        Self { target, spelling: Spelling::of(target.dialect), layouts, needs: Needs::default(), text: String::new() }
    }

    /// With `folds_sizes`, a uniform that is the same for all launches becomes a constant.
    pub fn kernel(&mut self, kernel: &Kernel, folds_sizes: bool) -> Parameters {
        let (spelling, needs, layouts) =
            (self.spelling, &mut self.needs, self.layouts.into_iter().flatten().enumerate());
        let strides =
            layouts.map(|(number, (&format, it))| (format, Strides::new(number, format, it, folds_sizes))).collect();
        needs.lanes = kernel.lanes;
        let (uniforms, functions, text) = Default::default();
        let mut shared = KernelText { kernel, spelling, strides, needs, folds_sizes, uniforms, functions, text };
        let (definition, parameters) = Printing::new(&mut shared).kernel(self.target.max_arguments);
        self.text.extend([shared.text, definition]);
        parameters
    }

    /// The kernels alone.
    pub fn listing(self) -> String {
        self.text
    }

    /// The prelude that the kernels need, and the kernels. `largest_index` bounds the elements of every buffer.
    pub fn finish(self, largest_index: u128) -> String {
        self.needs.prelude(self.target, largest_index) + &self.text
    }
}

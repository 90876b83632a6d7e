//! One column of the atmosphere, as the scheme reads it.

use gridlark::prelude::*;

use crate::solar::variables::Variable;

/// What the scheme works from, in one column.
#[derive(Clone, Copy)]
pub struct Sky<'a> {
    pub model: &'a Model,
    pub column: Column,
    pub fields: &'a [Real; Variable::COUNT],
    /// The most that any column has.
    pub layers: usize,
}

impl Sky<'_> {
    /// A variable that has one value in the column.
    pub fn own(self, variable: Variable) -> Real {
        self.fields[variable as usize]
    }

    #[track_caller]
    pub fn at(self, variable: Variable, indices: impl gridlark::Indices) -> Real {
        self.column.read(self.own(variable), indices)
    }

    pub fn constant(self, value: f64) -> Real {
        self.model.constant(value).to_default_precision()
    }

    /// The run chooses its precision after the model is written. This is a constant by then, so only one arm is computed.
    pub fn by_precision(self, double: Real, single: Real) -> Real {
        (self.constant(1.0) + 1e-10).eq(1.0).select(single, double)
    }

    /// Far less than any flux that counts. Light never falls below it, since subnormal numbers are slow.
    pub fn faintest(self) -> Real {
        self.by_precision(self.constant(1e-40), self.constant(1e-12))
    }

    /// What is left of a beam after an optical path, down to about [`Self::faintest`].
    pub fn attenuation(self, path: Real) -> Real {
        self.exponent(path).exp()
    }

    pub fn exponent(self, path: Real) -> Real {
        (-path).max(self.by_precision(self.constant(-90.0), self.constant(-25.0)))
    }

    /// The levels at which the high, the middle and the low group of layers end. The last is the surface.
    pub fn group_ends(self) -> [Real; 3] {
        [
            self.own(Variable::FirstMiddleLayer) - 1.0,
            self.own(Variable::FirstLowLayer) - 1.0,
            self.own(Variable::Layers),
        ]
    }
}

/// A level's or a layer's number, to compare with those that the column is given.
pub fn number(index: Int) -> Real {
    index.to_real().to_default_precision()
}

/// One of three values, for the high, the middle or the low group.
pub fn of_group(group: Int, [high, middle, low]: [Real; 3]) -> Real {
    group.eq(0).select(high, group.eq(1).select(middle, low))
}

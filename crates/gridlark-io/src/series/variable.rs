//! What the files of a series hold: variables and their values.

/// File systems allow 255 bytes in a name, and NetCDF 256. A file's name also has a step and some endings.
const PLAIN_NAME_BYTES: usize = 160;

/// One index of a [`Variable`].
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    /// 0 for x, 1 for y and 2 for z. A plain index has none.
    pub(crate) direction: Option<usize>,
    pub(crate) length: usize,
    pub(crate) is_on_cells: bool,
    pub(crate) origin: f64,
    pub(crate) spacing: f64,
    pub(crate) unit: Option<String>,
}

impl Axis {
    /// Cells of size `spacing` along x, y or z, for a `direction` of 0, 1 or 2. The first begins at `origin`.
    ///
    /// # Panics
    /// If there is no such direction.
    pub fn cells(direction: usize, length: usize, origin: f64, spacing: f64) -> Self {
        assert!(direction < 3, "space has no direction {direction}");
        Self { direction: Some(direction), length, is_on_cells: true, origin, spacing, unit: None }
    }

    /// Like [`Self::cells`], for the nodes between them. The first lies at `origin`.
    pub fn nodes(direction: usize, length: usize, origin: f64, spacing: f64) -> Self {
        Self { is_on_cells: false, ..Self::cells(direction, length, origin, spacing) }
    }

    /// The numbers of a set of points, which do not lie along a line.
    pub fn points(length: usize) -> Self {
        Self { direction: None, ..Self::nodes(0, length, 0.0, 1.0) }
    }

    /// Gives the coordinate a unit.
    #[must_use]
    pub fn with_unit(self, unit: Option<&str>) -> Self {
        Self { unit: unit.map(str::to_owned), ..self }
    }

    pub(crate) fn name(&self) -> &'static str {
        self.direction.map_or("point", |direction| ["x", "y", "z"][direction])
    }

    pub(crate) fn coordinate(&self, index: usize) -> f64 {
        (index as f64 + if self.is_on_cells { 0.5 } else { 0.0 }) * self.spacing + self.origin
    }
}

/// How files store each value of a [`Variable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Element {
    /// A double.
    F64,
    /// A single.
    F32,
    /// A signed integer of 64 bits.
    I64,
    /// A byte that is 0 or 1.
    Bool,
}

impl Element {
    /// The size of one value.
    pub fn bytes(self) -> usize {
        match self {
            Self::F64 | Self::I64 => 8,
            Self::F32 => 4,
            Self::Bool => 1,
        }
    }
}

/// An array or a scalar that has values at each step of a series.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub(crate) name: String,
    pub(crate) element: Element,
    pub(crate) axes: Vec<Axis>,
    pub(crate) unit: Option<String>,
}

impl Variable {
    /// The fastest axis comes first, and a scalar has none.
    pub fn new(name: &str, element: Element, axes: Vec<Axis>) -> Self {
        Self { name: name.to_owned(), element, axes, unit: None }
    }

    /// Gives the values a unit.
    #[must_use]
    pub fn with_unit(self, unit: Option<&str>) -> Self {
        Self { unit: unit.map(str::to_owned), ..self }
    }

    /// Its name as files have it, with `_` for any character that a file system or a format might refuse.
    /// It is cut short at 160 bytes.
    pub fn plain_name(&self) -> String {
        let is_plain = |at: usize, it: char| it.is_alphanumeric() || (at > 0 && "-.".contains(it));
        let start = self.name.char_indices().take_while(|(at, it)| at + it.len_utf8() <= PLAIN_NAME_BYTES);
        let plain: String = start.map(|(at, it)| if is_plain(at, it) { it } else { '_' }).collect();
        if plain.is_empty() { "_".to_owned() } else { plain }
    }

    pub(crate) fn title(&self) -> String {
        titled(&self.name, self.unit.as_deref())
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.axes.iter().map(|axis| axis.length as u64).product::<u64>() * self.element.bytes() as u64
    }
}

/// Such as "pressure (Pa)".
pub(crate) fn titled(name: &str, unit: Option<&str>) -> String {
    match unit {
        Some(unit) if unit.contains('(') => format!("{name} [{unit}]"),
        Some(unit) => format!("{name} ({unit})"),
        None => name.to_owned(),
    }
}

/// What a series counts its time in.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Clock {
    /// There is no time but the number of the step.
    Steps,
    /// Time, with its unit if it has one.
    Time(Option<String>),
}

impl Clock {
    pub(crate) fn unit(&self) -> Option<&str> {
        if let Self::Time(unit) = self { unit.as_deref() } else { None }
    }

    /// Whether the time says nothing that the step does not.
    pub(crate) fn counts_steps(&self) -> bool {
        *self == Self::Steps || self.unit() == Some("step")
    }
}

/// Values of a [`Variable`], with x running fastest.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Values {
    /// For [`Element::F64`] and [`Element::F32`].
    Real(Vec<f64>),
    /// For [`Element::I64`].
    Int(Vec<i64>),
    /// For [`Element::Bool`].
    Bool(Vec<bool>),
}

impl Values {
    pub(crate) fn count(&self) -> usize {
        match self {
            Self::Real(values) => values.len(),
            Self::Int(values) => values.len(),
            Self::Bool(values) => values.len(),
        }
    }

    /// The nearest doubles.
    pub fn into_reals(self) -> Vec<f64> {
        match self {
            Self::Real(values) => values,
            Self::Int(values) => values.into_iter().map(|value| value as f64).collect(),
            Self::Bool(values) => values.into_iter().map(f64::from).collect(),
        }
    }
}

/// Rows of values to draw, the lowest first.
#[derive(Clone, Debug)]
pub(crate) struct Plane {
    pub shape: [usize; 2],
    pub values: Vec<f64>,
}

#[test]
fn plain_names_are_safe_in_a_path() {
    let plain = |name| Variable::new(name, Element::F64, Vec::new()).plain_name();
    assert_eq!(["θ_2", "source.x", "../a b*", ""].map(plain), ["θ_2", "source.x", "_._a_b_", "_"]);
}

//! The header of a NetCDF file in the classic format with 64-bit data, CDF-5. All its numbers are big-endian.

use crate::series::Element;

/// Where the header keeps the number of records.
pub const COUNT_OFFSET: usize = 4;

const DIMENSIONS: u32 = 0x0A;
const VARIABLES: u32 = 0x0B;
const ATTRIBUTES: u32 = 0x0C;
const TEXT_TYPE: u32 = 2;

pub type Attributes = Vec<(&'static str, String)>;

#[derive(Clone, Debug)]
pub struct Declaration {
    pub name: String,
    /// Positions in the list of dimensions, the slowest first.
    pub dimensions: Vec<usize>,
    pub attributes: Attributes,
    /// `None` for characters.
    pub element: Option<Element>,
    /// With padding, and for one record.
    pub bytes: u64,
}

/// A header with no records yet. The variables' values follow it in their order, so those with records must come last.
/// The dimension of the records has length 0.
pub fn header(dimensions: &[(String, usize)], attributes: &Attributes, variables: &[Declaration]) -> Vec<u8> {
    let encode = |mut begin: u64| {
        let mut out = Header(b"CDF\x05".to_vec());
        out.number(0);
        out.list(DIMENSIONS, dimensions, |out, (name, length)| out.text(name).number(*length as u64));
        out.attributes(attributes);
        out.list(VARIABLES, variables, |out, variable| {
            out.text(&variable.name).number(variable.dimensions.len() as u64);
            variable.dimensions.iter().for_each(|&dimension| out.number(dimension as u64));
            out.attributes(&variable.attributes);
            out.tag(variable.element.map_or(TEXT_TYPE, type_of)).number(variable.bytes);
            out.number(begin);
            begin += variable.bytes;
        });
        out.0
    };
    // Offsets have a fixed width, so a first pass gives the length.
    encode(encode(0).len() as u64)
}

fn type_of(element: Element) -> u32 {
    match element {
        Element::Bool => 1,
        Element::F32 => 5,
        Element::F64 => 6,
        Element::I64 => 10,
    }
}

struct Header(Vec<u8>);

impl Header {
    fn tag(&mut self, tag: u32) -> &mut Self {
        self.0.extend(tag.to_be_bytes());
        self
    }

    fn number(&mut self, number: u64) {
        self.0.extend(number.to_be_bytes());
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.number(text.len() as u64);
        self.0.extend(text.bytes());
        self.0.resize(self.0.len().next_multiple_of(4), 0);
        self
    }

    fn list<T>(&mut self, tag: u32, items: &[T], mut encode: impl FnMut(&mut Self, &T)) {
        self.tag(if items.is_empty() { 0 } else { tag }).number(items.len() as u64);
        items.iter().for_each(|item| encode(self, item));
    }

    fn attributes(&mut self, attributes: &Attributes) {
        self.list(ATTRIBUTES, attributes, |out, (name, value)| {
            out.text(name).tag(TEXT_TYPE).text(value);
        });
    }
}

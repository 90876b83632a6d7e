//! The four look-up tables of the scheme: NASA's own from files, or else a fit to them.

mod fit;
#[rustfmt::skip]
mod fitted;

use std::path::Path;

use gridlark_io::{ReadError, SheetReader};

/// How clouds are thinned for direct and for diffuse light, and what CO2 absorbs in its weak and its strong bands.
#[derive(Clone, Debug, PartialEq)]
pub struct Tables([Vec<f64>; 4]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup {
    Direct,
    Diffuse,
    Weak,
    Strong,
}

impl Lookup {
    pub const ALL: [Self; 4] = [Self::Direct, Self::Diffuse, Self::Weak, Self::Strong];

    /// That of its state and its file.
    pub fn name(self) -> &'static str {
        ["cloud_scaling_direct", "cloud_scaling_diffuse", "co2_weak_bands", "co2_strong_bands"][self as usize]
    }

    /// The first index runs along a row of its file.
    pub fn shape(self) -> &'static [usize] {
        &fit::SHAPES[self as usize][..self.headings().len()]
    }

    /// The stem of the headings along a row, and then the headings of the other indices.
    fn headings(self) -> &'static [&'static str] {
        [&["cover", "i_tau", "i_mu"][..], &["cover", "i_tau"], &["water", "i_co2"], &["pressure", "i_co2"]]
            [self as usize]
    }

    fn read(self, folder: &Path) -> Result<Vec<f64>, ReadError> {
        let ([stem, keys @ ..], [width, lengths @ ..]) = (self.headings(), self.shape()) else { unreachable!() };
        let entries: Vec<String> = (0..*width).map(|index| format!("{stem}_{index}")).collect();
        let required: Vec<&str> = keys.iter().copied().chain(entries.iter().map(String::as_str)).collect();
        let mut sheet = SheetReader::open(folder.join(format!("{}.csv", self.name())), &required)?;
        let columns: Vec<usize> = required.iter().filter_map(|heading| sheet.column(heading)).collect();

        let mut rows = vec![Vec::new(); lengths.iter().product()];
        while sheet.advance()? {
            let mut cell = |column: usize, is_valid: &dyn Fn(f64) -> bool, rule: String| {
                let value = sheet.number(column)?.filter(|&value| is_valid(value));
                value.ok_or_else(|| {
                    sheet.fault(sheet.row(), column, format!("`{:.40}` should be {rule}", sheet.text(column)))
                })
            };
            let mut row = 0;
            for (&column, &length) in columns.iter().zip(lengths).rev() {
                let is_index = |value: f64| value.fract() == 0.0 && (0.0..length as f64).contains(&value);
                row = row * length + cell(column, &is_index, format!("an index from 0 to {}", length - 1))? as usize;
            }
            let is_entry = |value: f64| value.abs() <= 2.0;
            let entries = columns[keys.len()..].iter().map(|&column| cell(column, &is_entry, "a fraction".to_owned()));
            if !std::mem::replace(&mut rows[row], entries.collect::<Result<_, _>>()?).is_empty() {
                return Err(sheet.fault(sheet.row(), columns[0], "an earlier row has the same indices"));
            }
        }
        match rows.iter().filter(|row| !row.is_empty()).count() {
            found if found == rows.len() => Ok(rows.concat()),
            found => Err(sheet.fault(
                sheet.row(),
                columns[0],
                format!("the table ends after {found} of {} rows", rows.len()),
            )),
        }
    }
}

impl Tables {
    /// Gridlark's own fit to NASA's tables.
    pub fn fitted() -> Self {
        Self(std::array::from_fn(|table| fit::evaluate(table, fitted::TERMS[table])))
    }

    /// Reads NASA's tables from these files, whose indices start at 0.
    ///
    /// | File | Columns | NASA's array |
    /// |---|---|---|
    /// | `cloud_scaling_direct.csv` | `i_mu` (0 to 10), `i_tau` (0 to 8), `cover_0` to `cover_10` | `caib` |
    /// | `cloud_scaling_diffuse.csv` | `i_tau`, `cover_0` to `cover_10` | `caif` |
    /// | `co2_weak_bands.csv` | `i_co2` (0 to 42), `water_0` to `water_36` | `cah` |
    /// | `co2_strong_bands.csv` | `i_co2` (0 to 61), `pressure_0` to `pressure_100` | `coa` |
    pub fn read(folder: impl AsRef<Path>) -> Result<Self, ReadError> {
        let folder = folder.as_ref();
        let [direct, diffuse, weak, strong] = Lookup::ALL.map(|lookup| lookup.read(folder));
        Ok(Self([direct?, diffuse?, weak?, strong?]))
    }

    /// Those of each table, in the order that [`Self::read`] names the files, and row by row.
    #[doc(hidden)]
    pub fn entries(&self) -> [&[f64]; 4] {
        self.0.each_ref().map(Vec::as_slice)
    }
}

#[test]
fn a_damaged_table_is_refused_or_whole() {
    let (lookup, fitted) = (Lookup::Diffuse, Tables::fitted());
    let (width, entries) = (lookup.shape()[0], fitted.entries()[lookup as usize]);
    let header = String::from_iter((0..width).map(|index| format!(",cover_{index}")));
    let row = |(index, row): (usize, &[f64])| format!("{index}, {row:.3?}\n").replace(['[', ']'], "");
    let text = format!("i_tau{header}\n{}", String::from_iter(entries.chunks(width).enumerate().map(row)));
    crate::fuzz::fuzz("cloud_scaling_diffuse.csv", 400, &[text], |_, path| {
        let table = lookup.read(path.parent().unwrap())?;
        assert!(table.len() == entries.len() && table.iter().all(|entry| entry.is_finite()));
        Ok(())
    });
}

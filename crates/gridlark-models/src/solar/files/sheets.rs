//! A folder of `columns.csv` and `layers.csv`, which are read side by side.

use std::path::Path;

use gridlark_io::{ReadError, SheetReader};

use super::profile::{Profile, Profiles, quoted};
use super::units::{Measure, Unit, gases_by_mass};
use crate::solar::variables::{BANDS, Extent, MAX_LAYERS, Variable};
use crate::solar::{Atmosphere, BadValue};

const IRRADIANCE: &str = "solar_irradiance";
const PRESSURES: [&str; 2] = ["p_top", "p_bottom"];
/// These are part of the format, but say nothing that the scheme needs.
const IDLE: [&str; 2] = ["layer", "r_rain"];
/// A layer's bottom and the next one's top may differ by this share, as they do when they are rounded differently.
const SEAM: f64 = 1e-5;

/// In NetCDF, every name takes the room of the longest.
const MAX_NAME_BYTES: usize = 1000;

const BLANK_NAME: &str = "it is blank; every row needs a name, so remove any row of totals, and put units in the \
    headings, as in `humidity (g/kg)`";

struct Sheets {
    columns: SheetReader,
    layers: SheetReader,
    /// The place of each heading of a variable in its file. One by band has a heading for each.
    places: [Vec<Option<SheetColumn>>; Variable::COUNT],
    /// Those of [`PRESSURES`].
    pressure_places: [SheetColumn; 2],
    irradiance_place: SheetColumn,
    /// The cells that have been read of the present column, for each of `places`.
    cells: [Vec<Vec<Option<f64>>>; Variable::COUNT],
    /// Whether `layers` stands at a row that no column has taken yet.
    has_layer: bool,
}

/// The position of a heading, and the unit of the cells under it.
#[derive(Clone, Copy)]
struct SheetColumn {
    column: usize,
    unit: Unit,
}

/// A row of `layers.csv`.
struct LayerRow {
    row: u64,
    pressures: [f64; 2],
}

pub fn open(folder: &Path) -> Result<(Profiles, Vec<String>), ReadError> {
    let required = |extent: Extent, more: &[&'static str]| {
        let own = Variable::ALL.into_iter().filter(|it| it.is_required() && it.extent() == extent).map(Variable::name);
        more.iter().copied().chain(own).collect::<Vec<_>>()
    };
    let open = |file: &str, required: Vec<&str>| SheetReader::open_with_units(folder.join(file), &required);
    let columns = open("columns.csv", required(Extent::Column, &["name", IRRADIANCE]))?;
    let mut layers = open("layers.csv", required(Extent::Layer, &["name", "p_top", "p_bottom"]))?;
    let mut places: [Vec<Option<SheetColumn>>; Variable::COUNT] = Default::default();
    for (variable, places) in Variable::ALL.into_iter().zip(&mut places) {
        let sheet = if variable.extent() == Extent::Column { &columns } else { &layers };
        let find = |column: usize| SheetColumn::new(sheet, column, |text| Unit::of(variable, text, None));
        *places =
            headings(variable).iter().map(|it| sheet.column(it).map(find).transpose()).collect::<Result<_, _>>()?;
    }
    let [top, bottom] = PRESSURES
        .map(|it| SheetColumn::new(&layers, position(&layers, it), |text| Unit::parse(text, &[Measure::Pressure])));
    let pressure_places = [top?, bottom?];
    let irradiance_place =
        SheetColumn::new(&columns, position(&columns, IRRADIANCE), |text| Unit::parse(text, &[Measure::Irradiance]))?;

    let unknown = |sheet: &SheetReader, file: &str, is_by_column: bool, others: &[&str]| {
        let own = Variable::ALL.into_iter().filter(|it| (it.extent() == Extent::Column) == is_by_column);
        let known = own.flat_map(headings).chain(others.iter().map(|&it| it.to_owned()));
        let known: Vec<usize> = known.filter_map(|heading| sheet.column(&heading)).collect();
        let unknown = sheet.headings().iter().enumerate().filter(|(at, it)| !it.is_empty() && !known.contains(at));
        unknown.map(|(_, heading)| format!("{} in {file}", quoted(heading))).collect::<Vec<_>>()
    };
    let mut ignored = unknown(&columns, "columns.csv", true, &["name", IRRADIANCE]);
    ignored.extend(unknown(&layers, "layers.csv", false, &[&["name"][..], &PRESSURES, &IDLE].concat()));
    let cells = places.each_ref().map(|places| vec![Vec::new(); places.len()]);
    let mut sheets =
        Sheets { has_layer: layers.advance()?, columns, layers, places, pressure_places, irradiance_place, cells };
    Ok((Box::new(std::iter::from_fn(move || sheets.next().transpose())), ignored))
}

fn headings(variable: Variable) -> Vec<String> {
    match variable.extent() {
        Extent::Level => Vec::new(),
        Extent::LayerAndBand => (1..=BANDS).map(|band| format!("{}_{band}", variable.name())).collect(),
        _ => vec![variable.name().to_owned()],
    }
}

/// That of a required heading.
fn position(sheet: &SheetReader, heading: &str) -> usize {
    sheet.column(heading).expect("it is required")
}

impl SheetColumn {
    /// The sheet must still stand at its header.
    fn new(
        sheet: &SheetReader,
        column: usize,
        parse: impl Fn(&str) -> Result<Unit, String>,
    ) -> Result<Self, ReadError> {
        let unit = parse(sheet.unit(column)).map_err(|what| sheet.fault(sheet.row(), column, what))?;
        Ok(Self { column, unit })
    }

    fn number(self, sheet: &mut SheetReader) -> Result<Option<f64>, ReadError> {
        Ok(sheet.number(self.column)?.map(|value| self.unit.convert(value)))
    }

    fn required_number(self, sheet: &mut SheetReader) -> Result<f64, ReadError> {
        self.number(sheet)?.ok_or_else(|| sheet.fault(sheet.row(), self.column, "it is blank"))
    }
}

impl Sheets {
    fn next(&mut self) -> Result<Option<Profile>, ReadError> {
        let [own_name, its_name] = [&self.columns, &self.layers].map(|sheet| position(sheet, "name"));
        let order = "the two files must list their columns in the same order, and each one's layers together";
        if !self.columns.advance()? {
            let stray =
                format!("{} comes after all that columns.csv has; {order}", quoted(&self.layers.text(its_name)));
            return if self.has_layer { Err(self.layers.fault(self.layers.row(), its_name, stray)) } else { Ok(None) };
        }
        let (name, mut layers) = (self.columns.text(own_name), Vec::new());
        if name.is_empty() || name.contains(char::REPLACEMENT_CHARACTER) {
            let complaint = if name.is_empty() { BLANK_NAME } else { "it is not UTF-8; save the files as CSV UTF-8" };
            return Err(self.columns.fault(self.columns.row(), own_name, complaint));
        }
        if name.len() > MAX_NAME_BYTES {
            let complaint = format!("it is longer than {MAX_NAME_BYTES} bytes");
            return Err(self.columns.fault(self.columns.row(), own_name, complaint));
        }
        self.cells.iter_mut().flatten().for_each(Vec::clear);
        while self.has_layer && self.layers.text(its_name) == name {
            if layers.len() == MAX_LAYERS {
                return Err(self.layers.fault(
                    self.layers.row(),
                    its_name,
                    format!("{} has over {MAX_LAYERS} layers", quoted(&name)),
                ));
            }
            layers.push(self.read_layer()?);
            self.has_layer = self.layers.advance()?;
        }
        if self.has_layer && self.layers.text(its_name).is_empty() {
            return Err(self.layers.fault(self.layers.row(), its_name, BLANK_NAME));
        } else if layers.is_empty() {
            let found = match self.has_layer {
                true => format!("has {} in row {}; {order}", quoted(&self.layers.text(its_name)), self.layers.row()),
                false => "has ended".to_owned(),
            };
            let complaint = format!("the layers of {} are due, but layers.csv {found}", quoted(&name));
            return Err(self.columns.fault(self.columns.row(), own_name, complaint));
        }
        let rises = layers.windows(2).filter(|pair| pair[0].pressures[0] < pair[1].pressures[0]).count();
        if 2 * rises + 1 < layers.len() {
            layers.reverse();
            self.cells.iter_mut().flatten().for_each(|cells| cells.reverse());
        }
        self.profile(name, &layers).map(Some)
    }

    fn read_layer(&mut self) -> Result<LayerRow, ReadError> {
        let [top, bottom] = self.pressure_places;
        let pressures = [top.required_number(&mut self.layers)?, bottom.required_number(&mut self.layers)?];
        self.read_row(false).map(|()| LayerRow { row: self.layers.row(), pressures })
    }

    /// Adds the cells of the variables that belong to one of the two files.
    fn read_row(&mut self, is_by_column: bool) -> Result<(), ReadError> {
        let sheet = if is_by_column { &mut self.columns } else { &mut self.layers };
        for &variable in Variable::ALL.iter().filter(|it| (it.extent() == Extent::Column) == is_by_column) {
            for (place, cells) in self.places[variable as usize].iter().zip(&mut self.cells[variable as usize]) {
                cells.push(match *place {
                    Some(place) if variable.is_required() => Some(place.required_number(sheet)?),
                    Some(place) => place.number(sheet)?,
                    None => None,
                });
            }
        }
        Ok(())
    }

    fn profile(&mut self, name: String, layers: &[LayerRow]) -> Result<Profile, ReadError> {
        let row = self.columns.row();
        self.read_row(true)?;
        let pressures: Vec<f64> =
            layers.iter().map(|it| it.pressures[0]).chain([layers[layers.len() - 1].pressures[1]]).collect();
        let mut air = Atmosphere::new(1, layers.len()).with(Variable::Pressure, pressures);
        // The default cover follows from the condensates, so those come first.
        let (cover, others) = (Variable::CloudFraction, Variable::ALL.into_iter());
        for variable in others.filter(|&it| it != cover).chain([cover]) {
            let cells = self.cells[variable as usize].iter().flatten().copied();
            if cells.clone().any(|cell| cell.is_some()) {
                let filled = |(row, cell): (usize, Option<f64>)| cell.unwrap_or_else(|| air.default(variable, 0, row));
                let values: Vec<f64> = cells.enumerate().map(filled).collect();
                air = air.with(variable, values);
            }
        }

        let gases = [Variable::Humidity, Variable::Ozone];
        let [mut water, mut ozone] = gases.map(|gas| air.complete(gas).into_owned());
        gases_by_mass([&mut water, &mut ozone], gases.map(|gas| self.place(gas, None).unit));
        let air = air.with(gases[0], water).with(gases[1], ozone);

        let irradiance = self.irradiance_place.required_number(&mut self.columns)?;
        let mut profile = Profile { name, irradiance, air, warnings: Vec::new() };
        let stated = profile.air.value(Variable::Layers, 0, 0);
        if stated != layers.len() as f64 {
            let complaint =
                format!("it says {stated}, but {} has {} rows in layers.csv", quoted(&profile.name), layers.len());
            return Err(self.columns.fault(row, position(&self.columns, Variable::Layers.name()), complaint));
        }
        profile.admit_air().map_err(|bad| self.locate(&bad, layers))?;
        profile
            .admit_irradiance(IRRADIANCE)
            .map_err(|what| self.columns.fault(row, self.irradiance_place.column, what))?;
        match layers.windows(2).find(|it| (it[0].pressures[1] - it[1].pressures[0]).abs() > SEAM * it[1].pressures[0]) {
            Some([upper, lower]) => {
                let ([_, bottom], [top, _]) = (upper.pressures, lower.pressures);
                let complaint = format!(
                    "{bottom:?} should be the `p_top` of the layer below, which is {top:?} in row {}",
                    lower.row
                );
                Err(self.layers.fault(upper.row, position(&self.layers, PRESSURES[1]), complaint))
            }
            _ => Ok(profile),
        }
    }

    fn place(&self, variable: Variable, band: Option<usize>) -> SheetColumn {
        self.places[variable as usize][band.unwrap_or(0)].expect("it is required, or a value of it was given")
    }

    fn locate(&self, BadValue { variable, layer, band, reason, .. }: &BadValue, layers: &[LayerRow]) -> ReadError {
        let column = || self.place(*variable, *band).column;
        match *layer {
            None => self.columns.fault(self.columns.row(), column(), reason),
            Some(level) if *variable == Variable::Pressure => {
                let layer = level.min(layers.len() - 1);
                let is_disorder = layers[layer].pressures[0] >= layers[layer].pressures[1]
                    || layers[..layer].iter().any(|it| it.pressures == layers[layer].pressures);
                let hint = if is_disorder {
                    "; `p_top` is a layer's lesser pressure, and no two columns in a row may share a name"
                } else {
                    ""
                };
                self.layers.fault(
                    layers[layer].row,
                    position(&self.layers, PRESSURES[level - layer]),
                    format!("{reason}{hint}"),
                )
            }
            Some(layer) => self.layers.fault(layers[layer].row, column(), reason),
        }
    }
}

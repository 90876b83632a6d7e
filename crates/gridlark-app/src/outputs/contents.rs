//! What a run is to save, and in which series of files. All that can be wrong with the settings comes to light here.

use clap::ValueEnum;
use gridlark::{Dimension, Kind, Precision, Quantity, Role, Simulation};
use gridlark_io::series::{Axis, Clock, Csv, Element, Gif, NetCdf, Npy, Png, Series, Variable, Vti};

use super::config::{Format, SaveConfig};
use super::every::Every;
use super::record::Record;
use crate::{Case, Console, Error, Result};

/// Every file has these anyway.
const CLOCK: [&str; 2] = ["step", "time"];

#[derive(Debug)]
pub struct Contents {
    pub every: Every,
    pub fields: Vec<Quantity>,
    pub scalars: Vec<Quantity>,
    formats: Vec<Format>,
    config: SaveConfig,
    clock: Clock,
}

impl Contents {
    pub fn choose(config: SaveConfig, case: &Case, simulation: &Simulation, console: Console) -> Result<Self> {
        let known = simulation.quantities();
        let find_all = |names: &[String]| names.iter().map(|name| find(name, &known)).collect::<Result<Vec<_>>>();
        let mut usual = find_all(&[&case.diagnostics[..], &case.fields].concat())?;
        usual.retain(|quantity| config.names.is_none() || quantity.dimensions.is_empty());
        let (mut scalars, mut fields) = (Vec::new(), Vec::new());
        for quantity in usual.into_iter().chain(find_all(config.names.as_deref().unwrap_or_default())?) {
            let list = if quantity.dimensions.is_empty() { &mut scalars } else { &mut fields };
            if !list.contains(quantity) && !CLOCK.contains(&&*quantity.name) {
                list.push(quantity.clone());
            }
        }

        let every = config.every.unwrap_or(case.every);
        let usual = [(Format::Png, true), (Format::Gif, every != Every::End), (Format::Netcdf, config.names.is_some())];
        let usual = || usual.into_iter().filter_map(|(format, is_wanted)| is_wanted.then_some(format)).collect();
        let formats = config.format.clone().unwrap_or_else(usual);
        let clock = clock(simulation);
        let mut contents = Self { every, fields, scalars, formats, config, clock };
        contents.drop_what_no_format_holds(console)?;
        contents.check(&known, case.is_streamed)?;
        let has_style = contents.config.range.is_some() || contents.config.colours.is_some();
        if has_style && contents.fields.is_empty() && !case.styles_own_pictures {
            console.warn("`--range` and `--colours` do nothing, since they are for the fields that `--save` names");
        }
        Ok(contents)
    }

    pub fn is_empty(&self) -> bool {
        self.fields.is_empty() && self.scalars.is_empty()
    }

    /// Whether the values of fields are stored, and not only drawn.
    pub fn has_arrays(&self) -> bool {
        self.formats.iter().any(|format| matches!(format, Format::Vtk | Format::Netcdf | Format::Npy))
    }

    pub fn has_pictures(&self) -> bool {
        self.formats.iter().any(|format| matches!(format, Format::Png | Format::Gif))
    }

    /// The files that hold several values get their names from `record`.
    pub fn series(&self, title: &str, record: &mut Record) -> Vec<Box<dyn Series>> {
        let [fields, scalars] = [&self.fields, &self.scalars].map(|all| all.iter().map(variable).collect::<Vec<_>>());
        let (mut series, clock): (Vec<Box<dyn Series>>, _) = (Vec::new(), &self.clock);
        if !scalars.is_empty() {
            series.push(Box::new(Csv::new(&record.stem("diagnostics", "csv", &scalars), &scalars, clock)));
        }
        if self.formats.contains(&Format::Netcdf) && !self.is_empty() {
            let all = [&fields[..], &scalars].concat();
            series.push(Box::new(NetCdf::new(&record.stem("fields", "nc", &all), title, &all, clock)));
        }
        if self.formats.contains(&Format::Vtk) {
            let stem = |held: &[Variable]| match Some(&held[0]) == fields.iter().find(|field| Vti::holds(field)) {
                true => record.stem("fields", "pvd", held),
                false => record.stem(&format!("fields-{}", held[0].plain_name()), "pvd", held),
            };
            series.extend(Vti::group(&fields, stem).into_iter().map(|group| Box::new(group) as _));
        }
        for (field, style) in fields.iter().zip(self.fields.iter().map(|field| self.config.style(&field.name))) {
            let each = Format::value_variants().iter().filter(|format| self.formats.contains(format));
            series.extend(each.filter_map(|format| match format {
                Format::Npy => Some(Box::new(Npy::new(field)) as Box<dyn Series>),
                Format::Png => Some(Box::new(Png::new(field, clock, style))),
                Format::Gif => Some(Box::new(Gif::new(field, clock, style))),
                Format::Vtk | Format::Netcdf | Format::Csv => None,
            }));
        }
        series
    }

    fn drop_what_no_format_holds(&mut self, console: Console) -> Result<()> {
        for field in std::mem::take(&mut self.fields) {
            let is_off_grid = self.formats.contains(&Format::Vtk) && !Vti::holds(&variable(&field));
            let holds = |format: &Format| *format != Format::Csv && !(*format == Format::Vtk && is_off_grid);
            let reason = if is_off_grid { "VTK images hold no values on points" } else { "CSV holds only scalars" };
            if self.formats.iter().any(holds) {
                if is_off_grid {
                    console.warn(format_args!("`{}` is saved in the other formats only, since {reason}", field.name));
                }
                self.fields.push(field);
            } else if self.config.names.is_some() {
                return Err(Error::input(format!("cannot save `{}`, since {reason}; add netcdf or npy", field.name)));
            }
        }
        Ok(())
    }

    fn check(&self, known: &[Quantity], is_streamed: bool) -> Result<()> {
        if is_streamed {
            return self.config.check_streamed();
        }
        let Self { every, config, fields, .. } = self;
        let refuse = |message: String| Err(Error::input(message));
        if !every.is_valid() {
            return refuse(format!("the interval between outputs must be positive, and is {every:?}"));
        }
        if matches!(every, Every::Time(_)) && self.clock == Clock::Steps {
            return refuse("this model has no clock, so `--every` must be a number of steps".to_owned());
        }
        let needs_field = config.format.iter().flatten().any(|it| !matches!(it, Format::Csv | Format::Netcdf));
        let needs_any = config.format.is_some() || config.every.is_some_and(|every| every != Every::End);
        if fields.is_empty() && (needs_field || needs_any && self.is_empty()) {
            return refuse(format!("there is no field to save; give `--save` some of {}", list(known)));
        }
        for name in config.range.iter().flatten().filter_map(|range| range.name.as_ref()) {
            if !fields.contains(find(name, known)?) {
                return refuse(format!("`--range` names `{name}`, which is not among the fields to save"));
            }
        }
        let variables: Vec<Variable> = fields.iter().chain(&self.scalars).map(variable).collect();
        for (index, name) in variables.iter().map(Variable::plain_name).enumerate() {
            if variables[..index].iter().any(|other| other.plain_name() == name) {
                return refuse(format!("two of the values to save would both be named `{name}` in files"));
            }
            if self.formats.contains(&Format::Netcdf) && NetCdf::reserves(&name, &variables) {
                return refuse(format!("NetCDF needs the name `{name}` for a coordinate; choose another `--format`"));
            }
        }
        Ok(())
    }
}

fn find<'a>(name: &str, known: &'a [Quantity]) -> Result<&'a Quantity> {
    known.iter().find(|quantity| quantity.name == name).ok_or_else(|| {
        let distance = |it: &&Quantity| strsim::damerau_levenshtein(&name.to_lowercase(), &it.name.to_lowercase());
        let nearest = known.iter().min_by_key(distance).filter(|it| 3 * distance(it) <= name.chars().count() + 1);
        let hint =
            nearest.map_or_else(|| format!("it has {}", list(known)), |it| format!("did you mean `{}`?", it.name));
        Error::input(format!("the model has no state or output named `{name}`; {hint}"))
    })
}

fn list(known: &[Quantity]) -> String {
    let changing = known.iter().filter(|quantity| quantity.role != Role::Parameter);
    let names = changing.map(|quantity| quantity.name.as_str()).filter(|name| !CLOCK.contains(name));
    names.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

pub fn clock(simulation: &Simulation) -> Clock {
    let unit = simulation.quantities().into_iter().find(|quantity| quantity.name == "time").and_then(|time| time.unit);
    if simulation.has_clock() { Clock::Time(unit) } else { Clock::Steps }
}

pub fn element(quantity: &Quantity) -> Element {
    match quantity.kind {
        Kind::Real(Precision::F32) => Element::F32,
        Kind::Int => Element::I64,
        Kind::Bool => Element::Bool,
        _ => Element::F64,
    }
}

pub fn variable(quantity: &Quantity) -> Variable {
    let axis = |it: &Dimension| match it.axis {
        Some(axis) if it.is_on_nodes => Axis::nodes(axis as usize, it.length, it.origin, it.spacing),
        Some(axis) => Axis::cells(axis as usize, it.length, it.origin, it.spacing),
        None => Axis::points(it.length),
    };
    let axes = quantity.dimensions.iter().map(|it| axis(it).with_unit(it.unit.as_deref())).collect();
    Variable::new(&quantity.name, element(quantity), axes).with_unit(quantity.unit.as_deref())
}

//! A landslide from a host's arrays.

use gridlark_app::{Case, Console, Error, Result};
use gridlark_io::{Georeference, Raster};

use super::command::add_results;
use super::files::Files;
use super::sample::STANDARD_STEPS;
use super::{Rules, model};
use crate::{Field, Prepared};

/// The rows of both arrays run from the south. NaN marks a cell with no data.
pub fn prepare(
    [dem, source]: [Field; 2],
    cell_size: f64,
    rules: Rules,
    steps: Option<u64>,
    console: Console,
) -> Result<Prepared> {
    source.check_shape(dem.points)?;
    let place = Georeference::new(dem.points, [0.0; 2], [cell_size; 2]).map_err(Error::input)?;
    let raster = |field: Field| {
        let raster = Raster::new(place.clone(), field.values, None).map_err(Error::input)?;
        // The advice that follows the first line is for files.
        let explain = |error: String| {
            format!(
                "`{}`: {}\nhelp: mark cells that have no data with NaN",
                field.name,
                error.lines().next().unwrap_or_default()
            )
        };
        raster.check_markers().map_err(|error| Error::input(explain(error.to_string()))).map(|()| raster)
    };
    let (files, mut warnings) = (Files::new("`dem`".as_ref(), "`source`".as_ref()), Vec::new());
    let terrain =
        files.terrain(files.checked_altitudes(raster(dem)?, rules)?, raster(source)?, rules, &mut warnings)?;
    warnings.iter().for_each(|warning| console.warn(warning));
    Ok(Prepared {
        model: model(&terrain.slide(rules)),
        fields: &["thickness", "peak", "arrival"],
        case: Case::new("landslide").steps(steps.unwrap_or(STANDARD_STEPS)),
        start: Vec::new(),
        conclude: Box::new(move |run, stop| {
            let mut report = run.finish()?;
            add_results(&mut report, run.simulation(), stop, (&terrain, rules), None, console).map(|()| report)
        }),
    })
}

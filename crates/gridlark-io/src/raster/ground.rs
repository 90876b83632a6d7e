//! The size and shape that a map's cells have on the ground, and how to make them square.

use super::projection::{Projection, Surface};
use super::{Georeference, Raster, advice, side_files};
use crate::Mismatch;

/// A map whose scale is this close to 1 is taken at its word, as surveyors and a GIS take UTM.
const TRUE_SCALE: f64 = 0.002;
/// By how much a square cell's sides may differ, and the cosine of its corner differ from 0. It admits the equal-area
/// grids of continents.
const SQUARE: f64 = 0.05;
/// By how much the area of a cell may differ from that of the one in the middle of the map.
const UNIFORM: f64 = 0.01;
/// Lengths are measured over this share of the globe's radius, whatever the size of a cell.
const BASELINE: f64 = 1e-5;
/// Cells smaller than a centimetre, on a map that would fit the globe, are more likely to be in degrees.
const SMALLEST_LIKELY_CELL: f64 = 0.01;
const EARTH_RADII: std::ops::Range<f64> = 6.35e6..6.4e6;

/// A cell on the ground, which is a parallelogram.
#[derive(Clone, Copy)]
struct Cell {
    /// Its width, and its height at right angles to that, in metres.
    size: [f64; 2],
    /// The cosine of the angle at its corner.
    skew: f64,
}

impl Cell {
    /// The cell that is so far across the map, from 0 in the south-west to 1 in the north-east.
    fn measure(place: &Georeference, surface: &Surface, across: [f64; 2]) -> Option<Self> {
        let projection = match surface {
            Surface::Plane(metres) => return Some(Self { size: place.cell_size().map(|it| it * metres), skew: 0.0 }),
            Surface::Globe(projection) => projection,
        };
        let (centre, step) = (place.centre_at(across), BASELINE * projection.radius / projection.metres_per_unit());
        let side = |axis: usize| {
            let end = |sign: f64| projection.locate([0, 1].map(|it| centre[it] + f64::from(it == axis) * sign * step));
            let [from, to] = [end(-0.5)?, end(0.5)?];
            Some([0, 1, 2].map(|it| (to[it] - from[it]) * place.cell_size()[axis] / step))
        };
        let dot = |first: [f64; 3], second: [f64; 3]| (0..3).map(|it| first[it] * second[it]).sum::<f64>();
        let [east, north] = [side(0)?, side(1)?];
        let [width, length] = [east, north].map(|side| dot(side, side).sqrt());
        let skew = dot(east, north) / (width * length);
        let size = [width, length * (1.0 - skew * skew).sqrt()];
        size.iter().all(|it| it.is_normal()).then_some(Self { size, skew })
    }

    fn area(self) -> f64 {
        self.size[0] * self.size[1]
    }

    fn is_oblong(self) -> bool {
        self.size[0].max(self.size[1]) > (1.0 + SQUARE) * self.size[0].min(self.size[1])
    }
}

const MIDDLE: [f64; 2] = [0.5; 2];

impl Georeference {
    /// The width and the height on the ground of the cell in the middle of the map, in metres.
    ///
    /// It allows for the unit of the coordinates, and for the scale of the projection unless that is within 0.2 % of 1.
    /// Coordinates that have no system are metres. [`Raster::check_square_cells`] tells whether the result is sound and
    /// holds for the whole map.
    pub fn cell_size_in_metres(&self) -> [f64; 2] {
        let unit = self.system().and_then(|system| system.metres_per_unit()).unwrap_or(1.0);
        let nominal = self.cell_size().map(|side| side * unit);
        let measured = self.surface().and_then(|surface| Cell::measure(self, &surface, MIDDLE)).map(|cell| cell.size);
        measured.filter(|size| (0..2).any(|it| (size[it] / nominal[it] - 1.0).abs() > TRUE_SCALE)).unwrap_or(nominal)
    }

    fn surface(&self) -> Option<Surface> {
        self.system().map_or(Some(Surface::Plane(1.0)), Surface::of)
    }

    /// The centre of the cell that is so far across the map.
    fn centre_at(&self, across: [f64; 2]) -> [f64; 2] {
        let corner = [self.west(), self.south()];
        [0, 1].map(|it| corner[it] + (0.5 + across[it] * (self.shape()[it] - 1) as f64) * self.cell_size()[it])
    }

    /// Whether it has no system, and its cells are tiny or a whole number of seconds of arc.
    fn seems_to_be_in_degrees(&self) -> bool {
        let is_whole = |value: f64| (value / value.round() - 1.0).abs() < 1e-4;
        let side = self.cell_size()[1];
        // A model in a laboratory has cells of whole millimetres too, but starts near 0.
        let may_be_model = is_whole(side * 1000.0) && self.west().abs().max(self.south().abs()) <= 1.0;
        let is_in_seconds = side <= 0.25 && is_whole(side * 3600.0) && !may_be_model;
        let fits_globe = self.west().abs().max(self.east().abs()) <= 361.0 && self.centre_at(MIDDLE)[1].abs() <= 90.0;
        self.system().is_none() && fits_globe && (side < SMALLEST_LIKELY_CELL || is_in_seconds)
    }
}

impl Raster {
    /// Fails unless its cells are squares of one size on the ground, as a model on a uniform grid takes them to be.
    /// Their sides may differ by 5 %, and their areas by 1 % from that in the middle of the map.
    ///
    /// The error has the `gdalwarp` command that resamples the raster, into its UTM zone if the projection is at fault.
    pub fn check_square_cells(&self) -> Result<(), Mismatch> {
        let (place, name) = (&self.georeference, self.name());
        let [dx, dy] = place.cell_size();
        if place.seems_to_be_in_degrees() {
            let cure = self.reprojection("-s_srs EPSG:4326 ", Projection::degrees().as_ref());
            return Err(Mismatch(format!(
                "{name} has no coordinate system, and its cells of {dy} look like degrees\n{cure}"
            )));
        }
        let surface = place.surface();
        let Some(fault) = surface
            .as_ref()
            .map_or(Some("its scale on the ground is not known".to_owned()), |it| distortion(place, it))
        else {
            return Ok(());
        };
        let nominal = [dx, dy].map(|side| side * self.metres_per_coordinate());
        let is_true_to_scale = surface.as_ref().and_then(|it| Cell::measure(place, it, MIDDLE)).is_some()
            && place.cell_size_in_metres() == nominal;
        let cure = if is_true_to_scale && (Cell { size: nominal, skew: 0.0 }).is_oblong() {
            let side = dx.min(dy);
            format!("help: resample it with: {}", advice::warp(&format!("-tr {side} {side}"), self.file()))
        } else {
            self.reprojection(&self.source_option(), surface.as_ref())
        };
        let system = place.system().map_or(String::new(), |system| format!(" is in {system}, and"));
        Err(Mismatch(format!("{name}{system} does not have square cells of one size: {fault}\n{cure}")))
    }

    /// The advice to project it into the UTM zone of its middle.
    fn reprojection(&self, source_option: &str, surface: Option<&Surface>) -> String {
        let place = &self.georeference;
        let target =
            surface.and_then(|surface| Some((utm_zone(place, surface)?, Cell::measure(place, surface, MIDDLE)?)));
        let Some((code, cell)) = target else {
            let command = advice::warp(&format!("{source_option}-t_srs EPSG:CODE"), self.file());
            return format!(
                "help: if that system is the right one, project it into a local one, such as its UTM zone, \
                 with: {command}"
            );
        };
        let side: f64 = format!("{:.1e}", cell.area().sqrt()).parse().expect("it was a number");
        let command = advice::warp(&format!("{source_option}-t_srs EPSG:{code} -tr {side} {side}"), self.file());
        format!("help: project it with: {command}")
    }

    /// Tells `gdalwarp` the coordinate system if it would not find that, since it would then just relabel the map.
    fn source_option(&self) -> String {
        let Some(system) = self.georeference.system().filter(|_| !self.shows_system) else { return String::new() };
        let prj = side_files::find(self.file(), "prj", side_files::replacing_extension).map(|it| advice::argument(&it));
        let code = system.epsg().filter(|_| system.vertical().is_none()).map(|code| format!("EPSG:{code}"));
        format!("-s_srs {} ", code.or(prj).unwrap_or_else(|| advice::quoted(system.text().unwrap_or_default())))
    }
}

/// What keeps the cells from being squares of one size.
fn distortion(place: &Georeference, surface: &Surface) -> Option<String> {
    let Some(middle) = Cell::measure(place, surface, MIDDLE) else {
        return Some("its coordinates lie outside the part of the world that the system covers".to_owned());
    };
    let points = [0.5, 0.0, 1.0].into_iter().flat_map(|y| [0.5, 0.0, 1.0].map(|x| [x, y]));
    let cells: Option<Vec<Cell>> = points.map(|across| Cell::measure(place, surface, across)).collect();
    let advice = "cut out the part that is needed, if it spans more than a few degrees";
    let Some(cells) = cells else { return Some(format!("its corners lie off the globe; {advice}")) };
    let change = cells.iter().map(|cell| (cell.area() / middle.area() - 1.0).abs()).fold(0.0, f64::max);
    if let Some(Cell { size: [width, height], .. }) = cells.iter().find(|cell| cell.is_oblong()) {
        Some(format!("they are {width:.2} × {height:.2} m on the ground"))
    } else if let Some(cell) = cells.iter().find(|cell| cell.skew.abs() > SQUARE) {
        Some(format!("they have corners of {:.0}° on the ground", cell.skew.abs().acos().to_degrees()))
    } else {
        (change > UNIFORM)
            .then(|| format!("their area changes by {:.1} % from the middle to the edge; {advice}", 100.0 * change))
    }
}

/// The EPSG code of the zone, or near a pole that of the polar system which takes the place of the zones.
fn utm_zone(place: &Georeference, surface: &Surface) -> Option<u32> {
    let Surface::Globe(projection) = surface else { return None };
    let [x, y, z] = projection.locate(place.centre_at(MIDDLE)).filter(|_| EARTH_RADII.contains(&projection.radius))?;
    let (longitude, latitude) = (y.atan2(x).to_degrees(), z.atan2(x.hypot(y)).to_degrees());
    let zone = (((longitude + 180.0) / 6.0) as u32).min(59) + 1;
    Some(match latitude {
        84.0.. => 5041,
        0.0.. => 32600 + zone,
        -80.0.. => 32700 + zone,
        _ => 5042,
    })
}

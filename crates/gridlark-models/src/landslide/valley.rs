//! The built-in case: a winding valley that ends in a basin. Its arithmetic gives the same bits on every machine.

use gridlark_io::{Georeference, Raster};

use super::Terrain;

/// That of the window which the stress case repeats.
const CELLS: [usize; 2] = [373, 359];
const CELL_SIZE: f64 = 10.0;
/// The centre of the slide, its half-width and half-length, all in cells, and its depth.
const SCAR: ([f64; 2], [f64; 2], f64) = ([236.0, 308.0], [16.0, 13.0], 17.0);

impl Terrain {
    /// A generated valley, with a slide high on its eastern side. The flow stays clear of the edges.
    pub fn valley() -> Self {
        let [columns, rows] = CELLS;
        let cells = || (0..rows).flat_map(|y| (0..columns).map(move |x| [x as f64, y as f64]));
        let place = Georeference::new(CELLS, [0.0; 2], [CELL_SIZE; 2]).expect("its size is sound");
        let dem = Raster::new(place, cells().map(altitude).collect(), None).expect("every cell has a value");
        Self::new(dem, cells().map(thickness).collect())
    }
}

fn altitude([x, y]: [f64; 2]) -> f64 {
    let upstream = y / CELLS[1] as f64;
    let stream = 170.0 + 45.0 * wave(y / 190.0 + 0.55) + 9.0 * wave(y / 67.0);
    let (aside, half_width) = (x - stream, 55.0 + 110.0 * (1.0 - upstream) * (1.0 - upstream));
    let floor = 500.0 + 750.0 * (upstream - 0.2) * (upstream - 0.2);
    let side = aside * aside / (aside * aside + half_width * half_width);
    let roughness: f64 = [48.0, 21.0, 9.0].iter().map(|size| size * noise([x / size, y / size])).sum();
    floor + (120.0 + 420.0 * upstream) * side + (0.06 + 1.3 * side) * roughness
}

fn thickness([x, y]: [f64; 2]) -> f64 {
    let (centre, radii, depth) = SCAR;
    let [across, along] = [(x - centre[0]) / radii[0], (y - centre[1]) / radii[1]];
    (depth * (1.0 - across * across - along * along)).max(0.0)
}

/// Rises from 0 to 1, and is level at both ends.
fn ease(share: f64) -> f64 {
    share * share * (3.0 - 2.0 * share)
}

/// Much like the cosine of so many turns.
fn wave(turns: f64) -> f64 {
    2.0 * ease((2.0 * turns.fract() - 1.0).abs()) - 1.0
}

/// Smooth hills of unit width, between 0 and 1.
fn noise([x, y]: [f64; 2]) -> f64 {
    let corner = |east: u64, north: u64| {
        let mixed = ((x as u64 + east) * 7919 + (y as u64 + north) * 104_729 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((mixed ^ (mixed >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 48) as f64 / 65536.0
    };
    let blend = |from: f64, to: f64, at: f64| from + (to - from) * ease(at.fract());
    blend(blend(corner(0, 0), corner(1, 0), x), blend(corner(0, 1), corner(1, 1), x), y)
}

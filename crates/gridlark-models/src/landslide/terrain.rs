//! A DEM and the mass that will move on it.

use std::sync::Arc;

use gridlark_io::{Georeference, Raster};

use super::{Map, Rules, Slide};

/// The ground before a slide, and the thickness of the part of it that will move.
#[derive(Clone, Debug)]
pub struct Terrain {
    dem: Arc<Raster>,
    source: Arc<Vec<f64>>,
}

impl Terrain {
    /// `source` lies as the DEM's values do, and is 0 where there is no material. It panics if their sizes differ.
    pub fn new(dem: Raster, source: Vec<f64>) -> Self {
        assert_eq!(dem.values().len(), source.len(), "the source must have the DEM's size");
        Self { dem: dem.into(), source: source.into() }
    }

    /// The altitudes.
    pub fn dem(&self) -> &Raster {
        &self.dem
    }

    /// The thicknesses.
    pub fn source(&self) -> &[f64] {
        &self.source
    }

    /// The slide under these rules. It shares the terrain's memory.
    pub fn slide(&self, rules: Rules) -> Slide {
        let (Self { dem, source }, cells, outside) = (self.clone(), self.shape(), rules.ground_at_nodata());
        let index = move |[x, y]: [usize; 2]| y * cells[0] + x;
        let ground: Map = Arc::new(move |cell| {
            let altitude = dem.values()[index(cell)];
            outside.filter(|_| dem.is_nodata(altitude)).unwrap_or(altitude)
        });
        let (source, Rules { epsilon, r, rest, .. }) = (Arc::new(move |cell| source[index(cell)]), rules);
        Slide { cells, ground, source, beyond: rules.ground_beyond_edges(), epsilon, r, rest }
    }

    pub(super) fn place(&self) -> &Georeference {
        self.dem.georeference()
    }

    pub(super) fn shape(&self) -> [usize; 2] {
        self.place().shape()
    }

    pub(super) fn is_nodata_at(&self, index: usize) -> bool {
        self.dem.is_nodata(self.dem.values()[index])
    }

    pub(super) fn cell_size_in_metres(&self) -> [f64; 2] {
        self.place().cell_size_in_metres()
    }
}

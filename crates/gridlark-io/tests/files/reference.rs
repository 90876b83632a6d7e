//! Other people's files, which are not distributed with Gridlark. `GRIDLARK_REFERENCE_DATA` names their folder.

use std::fs;

use gridlark_io::{Channel, GreyImage, Raster};
use toml::Table;

use crate::needs::reference_folder;

#[test]
fn rasters_read_as_gdal_reads_them() {
    let Some(folder) = reference_folder().map(|data| data.join("rasters")) else { return };
    let files: Table = fs::read_to_string(folder.join("expected.toml")).unwrap().parse().unwrap();
    assert!(files.len() >= 15);
    for (name, expected) in &files {
        let raster = Raster::read(folder.join(name)).unwrap();
        let place = raster.georeference();
        let ([columns, rows], [dx, dy]) = (place.shape(), place.cell_size());
        let in_file_order = raster.values().chunks(columns).rev().flatten().copied().enumerate();
        let cells: Vec<[f64; 3]> = in_file_order
            .filter(|&(_, value)| !raster.is_nodata(value))
            .map(|(index, value)| [value, (index / columns) as f64, (index % columns) as f64])
            .collect();
        let greatest = cells.iter().copied().reduce(|best, cell| if cell[0] > best[0] { cell } else { best }).unwrap();
        let sum = |term: fn(&[f64; 3]) -> f64| cells.iter().map(term).sum::<f64>();
        let number = |key: &str| expected.get(key).and_then(|it| it.as_float().or(it.as_integer().map(|it| it as f64)));
        let exact = [
            ("rows", rows as f64),
            ("cols", columns as f64),
            ("valid_cells", cells.len() as f64),
            ("min", cells.iter().map(|cell| cell[0]).fold(f64::INFINITY, f64::min)),
            ("max", greatest[0]),
            ("max_row", greatest[1]),
            ("max_col", greatest[2]),
        ];
        exact.into_iter().for_each(|(key, found)| assert_eq!(Some(found), number(key), "{key} of {name}"));
        let close = [
            ("west", place.west()),
            ("north", place.north()),
            ("dx", dx),
            ("dy", dy),
            ("sum", sum(|cell| cell[0])),
            ("sum_times_row", sum(|cell| cell[0] * cell[1])),
            ("sum_times_col", sum(|cell| cell[0] * cell[2])),
        ];
        for (key, found) in close {
            assert!((found / number(key).unwrap() - 1.0).abs() < 1e-12, "{key} of {name} is {found}");
        }
        assert_eq!(format!("{:?}", raster.nodata()), format!("{:?}", number("nodata")), "{name}");
        assert_eq!(place.system().and_then(|system| system.epsg()).map(f64::from), number("epsg"), "{name}");
        assert_eq!(place.is_in_degrees(), name.starts_with("degrees"), "{name}");
    }
}

#[test]
fn tessinas_bare_text_equals_its_grids() {
    let Some(data) = reference_folder() else { return };
    let read = |name: &str| Raster::read(data.join("landslide").join(name)).unwrap();
    for [bare, grid] in [["dem.txt", "dem.asc"], ["source.txt", "source.asc"]].map(|names| names.map(read)) {
        assert!(bare.values() == grid.values());
        assert_eq!((bare.georeference().shape(), grid.nodata()), ([496, 610], Some(0.0)));
        grid.check_same_grid(&read("thickness_4000.asc.gz")).unwrap();
    }
}

#[test]
fn the_photograph_has_its_checksum_in_both_formats() {
    let Some(folder) = reference_folder().map(|data| data.join("images")) else { return };
    let expected: Table = fs::read_to_string(folder.join("expected.toml")).unwrap().parse().unwrap();
    for name in ["camera.png", "camera.pgm"] {
        let pixels = GreyImage::read(folder.join(name), Channel::Luma).unwrap().into_pixels().into_u16();
        let sum = pixels.into_iter().zip(1..).map(|(value, weight)| i64::from(value) * weight).sum();
        assert_eq!(Some(sum), expected["camera"]["weighted_sum"].as_integer(), "{name}");
    }
}

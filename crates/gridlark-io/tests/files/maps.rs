//! Flows over relief, checked by their pixels.

use std::fs::File;
use std::io::BufReader;

use gridlark_io::{Raster, ReliefMap, Style};

use crate::{Folder, assert_says, raster_of};

const WHITE: [u8; 3] = [255; 3];
const VIRIDIS_TOP: [u8; 3] = [253, 231, 37];

/// The colour at each share of the way east and north across the map, which begins at the first long line of its frame.
fn picture(terrain: &Raster, flow: &Raster) -> impl Fn(f64, f64) -> [u8; 3] + use<> {
    let folder = Folder::new();
    let map = ReliefMap::new(terrain, "thickness", Some("m"), Style::default()).with_dry_up_to(0.01);
    map.write_png(folder.path("a.png"), flow.values(), 7).unwrap();
    let mut decoder = png::Decoder::new(BufReader::new(File::open(folder.path("a.png")).unwrap()));
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let width = reader.next_frame(&mut bytes).unwrap().width as usize;
    let rows: Vec<Vec<[u8; 3]>> = bytes.as_chunks().0.chunks(width).map(<[_]>::to_vec).collect();
    let is_line = |pixel: &[u8; 3]| *pixel == [51; 3];
    let top = rows.iter().position(|row| row.iter().filter(|it| is_line(it)).count() > 700).unwrap();
    let left = width / 2 - rows[top][..width / 2].iter().rev().take_while(|it| is_line(it)).count();
    let side = rows[top..].iter().take_while(|row| is_line(&row[left + 1]) || is_line(&row[left])).count() as f64;
    assert!((720.0..1620.0).contains(&side), "{side}");
    move |east, north| rows[top + ((1.0 - north) * side) as usize][left + (east * side) as usize]
}

#[test]
fn the_sun_is_in_the_north_west_and_nodata_is_blank() {
    let cone = |x: usize, y: usize| -5.0 * (x as f64 - 10.0).hypot(y as f64 - 10.0);
    let terrain = raster_of([20, 20], |x, y| if x < 3 && y < 3 { -9999.0 } else { cone(x, y) });
    let colour = picture(&terrain, &raster_of([20, 20], |x, y| if x > 16 && y > 16 { 2.0 } else { 0.01 }));
    let [lit, shaded] = [colour(0.25, 0.75), colour(0.75, 0.25)];
    assert!(lit == [lit[0]; 3] && lit != WHITE && lit[0] > shaded[0] + 60, "{lit:?} and {shaded:?}");
    assert_eq!([colour(0.07, 0.07), colour(0.93, 0.93)], [WHITE, VIRIDIS_TOP]);
}

#[test]
fn a_flow_one_cell_wide_survives_reduction() {
    let flow = raster_of([3300, 3300], |x, _| if x == 1651 { 1.0 } else { 0.0 });
    let colour = picture(&raster_of([3300, 3300], |_, _| 0.0), &flow);
    assert!((980..1020).any(|at| colour(f64::from(at) / 2000.0, 0.5) == VIRIDIS_TOP));
    assert_ne!(colour(0.45, 0.5), VIRIDIS_TOP);
}

#[test]
fn an_animation_grows_resumes_and_begins_anew() {
    let folder = Folder::new();
    let (path, map) =
        (folder.path("a.gif"), ReliefMap::new(&raster_of([2, 2], |_, _| 0.0), "h", None, Style::default()));
    let frames = || gif::Decoder::new(File::open(&path).unwrap()).unwrap().into_iter().map(Result::unwrap).count();
    let mut gif = map.begin_gif(&path, [0.0, 1.0]).unwrap();
    for (step, count) in [(0, 1), (10, 2), (10, 2), (20, 3)] {
        gif.append(&[0.5; 4], step).unwrap();
        assert_eq!(frames(), count);
    }
    assert_says(&gif.append(&[0.5; 3], 30).unwrap_err().to_string(), "3 values do not fill a terrain of 2 × 2");
    map.resume_gif(&path, [0.0, 1.0], 0).unwrap().append(&[0.5; 4], 5).unwrap();
    assert_eq!(frames(), 2);
    map.begin_gif(&path, [0.0, 1.0]).unwrap().append(&[0.5; 4], 0).unwrap();
    assert_eq!(frames(), 1);
}

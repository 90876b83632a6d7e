//! The image that is filtered when none is given: polished balls on a chequered floor, drawn by tracing rays.
//!
//! It takes only arithmetic and square roots, so it has the same pixels on every machine.

use gridlark_io::{GreyImage, Pixels};

type Vector = [f64; 3];

const SIZE: [usize; 2] = [1200, 800];
/// x points right, y up from the floor, and z away from the eye.
const EYE: Vector = [0.0, 2.4, -7.0];
/// The distance from the eye to the picture, in picture widths.
const FOCAL_LENGTH: f64 = 1.1;
/// How far below the top of the picture the horizon lies, as a share of its height.
const HORIZON: f64 = 0.16;
const TOWARDS_SUN: Vector = [-0.48, 0.8, -0.36];
/// The floor has half faded into the sky at this distance, before its squares shrink to a pixel.
const HAZE_DISTANCE: f64 = 17.0;
const SKY: f64 = 0.8;
const REFLECTIONS: u32 = 3;
/// A ray ignores what is nearer than this, so that it leaves the surface on which it starts.
const NEAREST: f64 = 1e-6;

struct Ball {
    centre: Vector,
    radius: f64,
    grey: f64,
    /// The share of its light that is a reflection.
    polish: f64,
}

const BALLS: [Ball; 4] = [
    Ball { centre: [0.1, 1.4, 1.4], radius: 1.4, grey: 0.1, polish: 0.7 },
    Ball { centre: [-1.9, 0.75, -0.6], radius: 0.75, grey: 1.0, polish: 0.25 },
    Ball { centre: [1.9, 0.6, -0.8], radius: 0.6, grey: 0.05, polish: 0.45 },
    Ball { centre: [0.3, 0.32, -1.7], radius: 0.32, grey: 1.0, polish: 0.1 },
];

/// Each pixel is the mean of four rays, which smooths the edges as a lens does.
pub fn image() -> GreyImage {
    let [width, height] = SIZE.map(|pixels| pixels as f64);
    let pixel = |index: usize| {
        let (column, row) = ((index % SIZE[0]) as f64, (index / SIZE[0]) as f64);
        let rays = [[0.125, 0.375], [0.625, 0.125], [0.375, 0.875], [0.875, 0.625]].map(|[right, down]| {
            let towards = [column + right - 0.5 * width, HORIZON * height - row - down, FOCAL_LENGTH * width];
            brightness(EYE, unit(towards), REFLECTIONS)
        });
        (255.0 * rays.iter().sum::<f64>() / 4.0).round() as u8
    };
    let pixels = Pixels::U8((0..SIZE[0] * SIZE[1]).map(pixel).collect());
    GreyImage::new(SIZE, pixels).expect("there is a value for each pixel")
}

/// What is seen from `origin` in `direction`, from 0 for black to 1 for white.
fn brightness(origin: Vector, direction: Vector, reflections: u32) -> f64 {
    if let Some((distance, ball)) = first_ball(origin, direction) {
        let point = moved(origin, distance, direction);
        let normal = unit(moved(point, -1.0, ball.centre));
        let mirrored = moved(direction, -2.0 * dot(direction, normal), normal);
        let reflection = if reflections > 0 { brightness(point, mirrored, reflections - 1) } else { SKY };
        (1.0 - ball.polish) * ball.grey * light(point, normal) + ball.polish * reflection
    } else if direction[1] < 0.0 {
        let distance = -origin[1] / direction[1];
        let point = moved(origin, distance, direction);
        // The squares are turned, so that their edges run neither along the rows nor along the columns.
        let [u, v] = [0.8 * point[0] + 0.6 * point[2], 0.8 * point[2] - 0.6 * point[0]];
        let grey = if (u.floor() + v.floor()) % 2.0 == 0.0 { 0.9 } else { 0.55 };
        let square = (distance / HAZE_DISTANCE) * (distance / HAZE_DISTANCE);
        SKY + (grey * light(point, [0.0, 1.0, 0.0]) - SKY) / (1.0 + square * square)
    } else {
        SKY + (1.0 - SKY) * direction[1]
    }
}

/// What falls on a surface: some light from the sky, and the sun's unless a ball is in the way.
fn light(point: Vector, normal: Vector) -> f64 {
    let sun = if first_ball(point, TOWARDS_SUN).is_none() { dot(normal, TOWARDS_SUN).max(0.0) } else { 0.0 };
    0.45 + 0.55 * sun
}

/// The ball that a ray meets first, and the distance to it.
fn first_ball(origin: Vector, direction: Vector) -> Option<(f64, &'static Ball)> {
    let hit = |ball: &'static Ball| {
        let to_centre = moved(ball.centre, -1.0, origin);
        let along = dot(to_centre, direction);
        // For a ray that misses, the root is NaN.
        let distance = along - (along * along - dot(to_centre, to_centre) + ball.radius * ball.radius).sqrt();
        (distance > NEAREST).then_some((distance, ball))
    };
    BALLS.iter().filter_map(hit).min_by(|a, b| a.0.total_cmp(&b.0))
}

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn moved(from: Vector, distance: f64, along: Vector) -> Vector {
    [from[0] + distance * along[0], from[1] + distance * along[1], from[2] + distance * along[2]]
}

fn unit(vector: Vector) -> Vector {
    moved([0.0; 3], 1.0 / dot(vector, vector).sqrt(), vector)
}

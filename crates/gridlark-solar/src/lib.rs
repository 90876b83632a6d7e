//! [`Solver`] for C and Fortran. `include/gridlark_solar.h` describes the functions.

mod guard;

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_int};
use std::path::Path;
use std::{ptr, slice};

use gridlark::{Cluster, Device, Precision};
use gridlark_models::solar::{Atmosphere, Flux, Solver, Tables, Variable};

use self::guard::{Failure, LAST_MESSAGE, guarded};

thread_local! {
    static LAST_WARNINGS: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Compiles the scheme.
///
/// # Safety
/// Each pointer is null or valid, and the strings end in a zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gridlark_solar_create(
    solver: *mut *mut Solver,
    layers: c_int,
    batch: c_int,
    bits: c_int,
    device: *const c_char,
    threads: c_int,
    tables: *const c_char,
) -> c_int {
    guarded(|| {
        // SAFETY: the caller vouches for the pointers.
        let (solver, device, tables) = unsafe { (solver.as_mut(), text("device", device), text("tables", tables)) };
        let solver = solver.ok_or_else(|| Failure::bad_input("`solver` is NULL"))?;
        *solver = ptr::null_mut();
        let precision = match bits {
            64 => Precision::F64,
            32 => Precision::F32,
            _ => return Err(Failure::bad_input(format!("`bits` should be 64 or 32, not {bits}"))),
        };
        let tables = tables?.map_or_else(|| Ok(Tables::fitted()), |folder| Tables::read(Path::new(folder)));
        let (layers, batch, tables) =
            (count("layers", layers)?, count("batch", batch)?, tables.map_err(Failure::bad_input)?);
        let device = match (device?, count("threads", threads)?) {
            (name, 0) => Device::open(name.unwrap_or("auto"))?,
            (Some("cpu"), threads) => Device::cpu_with_threads(threads)?,
            _ => return Err(Failure::bad_input("`threads` should be 0 unless `device` is \"cpu\"")),
        };
        // Under MPI, the ranks and their columns belong to the host.
        *solver = Box::into_raw(Box::new(Solver::new(Cluster::alone(device), batch, layers, precision, &tables)?));
        Ok(())
    })
}

/// Says whether columns with a low top get standard air above them.
///
/// # Safety
/// `solver` is null or valid, and no other thread is using it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gridlark_solar_set_air_above(solver: *mut Solver, is_added: c_int) -> c_int {
    guarded(|| {
        // SAFETY: only this thread has it.
        let solver = unsafe { solver.as_mut() }.ok_or_else(|| Failure::bad_input("`solver` is NULL"))?;
        solver.set_air_above(is_added != 0);
        Ok(())
    })
}

/// Finds the fluxes.
///
/// # Safety
/// Each pointer is null or has the length that the header gives, and no other thread is using `solver`.
#[unsafe(no_mangle)]
#[rustfmt::skip]
pub unsafe extern "C" fn gridlark_solar_run(
    solver: *mut Solver, columns: c_int,
    mu0: *const f64, co2: *const f64, albedo_uv_direct: *const f64, albedo_uv_diffuse: *const f64,
    albedo_nir_direct: *const f64, albedo_nir_diffuse: *const f64,
    pressure: *const f64, temperature: *const f64, humidity: *const f64, ozone: *const f64, cloud_fraction: *const f64,
    q_ice: *const f64, q_liquid: *const f64, q_rain: *const f64, q_snow: *const f64,
    r_ice: *const f64, r_liquid: *const f64, r_snow: *const f64,
    aer_tau: *const f64, aer_ssa: *const f64, aer_g: *const f64,
    layers: *const c_int, first_middle_layer: *const c_int, first_low_layer: *const c_int,
    net_all: *mut f64, net_clear: *mut f64, up_all: *mut f64, up_clear: *mut f64,
    net_band: *mut f64, direct_band: *mut f64, diffuse_band: *mut f64,
) -> c_int {
    use {Flux::*, Variable::*};
    let reals = [
        (Mu0, mu0), (Co2, co2), (AlbedoUvDirect, albedo_uv_direct), (AlbedoUvDiffuse, albedo_uv_diffuse),
        (AlbedoNirDirect, albedo_nir_direct), (AlbedoNirDiffuse, albedo_nir_diffuse),
        (Pressure, pressure), (Temperature, temperature), (Humidity, humidity), (Ozone, ozone), (CloudFraction, cloud_fraction),
        (QIce, q_ice), (QLiquid, q_liquid), (QRain, q_rain), (QSnow, q_snow),
        (RIce, r_ice), (RLiquid, r_liquid), (RSnow, r_snow),
        (AerTau, aer_tau), (AerSsa, aer_ssa), (AerG, aer_g),
    ];
    let integers = [(Layers, layers), (FirstMiddleLayer, first_middle_layer), (FirstLowLayer, first_low_layer)];
    let results = [
        (NetAll, net_all), (NetClear, net_clear), (UpAll, up_all), (UpClear, up_clear),
        (NetBand, net_band), (DirectBand, direct_band), (DiffuseBand, diffuse_band),
    ];
    // SAFETY: the caller vouches for the pointers.
    guarded(|| unsafe { run(solver, columns, &reals, &integers, &results) })
}

/// Frees a solver.
///
/// # Safety
/// It is null, or comes from [`gridlark_solar_create`] and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gridlark_solar_destroy(solver: *mut Solver) {
    guarded(|| {
        // SAFETY: the caller gives the box back.
        drop((!solver.is_null()).then(|| unsafe { Box::from_raw(solver) }));
        Ok(())
    });
}

/// Copies this thread's last error.
///
/// # Safety
/// `buffer` is null, or has room for `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gridlark_solar_message(buffer: *mut c_char, size: c_int) -> c_int {
    // SAFETY: the caller vouches for the room.
    LAST_MESSAGE.with_borrow(|message| unsafe { copy_out(message, buffer, size) })
}

/// Copies the warnings of this thread's last run, one on each line.
///
/// # Safety
/// `buffer` is null, or has room for `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gridlark_solar_warnings(buffer: *mut c_char, size: c_int) -> c_int {
    // SAFETY: the caller vouches for the room.
    LAST_WARNINGS.with_borrow(|warnings| unsafe { copy_out(warnings, buffer, size) })
}

/// Copies what fits of a text, with a final zero, and returns its whole length.
///
/// # Safety
/// `buffer` is null, or has room for `size` bytes.
unsafe fn copy_out(text: &str, buffer: *mut c_char, size: c_int) -> c_int {
    if !buffer.is_null() && size > 0 {
        let length = text.len().min(size as usize - 1);
        // SAFETY: those bytes and the zero fit.
        unsafe {
            buffer.copy_from_nonoverlapping(text.as_ptr().cast(), length);
            buffer.add(length).write(0);
        }
    }
    text.len().try_into().unwrap_or(c_int::MAX)
}

/// # Safety
/// As for [`gridlark_solar_run`].
unsafe fn run(
    solver: *mut Solver,
    columns: c_int,
    reals: &[(Variable, *const f64)],
    integers: &[(Variable, *const c_int)],
    results: &[(Flux, *mut f64)],
) -> Result<(), Failure> {
    LAST_WARNINGS.take();
    // SAFETY: only this thread has it.
    let solver = unsafe { solver.as_mut() }.ok_or_else(|| Failure::bad_input("`solver` is NULL"))?;
    let (columns, layers) = (count("columns", columns)?, solver.layers());
    let mut atmosphere = Atmosphere::new(columns, layers);
    for &(variable, start) in reals.iter().filter(|(_, start)| !start.is_null()) {
        // SAFETY: this is the length that the header gives.
        let values = unsafe { slice::from_raw_parts(start, columns * variable.extent().count(layers)) };
        atmosphere = atmosphere.with(variable, values);
    }
    for &(variable, start) in integers.iter().filter(|(_, start)| !start.is_null()) {
        // SAFETY: the header gives one of these for each column.
        let values = unsafe { slice::from_raw_parts(start, columns) };
        atmosphere = atmosphere.with(variable, values.iter().map(|&value| f64::from(value)).collect::<Vec<_>>());
    }
    let fluxes = solver.run(&atmosphere)?;
    drop(atmosphere);
    LAST_WARNINGS.set(fluxes.warnings().iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"));
    for &(flux, start) in results.iter().filter(|(_, start)| !start.is_null()) {
        // SAFETY: it has the length that the header gives. The inputs are no longer borrowed, so it may be one of them.
        unsafe { start.copy_from_nonoverlapping(fluxes.get(flux).as_ptr(), fluxes.get(flux).len()) };
    }
    Ok(())
}

/// # Safety
/// `start` is null, or a string that ends in a zero and outlives the result.
unsafe fn text<'a>(name: &str, start: *const c_char) -> Result<Option<&'a str>, Failure> {
    // SAFETY: the caller vouches for it.
    let text = (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }.to_str());
    text.transpose().map_err(|_| Failure::bad_input(format!("`{name}` is not UTF-8, or does not end in a zero")))
}

fn count(name: &str, value: c_int) -> Result<usize, Failure> {
    value.try_into().map_err(|_| Failure::bad_input(format!("`{name}` cannot be {value}")))
}

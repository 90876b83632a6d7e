//! Calls the solar scheme as a host model would, on a few columns at a time, and times that with its transfers.
//!
//! ```sh
//! cargo run --release --example solar_calls -- cuda
//! ```

use std::error::Error;
use std::time::Instant;

use gridlark::{Device, Precision};
use gridlark_models::solar::{Flux, Solver, Workload};

const CALLS: usize = 21;

fn main() -> Result<(), Box<dyn Error>> {
    let device = Device::open(&std::env::args().nth(1).unwrap_or("auto".to_owned()))?;
    let workload = Workload::find()?;
    println!("On {device}\ncolumns  ms a call (least, median, most)  columns/s  mean net flux at the top");
    for columns in [128, 256, 512, 1024] {
        let atmosphere = workload.atmosphere(columns)?;
        let mut solver = Solver::new(&device, columns, atmosphere.layers(), Precision::F64, workload.tables())?;
        let mean = solver.run(&atmosphere)?.get(Flux::NetAll)[..columns].iter().sum::<f64>() / columns as f64;

        let mut times = [0.0; CALLS];
        for time in &mut times {
            let began = Instant::now();
            solver.run(&atmosphere)?;
            *time = 1e3 * began.elapsed().as_secs_f64();
        }
        times.sort_by(f64::total_cmp);
        let [least, median, most] = [0, CALLS / 2, CALLS - 1].map(|rank| times[rank]);
        println!("{columns:7}{least:17.2}{median:8.2}{most:8.2}{:11.0}{mean:26.12}", 1e3 * columns as f64 / median);
    }
    Ok(())
}

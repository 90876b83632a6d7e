//! `Debug` for the types that hold whole pictures, or open files of other crates.

use std::fmt;

use crate::series::{Csv, Gif, NetCdf, Npy, Png, Vti};
use crate::{NetCdfReader, ReliefGif, ReliefMap, SheetReader};

macro_rules! by_name_only {
    ($($name:ident)+) => {$(
        impl fmt::Debug for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )+};
}

by_name_only!(Csv Gif NetCdf NetCdfReader Npy Png ReliefGif ReliefMap SheetReader Vti);

//! Cellular automata: their vocabulary, regions, narrow states and sleeping tiles.

mod narrow;
mod regions;
pub mod sleep;
mod vocabulary;

//! Cellular automata: their vocabulary, regions, narrow states and sleeping tiles.

#[path = "../common/mod.rs"]
mod common;
mod narrow;
mod regions;
mod sleep;
mod vocabulary;

#[allow(dead_code, reason = "only their models are tested")]
#[path = "../../../../examples"]
mod examples {
    pub mod life;
    pub mod mod2;
    pub mod sandpile;
}

use common::{compiled, complaint, everywhere, interpreted};

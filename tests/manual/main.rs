//! The manual's pages, and the examples that carry tests of their own.

#[path = "../support/needs.rs"]
mod needs;
#[path = "../../docs/tests.rs"]
mod pages;

#[allow(dead_code, reason = "their `main` is not tested")]
#[path = "../../examples"]
mod examples {
    mod maxwell;
    mod obstacle;
    mod shallow_water;
    mod spots;
    mod wave;
}

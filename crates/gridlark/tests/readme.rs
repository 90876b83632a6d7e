//! The README's first example runs as a doc test. This keeps the file in `examples` the same as it.

#[test]
fn the_first_example_is_the_heat_example_and_is_short() {
    let example = include_str!("../../../examples/heat.rs");
    let first = include_str!("../../../README.md").split("```rust\n").nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(first, example);
    assert!(example.lines().count() <= 25);
}

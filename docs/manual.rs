//! Has the tests compile and run the Rust in the manual.

macro_rules! pages {
    ($($page:ident)+) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!(stringify!($page), ".md"))]
        mod $page {}
    )+};
}

pages!(automata checkpoints clusters contributing formats installing language outputs tutorial);

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}

//! C-like text that indents itself by its braces.

/// Appends a formatted line to a [`Source`].
macro_rules! put {
    ($source:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $source.line(&line)
    }};
}
pub(super) use put;

#[derive(Default)]
pub(super) struct Source {
    pub text: String,
    depth: usize,
}

impl Source {
    pub fn line(&mut self, line: &str) {
        self.depth -= usize::from(line.starts_with('}'));
        self.text.extend(std::iter::repeat_n("    ", self.depth));
        self.text.push_str(line);
        self.text.push('\n');
        self.depth += usize::from(line.ends_with('{'));
    }

    pub fn close(&mut self, blocks: usize) {
        (0..blocks).for_each(|_| self.line("}"));
    }
}

/// `" + 3"`, `" - 3"` or nothing, to follow a term.
pub(super) fn plus(constant: i64) -> String {
    match constant {
        0 => String::new(),
        1.. => format!(" + {constant}"),
        _ => format!(" - {}", constant.unsigned_abs()),
    }
}

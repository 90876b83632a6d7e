//! Numbers and tables as text.

/// Speeds span many powers of ten, so a fixed number of decimals would not do.
pub fn three_digits(value: f64) -> String {
    let decimals = if value.is_normal() { (2.0 - value.log10().floor()).clamp(0.0, 9.0) as usize } else { 0 };
    format!("{value:.decimals$}")
}

pub fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Indented lines, each with a key and its value.
pub fn pairs(rows: &[(&str, String)]) -> String {
    let width = rows.iter().map(|(key, _)| key.chars().count()).max().unwrap_or(0);
    rows.iter().map(|(key, value)| format!("  {key:width$}  {value}")).collect::<Vec<_>>().join("\n")
}

/// The first `text_columns` are aligned to the left, and the others to the right. A short row is filled with dashes.
pub fn table(titles: &[&str], text_columns: usize, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut lines = vec![titles.iter().map(|&title| title.to_owned()).collect::<Vec<_>>()];
    lines.extend(rows);
    lines.iter_mut().for_each(|cells| cells.resize(titles.len(), "-".to_owned()));
    let width_of = |column: usize| lines.iter().map(|cells| cells[column].chars().count()).max().unwrap_or(0);
    let pad = |(column, cell): (usize, &String)| {
        let width = width_of(column);
        if column < text_columns { format!("{cell:<width$}") } else { format!("{cell:>width$}") }
    };
    let line = |cells: &Vec<String>| cells.iter().enumerate().map(pad).collect::<Vec<_>>().join("  ");
    lines.iter().map(line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_digits_at_any_scale() {
        assert_eq!([0.0, 0.001234, 1.0, 45.67, 12345.6].map(three_digits), ["0", "0.00123", "1.00", "45.7", "12346"]);
    }

    #[test]
    fn columns_line_up() {
        let rows = [vec!["µ".to_owned(), "123".to_owned()], vec!["longer".to_owned()]];
        assert_eq!(table(&["NAME", "N"], 1, rows), "NAME      N\nµ       123\nlonger    -");
    }
}

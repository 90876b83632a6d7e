//! `inputlu.data`, as people write it.

use gridlark_models::lu::{Class, Problem};

const SAMPLE: &str = include_str!("inputlu.data");

fn with_line(number: usize, text: &str) -> String {
    let mut lines = Vec::from_iter(SAMPLE.lines());
    lines[number - 1] = text;
    lines.join("\n")
}

fn complaint(text: &str) -> String {
    Problem::parse("inputlu.data", text.as_bytes()).unwrap_err().to_string()
}

#[test]
fn every_spelling_of_class_s_is_class_s() {
    for text in [
        SAMPLE.to_owned(),
        SAMPLE.replace('\n', "\r\n"),
        SAMPLE.replace('\n', "\r"),
        format!("\u{feff}{SAMPLE}\n\nanything"),
        with_line(1, "c***controls printing of the progress of iterations: ipr    inorm"),
        with_line(3, "   1,\t+50"),
        with_line(9, "5.0d-01"),
        with_line(9, ".5E0 ! seconds"),
        with_line(9, "5.-1"),
        with_line(12, "1.2D+00/"),
        with_line(15, "5*1.0e-08"),
        with_line(18, "12, 2*12"),
        with_line(18, "12\u{a0}12 12"),
    ] {
        let utf16 = Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes));
        for bytes in [text.as_bytes(), &utf16] {
            assert_eq!(Problem::parse("inputlu.data", bytes).unwrap(), Class::named('S').unwrap().problem(), "{text}");
        }
    }
}

#[test]
fn a_bad_value_is_named_with_its_line() {
    for (line, text, message) in [
        (3, "1 0", "inorm must be at least 1, not `0`"),
        (6, "50.5", "itmax must be a whole number, not `50.5`"),
        (9, "0", "dt must be above 0, not `0`"),
        (9, "NaN", "dt must be a finite number, not `NaN`"),
        (12, "2.0", "omega must be between 0 and 2, not `2.0`"),
        (12, "", "omega is missing; this line should give omega"),
        (18, "12 5 12", "ny must be at least 6, not `5`"),
        (18, "12 12", "nz is missing; this line should give nx, ny, nz"),
        (18, "12 12 999999999999", "999999999999 points along an axis are too many"),
    ] {
        assert_eq!(complaint(&with_line(line, text)), format!("inputlu.data:{line}: {message}"));
    }
}

/// Fortran would read 1, and go on.
#[test]
fn a_decimal_comma_is_refused() {
    assert_eq!(complaint(&with_line(12, "1,2")), "inputlu.data:12: `1,2` looks like a decimal comma; write a point");
    assert!(complaint(&with_line(15, "1,0e-08 1,0e-08 1,0e-08 1,0e-08 1,0e-08")).contains("decimal comma"));
}

#[test]
fn a_short_file_is_told_what_it_lacks() {
    let short = Vec::from_iter(SAMPLE.lines().take(16)).join("\n");
    assert_eq!(complaint(&short), "inputlu.data:18: the file has only 16 lines, and this one should give nx, ny, nz");
    assert!(complaint("").starts_with("inputlu.data:3: "));
}

#[test]
fn only_the_official_size_steps_and_dt_make_a_class() {
    let class = |line, text| {
        Class::of(&Problem::parse("inputlu.data", with_line(line, text).as_bytes()).unwrap()).map(|it| it.name)
    };
    assert_eq!(
        [class(12, "1.0"), class(6, "49"), class(9, "0.4"), class(18, "12 12 13")],
        [Some('S'), None, None, None]
    );
}

use super::*;
use crate::convection::lattice::T0;
use crate::convection::problem::Start;

/// Semicolons stand for line breaks.
fn parse(text: &str) -> Result<(Problem, Vec<InputError>), InputError> {
    Problem::parse("case.toml", text.replace("; ", "\n").as_bytes())
}

#[test]
fn mistakes_are_refused_at_their_line() {
    let mistakes = [
        ("kind = 'rayleigh_taylor'; nx = 32; gravty = 1e-3", 3, "no key `gravty`; did you mean `gravity`?"),
        ("kind = 'rayleigh_benard'; rayleigh_number = 1e4", 2, "did you mean `rayleigh`?"),
        ("kind = 'periodic_box'; NX = 8", 2, "did you mean `nx`?"),
        ("kind = 'periodic_box'; width = 2", 2, "its keys are kind, steps, nx, ny, tau"),
        ("# a; [rayleigh_taylor]; nx = 8", 2, "has no tables"),
        ("knid = 'periodic_box'", 1, "did you mean `kind`?"),
        ("", 1, "`kind` is missing"),
        ("nx = 8; kind = 'rayleigh-taylor'", 2, "such as \"rayleigh_taylor\""),
        ("kind = 'periodic_box'; tau = 0,6", 2, "not TOML"),
        ("kind = 'periodic_box'; nx\u{a0}= 8", 2, "the invisible character U+00A0"),
        ("kind = 'periodic_box'; nx = 8; nx = 9", 3, "duplicate"),
        ("kind = 'periodic_box'; nx = 8; tau = 0.5", 3, "`tau` must be a number above 0.5, not 0.5"),
        ("kind = 'periodic_box'; tau = nan", 2, "not nan"),
        ("kind = 'periodic_box'; tau = '0.6'", 2, "not '0.6'"),
        ("kind = 'periodic_box'; ny = 2", 2, "`ny` must be a whole number from 3"),
        ("kind = 'periodic_box'; nx = 8.5", 2, "not 8.5"),
        ("kind = 'periodic_box'; steps = -1", 2, "`steps` must be a whole number from 0"),
        ("kind = 'rayleigh_taylor'; ny = 5", 2, "at least 6 between walls"),
        ("kind = 'rayleigh_taylor'; side_walls = true; nx = 5", 3, "at least 6 between walls"),
        ("kind = 'rayleigh_taylor'; side_walls = 'yes'", 2, "true or false"),
        ("kind = 'rayleigh_taylor'; theta_top = 0", 2, "above 0"),
        ("kind = 'rayleigh_taylor'; theta_top = 1.1", 2, "no interface"),
        ("kind = 'rayleigh_taylor'; tau = 1.3", 2, "at most 1.2"),
        ("kind = 'rayleigh_taylor'; gravity = -1e-4", 2, "0 or more"),
        ("kind = 'rayleigh_taylor'; mode_min = 4; mode_max = 3", 3, "below `mode_min`"),
        ("kind = 'rayleigh_taylor'; mode_max = 49", 2, "from 1 to 48"),
        ("kind = 'rayleigh_taylor'; walls = 'none'", 2, "one of \"fixed\", \"adiabatic\""),
        ("kind = 'rayleigh_benard'; theta_top = 1.2", 2, "must be above `theta_top`"),
        ("kind = 'rayleigh_benard'; tau = 0.6; rayleigh = 1e4", 3, "only one"),
        ("kind = 'rayleigh_benard'; rayleigh = 1e4; gravity = 0.01", 3, "below 8.724e-3"),
        ("kind = 'rayleigh_benard'; rayleigh = 1", 2, "raise `rayleigh`"),
        ("kind = 'rayleigh_benard'; rayleigh = 1e300", 2, "comes to 0.5"),
        ("kind = 'rayleigh_benard'; amplitude = -5", 2, "within ±4.500"),
        ("kind = 'sound_wave'; amplitude = 1", 2, "within ±1.000"),
        ("kind = 'rayleigh_taylor'; gravity = 9.81", 2, "below 3.272e-1"),
        ("kind = 'shear_wave'; mx = 0", 2, "no wave"),
        ("kind = 'gas_at_rest'; walls = 'none'; theta_top = 1", 3, "`walls` is \"none\""),
    ];
    for (text, line, message) in mistakes {
        let error = parse(text).unwrap_err();
        assert!(error.line == line && error.message.contains(message), "{text}: {error}");
    }
}

#[test]
fn encodings_and_line_ends_make_no_difference() {
    let (text, expected) =
        ("\u{feff}kind = 'periodic_box'\rnx = 8\r\n", parse("kind = 'periodic_box'; nx = 8").unwrap());
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into(), utf16, [text.as_bytes(), b"# \xe9t\xe9"].concat()] {
        assert_eq!(Problem::parse("case.toml", &bytes).unwrap(), expected);
    }
}

#[test]
fn doubtful_settings_are_run_with_a_warning() {
    let lines = |text: &str| parse(text).unwrap().1.iter().map(|warning| warning.line).collect::<Vec<_>>();
    assert_eq!(lines("kind = 'rayleigh_taylor'; theta_bottom = 1.3; theta_top = 0.7"), [3]);
    assert_eq!(lines("kind = 'rayleigh_taylor'; theta_bottom = 1.6; theta_top = 0.75"), [2, 3]);
    assert_eq!(lines("kind = 'rayleigh_benard'; rayleigh = 1e7"), [2]);
    assert_eq!(lines("kind = 'sound_wave'; drift = -0.7"), [2]);
    assert_eq!(lines("kind = 'rayleigh_taylor'; walls = 'adiabatic'; tau = 1.3"), [0_usize; 0]);
}

#[test]
fn defaults_follow_the_grid() {
    let (problem, warnings) = parse("\u{feff}kind = 'rayleigh_taylor'\r; nx = 1_920; ny = 2048; steps = 1e5").unwrap();
    assert_eq!((problem.steps, problem.gravity, warnings), (100_000, [0.0, -0.1 / 2048.0], vec![]));
    assert_eq!(problem.start, Start::RayleighTaylor { width: 2.0, amplitude: 1.0, modes: [15, 60] });
}

#[test]
fn a_rayleigh_number_gives_tau() {
    let (problem, _) = parse("kind = 'rayleigh_benard'; ny = 48; rayleigh = 1e4").unwrap();
    let (gravity, viscosity) = (0.064 / 48.0, T0 * (problem.tau - 0.5));
    let rayleigh = gravity * (0.2 * T0 - gravity * 24.0) * 48_f64.powi(3) / (T0 * viscosity * viscosity);
    assert!((rayleigh / 1e4 - 1.0).abs() < 1e-12 && problem.sites == [96, 48]);
}

#[test]
fn settings_tell_problems_apart_but_not_spellings_or_lengths() {
    let settings = |text: &str| parse(&format!("kind = 'rayleigh_taylor'; {text}")).unwrap().0.settings;
    assert_eq!(settings("steps = 5"), settings("width = 2; tau = 52e-2"));
    assert_ne!(settings(""), settings("amplitude = 1.5"));
}

#[test]
fn every_example_is_sound() {
    let examples = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples")).unwrap();
    let paths =
        examples.map(|entry| entry.unwrap().path()).filter(|path| path.extension().is_some_and(|it| it == "toml"));
    let warnings: Vec<_> =
        paths.map(|path| Problem::parse("example", &std::fs::read(path).unwrap()).unwrap().1).collect();
    assert_eq!(warnings, vec![Vec::new(); 5]);
}

#[test]
fn a_damaged_case_is_refused_or_is_what_its_settings_say() {
    let samples = [
        include_str!("../../../../../examples/channel.toml"),
        include_str!("../../../../../examples/rayleigh_benard.toml"),
        include_str!("../../../../../examples/rayleigh_taylor.toml"),
        include_str!("../../../../../examples/sound_wave.toml"),
    ];
    crate::fuzz::fuzz("case.toml", 1500, &samples, |bytes, _| {
        let (problem, _) = Problem::parse("case.toml", bytes)?;
        assert!(problem.tau.is_finite() && problem.tau > 0.5 && problem.gravity.iter().all(|it| it.is_finite()));
        let line = |(key, value): &(&str, String)| match value.parse::<f64>().is_ok() || value.parse::<bool>().is_ok() {
            true => format!("{key} = {value}; "),
            false => format!("{key} = '{value}'; "),
        };
        // The Rayleigh number stands for tau, and a case with no walls may not speak of them.
        let is_given = |key: &str| key != "rayleigh" && (problem.walls.is_some() || !key.starts_with("theta_"));
        let printed = String::from_iter(problem.settings.iter().filter(|it| is_given(it.0)).map(line));
        let (again, _) = parse(&format!("{printed}steps = {}", problem.steps)).unwrap();
        assert_eq!(Problem { settings: problem.settings.clone(), ..again }, problem);
        Ok(())
    });
}

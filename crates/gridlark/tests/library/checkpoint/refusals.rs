//! Files that must not be restored, and the reasons given.

use std::fs;
use std::path::Path;

use gridlark::prelude::*;
use gridlark::{Checkpoint, Error, Label, Ranks};
use serde_json::Value;
use tempfile::tempdir;

use super::{FORMAT_1, after, grid, interpreted, label, menagerie, restored};
use crate::fuzz::{Answer, fuzz};

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n').take(3)
}

pub fn header_length(bytes: &[u8]) -> usize {
    lines(bytes).map(<[u8]>::len).sum()
}

/// As the manual defines it.
fn checksum(name: &str, words: impl Iterator<Item = u64>) -> u64 {
    let mix = |word: u64| {
        let word = word.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        word ^ word >> 31
    };
    let key = name.bytes().fold(0, |key, byte| mix(key ^ u64::from(byte)));
    (0..).zip(words).map(|(index, word)| mix(mix(key.wrapping_add(index)) ^ word)).fold(0, u64::wrapping_add)
}

/// The fixture's first two lines, and its data.
fn parts() -> (String, Vec<u8>) {
    let bytes = fs::read(FORMAT_1).unwrap();
    let text = String::from_utf8(lines(&bytes).take(2).flatten().copied().collect()).unwrap();
    (text, bytes[header_length(&bytes)..].to_vec())
}

/// A file that only its sense can give away.
pub fn sealed(text: &[u8], data: &[u8]) -> Vec<u8> {
    [text, format!("{:016x}\n", checksum("", text.iter().map(|&byte| byte.into()))).as_bytes(), data].concat()
}

/// The fixture with another header.
fn forged(from: &str, to: &str) -> Vec<u8> {
    let (text, data) = parts();
    assert!(text.contains(from), "{from}");
    sealed(text.replacen(from, to, 1).as_bytes(), &data)
}

/// The fixture with other data, and their checksums. Data that are too short are filled up with zeros.
fn with_data(data: &[u8]) -> Vec<u8> {
    let ((text, old), mut data) = (parts(), data.to_vec());
    data.resize(old.len(), 0);
    let mut header: Value = serde_json::from_str(text.lines().nth(1).unwrap()).unwrap();
    for array in header["arrays"].as_array_mut().unwrap() {
        let count = array["dimensions"].as_array().unwrap().iter().map(|it| it["length"].as_u64().unwrap()).product();
        let bytes = &data[array["offset"].as_u64().unwrap() as usize..];
        let word = |index: usize| match array["type"].as_str().unwrap() {
            "bool" => bytes[index].into(),
            "f32" => f64::from(f32::from_le_bytes(bytes.as_chunks().0[index])).to_bits(),
            _ => u64::from_le_bytes(bytes.as_chunks().0[index]),
        };
        let sum = checksum(array["name"].as_str().unwrap(), (0..count).map(|index: u64| word(index as usize)));
        array["checksum"] = format!("{sum:016x}").into();
    }
    sealed(format!("gridlark-checkpoint 1\n{header}\n").as_bytes(), &data)
}

#[test]
fn a_forged_file_is_refused_or_can_go_on() {
    let (program, (text, data)) = (interpreted(&menagerie(grid())), parts());
    let go_on = |bytes: Vec<u8>, path: &Path| -> Answer {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap())?;
        std::io::Write::write_all(&mut file, &bytes)?;
        let mut simulation = restored(&program, file.path())?;
        let step = simulation.step();
        simulation.run(1)?;
        assert_eq!(simulation.step(), step + 1);
        Ok(())
    };
    fuzz("whole.ckpt", 200, &[fs::read(FORMAT_1).unwrap()], |bytes, path| go_on(bytes.to_vec(), path));
    fuzz("header.ckpt", 400, &[text], |text, path| go_on(sealed(text, &data), path));
    fuzz("data.ckpt", 150, &[&data], |data, path| go_on(with_data(data), path));
}

#[test]
fn no_byte_can_change_or_go_unnoticed() {
    let (folder, program, whole) = (tempdir().unwrap(), interpreted(&menagerie(grid())), fs::read(FORMAT_1).unwrap());
    let reason = |bytes: &[u8]| {
        // A new file each time, since some file systems flush one that is overwritten.
        let file = tempfile::NamedTempFile::new_in(&folder).unwrap();
        std::io::Write::write_all(&mut file.as_file(), bytes).unwrap();
        match restored(&program, file.path()) {
            Err(Error::DamagedCheckpoint(reason)) => reason,
            other => panic!("{other:?}"),
        }
    };
    for position in 0..whole.len() {
        let mut bytes = whole.clone();
        bytes[position] ^= 0x80 >> (position % 7);
        reason(&bytes);
        assert!(reason(&whole[..position]).contains("is cut short"), "at {position}");
    }
    assert!(reason(&[&whole[..], b"\n"].concat()).contains("should have"));
    assert!(reason(b"*clover\n").contains("does not begin as a Gridlark checkpoint"));
}

#[test]
fn a_sealed_header_is_not_trusted_either() {
    let (folder, program) = (tempdir().unwrap(), interpreted(&menagerie(grid())));
    let path = folder.path().join("forged");
    let attempt = |from, to: &str| {
        fs::write(&path, forged(from, to)).unwrap();
        restored(&program, &path)
    };
    for (from, to, reason) in [
        (r#""length":7"#, r#""length":18446744073709551615"#, "has 18446744073709551615×6 values there"),
        (r#""length":7"#, r#""length":-7"#, "makes no sense"),
        (r#""offset":16"#, r#""offset":18446744073709551615"#, "`heat` lies beyond its end"),
        (r#""data_bytes":"#, r#""data_bytes":18446744073709551615,"was":"#, "is cut short"),
        (r#""type":"bool""#, r#""type":"u16""#, "`is_lit` is u16 there, and bool here"),
        (r#""name":"wind""#, r#""name":"heat""#, "lists `heat` twice"),
        ("checkpoint 1", "checkpoint 2", "needs a later release"),
    ] {
        let refusal = attempt(from, to).unwrap_err().to_string();
        assert!(refusal.contains(reason), "{refusal}");
    }

    // What a later release may do within this format.
    let without_rate = attempt(r#""name":"rate","role":"parameter""#, r#""name":"rate","role":"new","new":1"#);
    assert_eq!(without_rate.unwrap().get::<f64>("rate").unwrap(), 0.25);
    assert_eq!(attempt(r#""numerics":1"#, r#""numerics":0"#).unwrap().step(), 3);
    assert!(!Checkpoint::open(&path, &Ranks::alone()).unwrap().has_same_numerics());
}

#[test]
fn the_difference_from_another_problem_is_named() {
    let checkpoint = Checkpoint::open(FORMAT_1, &Ranks::alone()).unwrap();
    let difference =
        |model: Model, label: Label| match interpreted(&model).start().unwrap().restore(&checkpoint, &label) {
            Err(Error::ForeignCheckpoint(reason)) => reason.strip_prefix(FORMAT_1).unwrap().trim().to_owned(),
            other => panic!("{other:?}"),
        };
    let with = |change: fn(&Model)| {
        let model = menagerie(grid());
        change(&model);
        difference(model, label())
    };
    assert_eq!(difference(menagerie(grid()), Label::new("zoo")), "is of the model `menagerie`, not `zoo`");
    assert_eq!(
        difference(menagerie(grid()), Label::new("menagerie").setting("seed", 4)),
        "has other settings: `seed` is not set there, and `4` here; `walls` is `mirror` there, and not set here"
    );
    assert_eq!(
        difference(menagerie(Grid::new([6, 7]).periodic()), label()),
        "is of another grid: `heat` has 7×6 values there, and 6×7 values here"
    );
    assert_eq!(
        difference(menagerie(grid().spanning([0.0..3.5, 0.0..0.6])), label()),
        "is of another grid: `heat` has periodic cells along x, 0.5 apart from -1.0 there, \
         and periodic cells along x, 0.5 apart from 0.0 here"
    );
    assert_eq!(
        with(|model| model.set_precision(Precision::F32)),
        "is of another precision: `heat` is f64 there, and f32 here"
    );
    assert_eq!(with(|model| _ = model.state("salt", 0.0)), "is of another model: it has no state `salt`");
    assert_eq!(difference(Model::new(grid()), label()), "is of another model: this one has no state `heat`");
}

#[test]
fn a_failed_save_leaves_the_earlier_file() {
    let (folder, program) = (tempdir().unwrap(), interpreted(&menagerie(grid())));
    let (path, partial) = (folder.path().join("file"), folder.path().join("file~7.partial"));
    fs::write(&partial, "left by a killed run").unwrap();
    after(&program, 1).save(&path, &label()).unwrap();
    fs::create_dir(&partial).unwrap();
    assert!(matches!(after(&program, 2).save(&path, &label()), Err(Error::File { .. })));
    assert_eq!(restored(&program, &path).unwrap().step(), 1);
}

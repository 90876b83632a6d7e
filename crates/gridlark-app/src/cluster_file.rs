//! The file that `--cluster` names: which devices each rank uses, and their shares. It launches and contacts nothing.

use std::net::Ipv4Addr;
use std::num::NonZero;
use std::path::Path;

use gridlark::{ClusterLayout, Shares};
use gridlark_io::{decode_text, read_file_up_to};
use serde::Deserialize;
use toml::Spanned;

use crate::{Error, Result};

const MAX_MEBIBYTES: u32 = 4;
/// `count` repeats names and shares, so these bound what a short file can ask for.
const MAX_DEVICES: usize = 1 << 20;
const MAX_NAME_BYTES: usize = 100;

/// A mistake, and the offset of the byte where it starts.
type Mistake = (usize, String);

pub fn read(path: &Path) -> Result<ClusterLayout> {
    let name = path.display();
    let bytes = read_file_up_to(path, MAX_MEBIBYTES)
        .map_err(|cause| Error::input(format!("cannot read the cluster file {name}: {cause}")))?;
    parse(&bytes).map_err(|message| Error::input(format!("{name}:{message}")))
}

/// An error starts with its line number.
fn parse(bytes: impl AsRef<[u8]>) -> Result<ClusterLayout, String> {
    let text = &decode_text(bytes.as_ref());
    let is_opencal = text.trim_start().starts_with(|first: char| first.is_ascii_digit());
    let layout = if is_opencal { from_opencal(text) } else { from_toml(text) };
    let line_at = |offset: usize| 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
    layout.map_err(|(offset, message)| format!("{}: {message:.200}", line_at(offset)))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Description {
    blocks: Option<Vec<usize>>,
    #[serde(default)]
    ranks: Vec<Spanned<Ranks>>,
}

/// Some ranks in a row that are alike.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Ranks {
    count: Option<NonZero<usize>>,
    devices: Vec<String>,
    shares: Option<Vec<f64>>,
}

fn from_toml(text: &str) -> Result<ClusterLayout, Mistake> {
    let mistake = |error: toml::de::Error| (error.span().map_or(0, |span| span.start), error.message().to_owned());
    let Description { blocks, ranks } = toml::from_str(text).map_err(mistake)?;
    let first =
        ranks.first().ok_or((0, "expected a `[[ranks]]` table with `devices`, or OpenCAL's format".to_owned()))?;
    let (mut layout, mut all_shares, mut all_devices) = (ClusterLayout::default(), Vec::new(), 0_usize);
    for table in &ranks {
        let (Ranks { count, devices, shares }, refuse) =
            (table.get_ref(), |why: &str| Err((table.span().start, why.to_owned())));
        let count = count.map_or(1, NonZero::get);
        let each = devices.len().max(shares.as_ref().map_or(0, Vec::len));
        all_devices = all_devices.saturating_add(count.saturating_mul(each));
        if all_devices > MAX_DEVICES {
            return refuse(&format!("a job has at most {MAX_DEVICES} devices"));
        } else if devices.iter().any(|name| name.len() > MAX_NAME_BYTES) {
            return refuse(&format!("the name of a device has at most {MAX_NAME_BYTES} bytes"));
        } else if devices.is_empty() {
            return refuse("`devices` is empty");
        } else if shares.is_some() != first.get_ref().shares.is_some() {
            return refuse("give `shares` for all ranks, or for none");
        } else if shares.iter().flatten().any(|&share| !(share.is_finite() && share > 0.0)) {
            return refuse("a share must be a number above 0");
        }
        // A name with a slash stands for several devices, which only their machine can count.
        let names = devices.join(",");
        if shares.as_ref().is_some_and(|shares| !names.contains('/') && shares.len() != names.split(',').count()) {
            return refuse("`shares` needs one number for each of the `devices`");
        }
        all_shares.extend(shares.iter().flat_map(|shares| shares.repeat(count)));
        layout.devices.extend(vec![names; count]);
    }
    layout.blocks = blocks;
    layout.shares = if all_shares.is_empty() { Shares::Automatic } else { Shares::Given(all_shares) };
    Ok(layout)
}

/// `ROWS COLUMNS [LAYERS] NODES`, then for each node `ADDRESS DEVICES`, and for each device `PLATFORM DEVICE SHARE`.
fn from_opencal(text: &str) -> Result<ClusterLayout, Mistake> {
    let mut words = Words { text, rest: text.split_whitespace(), offset: 0 };
    let is_solid = text.split_whitespace().take_while(|word| word.parse::<usize>().is_ok()).count() > 3;
    let (rows, columns) = (words.number("the number of rows", 1)?, words.number("the number of columns", 1)?);
    let layers = is_solid.then(|| words.number("the number of layers", 1)).transpose()?;

    let (mut layout, mut shares) = (ClusterLayout::default(), Vec::new());
    for node in 0..words.number("the number of nodes", 1)? {
        let expected = format!("the dotted IPv4 address of node {node}, such as 192.0.2.1");
        words.parsed(&expected, |word| word.parse::<Ipv4Addr>().ok())?;
        let mut names = Vec::new();
        for _ in 0..words.number("the number of devices", 1)? {
            names.push(format!("opencl:{}.{}", words.number("a platform", 0)?, words.number("a device", 0)?));
            shares.push(words.number("a share", 1)?);
        }
        layout.devices.push(names.join(","));
    }
    let (total, (bands, noun)) =
        (shares.iter().map(|&share| share as u128).sum::<u128>(), layers.map_or((rows, "rows"), |it| (it, "layers")));
    let last_share = words.offset;
    if let Some(word) = words.next() {
        return Err((words.offset, format!("expected the end of the file after the last node, not `{word}`")));
    }
    if total != bands as u128 {
        return Err((last_share, format!("the shares add up to {total}, but the grid has {bands} {noun}")));
    }
    layout.cells = Some([columns, rows].into_iter().chain(layers).collect());
    layout.blocks = Some([1].into_iter().chain(layers.map(|_| 1)).chain([shares.len()]).collect());
    layout.shares = Shares::Given(shares.into_iter().map(|share| share as f64).collect());
    Ok(layout)
}

struct Words<'a> {
    text: &'a str,
    rest: std::str::SplitWhitespace<'a>,
    /// Of the word that was read last.
    offset: usize,
}

impl<'a> Words<'a> {
    fn next(&mut self) -> Option<&'a str> {
        self.rest.next().inspect(|word| self.offset = word.as_ptr().addr() - self.text.as_ptr().addr())
    }

    fn parsed<T>(&mut self, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T, Mistake> {
        let word = self.next().ok_or_else(|| (self.offset, format!("expected {expected}, but the file ends")))?;
        parse(word).ok_or_else(|| (self.offset, format!("expected {expected}, not `{}`", word.escape_debug())))
    }

    fn number(&mut self, expected: &str, least: usize) -> Result<usize, Mistake> {
        self.parsed(&format!("{expected}, a whole number from {least}"), |word| {
            word.parse().ok().filter(|&it| it >= least)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TWO_NODES: &str = "30 8\n2\n192.0.2.1 2\n0 0 4\n0 1 6\n192.0.2.2 1\n1 0 20\n";

    #[test]
    fn opencal_gives_bands_along_the_last_axis() {
        let layout = parse(TWO_NODES).unwrap();
        assert_eq!(layout.devices, ["opencl:0.0,opencl:0.1", "opencl:1.0"]);
        assert_eq!(layout.shares, Shares::Given(vec![4.0, 6.0, 20.0]));
        assert_eq!((&layout.cells, &layout.blocks), (&Some(vec![8, 30]), &Some(vec![1, 3])));
        for resaved in [TWO_NODES.replace('\n', "\t "), format!("\u{feff}{}", TWO_NODES.replace('\n', "\r\n"))] {
            assert_eq!(parse(resaved).unwrap(), layout);
        }
        let solid = parse("30 8 5 1 192.0.2.1 2 0 0 2 0 0 3").unwrap();
        assert_eq!((solid.cells, solid.blocks), (Some(vec![8, 30, 5]), Some(vec![1, 1, 2])));
    }

    #[test]
    fn toml_repeats_ranks_with_their_shares() {
        let text = "[[ranks]]\ndevices = ['cuda:0', 'cpu']\nshares = [9, 0.5]\n[[ranks]]\ncount = 2\ndevices = ['cuda']\nshares = [9]";
        let layout = parse(text).unwrap();
        assert_eq!(layout.devices, ["cuda:0,cpu", "cuda", "cuda"]);
        assert_eq!(layout.shares, Shares::Given(vec![9.0, 0.5, 9.0, 9.0]));
        let layout = parse("blocks = [2, 2]\n[[ranks]]\ndevices = ['cpu']\ncount = 4").unwrap();
        assert_eq!((layout.blocks, layout.shares), (Some(vec![2, 2]), Shares::Automatic));
    }

    #[test]
    fn encodings_and_line_ends_make_no_difference() {
        for text in [TWO_NODES, "# é\n[[ranks]]\ndevices = ['cpu']\n"] {
            let utf16 = Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes));
            assert_eq!([parse(utf16), parse(text.replace('\n', "\r"))], [(); 2].map(|()| Ok(parse(text).unwrap())));
        }
    }

    #[test]
    fn a_damaged_file_is_refused_or_makes_sense() {
        let toml = "blocks = [1, 5]\n[[ranks]]\ndevices = ['cuda:0', 'cpu']\nshares = [20, 1]\n\
            [[ranks]]\ncount = 3\ndevices = ['cuda/2']\nshares = [20, 1.5]\n";
        crate::fuzz::fuzz("cluster", 1500, &[TWO_NODES, "30 8 5 1 192.0.2.1 2 0 0 2 0 0 3", toml], |bytes, _| {
            let layout = parse(bytes)?;
            assert!((1..=MAX_DEVICES).contains(&layout.devices.len()));
            if let Shares::Given(shares) = layout.shares {
                assert!(shares.iter().all(|share| share.is_finite() && *share > 0.0));
            }
            Ok(())
        });
    }

    #[test]
    fn mistakes_name_their_line() {
        let cases = [
            (TWO_NODES.replace("192.0.2.2", "node2"), "6: expected the dotted IPv4 address of node 1"),
            (TWO_NODES.replace("192.0.2.1", "192.0.2.256"), "3: expected the dotted IPv4 address of node 0"),
            (TWO_NODES.replace("0 1 6", "0 1 7"), "7: the shares add up to 31, but the grid has 30 rows"),
            (TWO_NODES.replace("0 0 4", "0 0 0"), "4: expected a share, a whole number from 1, not `0`"),
            (TWO_NODES.replace("\n2\n", "\n99999999999\n"), "7: expected the dotted IPv4 address of node 2"),
            (format!("{TWO_NODES}\n# two nodes"), "9: expected the end of the file"),
            (String::new(), "1: expected a `[[ranks]]` table"),
            ("[[ranks]]\ndevice = ['cpu']".to_owned(), "2: unknown field `device`"),
            ("[[ranks]]\ndevices = ['cpu']\ncount = 0".to_owned(), "3: invalid value"),
            ("[[ranks]]\ndevices = ['cpu']\ncount = 9999999999".to_owned(), "1: a job has at most"),
            ("[[ranks]]\ndevices = ['cuda/2']\ncount = 999999\nshares = [1, 1]".to_owned(), "1: a job has at most"),
            (format!("[[ranks]]\ndevices = ['{}']", "c".repeat(101)), "1: the name of a device has at most"),
            ("\n[[ranks]]\ndevices = ['cpu']\nshares = [1, 2]".to_owned(), "2: `shares` needs one number"),
            ("[[ranks]]\ndevices = ['cpu']\nshares = [nan]".to_owned(), "1: a share must be"),
            (
                "[[ranks]]\ndevices = ['cpu']\nshares = [1]\n[[ranks]]\ndevices = ['cpu']".to_owned(),
                "4: give `shares` for all",
            ),
        ];
        for (text, expected) in cases {
            let complaint = parse(text).unwrap_err();
            assert!(complaint.starts_with(expected), "{complaint}");
        }
    }
}

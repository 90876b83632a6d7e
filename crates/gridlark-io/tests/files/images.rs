//! Images that need no other program to make or check.

use std::fs;

use gridlark_io::{Channel, GreyImage, Pixels};

use crate::{Folder, assert_says, utf16};

fn read(contents: impl AsRef<[u8]>, channel: Channel) -> Result<Pixels, String> {
    GreyImage::read(Folder::new().put("image", contents), channel)
        .map(GreyImage::into_pixels)
        .map_err(|it| it.to_string())
}

#[test]
fn every_format_gives_back_both_depths_and_notices_a_cut() {
    let (folder, numbers) = (Folder::new(), (0..35_u16).map(|index| index * 1871));
    for pixels in [Pixels::U8(numbers.clone().map(|it| it as u8).collect()), Pixels::U16(numbers.collect())] {
        let image = GreyImage::new([7, 5], pixels).unwrap();
        for path in ["a.png", "a.PGM", "a.tif"].map(|name| folder.path(name)) {
            image.write(&path).unwrap();
            assert_eq!(GreyImage::read(&path, Channel::Blue).unwrap(), image);
            let bytes = fs::read(path).unwrap();
            (0..bytes.len() - 20).for_each(|length| assert!(read(&bytes[..length], Channel::Luma).is_err()));
        }
        assert_says(&image.write(folder.path("a.jpg")).unwrap_err().to_string(), "must end in .png");
    }
}

#[test]
fn plain_files_may_have_comments_and_marks() {
    let text = "P2 # made by hand\r\n3 1\r\n#\r\n1023\r\n0 7\r\n1023";
    for bytes in [text.into(), utf16(text), format!("\u{FEFF}{text}").into_bytes()] {
        assert_eq!(read(bytes, Channel::Luma), Ok(Pixels::U16(vec![0, 7, 1023])));
    }
    assert_eq!(read(b"P5\r\n2 1\r\n255\r\n\n ", Channel::Luma), Ok(Pixels::U8(vec![10, 32])));
}

#[test]
fn channels_of_a_colour() {
    let channels = [Channel::Luma, Channel::Red, Channel::Green, Channel::Blue];
    let found = channels.map(|channel| read("P3 2 1 65535  1000 2000 4000  65535 65535 65535", channel).unwrap());
    assert_eq!(found, [1929, 1000, 2000, 4000].map(|value| Pixels::U16(vec![value, 65535])));
}

#[test]
fn faults_are_named() {
    let png_header = |side: u32| {
        let mut bytes = Vec::new();
        drop(png::Encoder::new(&mut bytes, side, side).write_header().unwrap());
        bytes
    };
    for (bytes, message) in [
        (b"GIF89a".to_vec(), "it is not a PNG, JPEG, PGM, PPM or TIFF image"),
        (b"P2 2 1 255\n1 256".to_vec(), "line 2: a pixel is 256, and must be at most 255"),
        (b"P2 2 1 255\n1 2,5".to_vec(), "line 2: a pixel is `2,5`, and must be a whole number"),
        (b"P2 2 1 255\n1 2\n3".to_vec(), "line 3: there are more pixels than the header promises"),
        (b"P5 30000 30000 255\nabc".to_vec(), "promises 30000 rows of 30000 columns, more than 22 bytes can hold"),
        (png_header(30_000), "bytes can hold"),
        (png_header(2_000_000), "more than the limit"),
    ] {
        assert_says(&read(bytes, Channel::Luma).unwrap_err(), message);
    }
}

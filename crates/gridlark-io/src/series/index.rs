//! The `.pvd` file that lists a series for ParaView. It is valid XML at every moment, and takes a line in constant time.
//!
//! Spaces before its closing tags leave room for more lines. A line is written there without its `<`, as text that
//! readers pass over, and then that one byte makes it an element. When the room runs out, a file of twice the size
//! replaces it.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use crate::error::Context;
use crate::{WriteError, write_file};

const HEADER: &str = "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n  <Collection>\n";
const FOOTER: &str = "  </Collection>\n</VTKFile>\n";
const INDENT: &str = "    ";

#[derive(Default)]
pub struct Index {
    path: PathBuf,
    /// The header and the lines.
    text: String,
    /// Each line's step, and where it begins.
    lines: Vec<(u64, usize)>,
    /// The spaces that are known to follow the text in the file. It is `None` while the file may hold anything.
    room: Option<usize>,
}

impl Index {
    /// One with these steps and their elements, for which no file is touched.
    pub fn new(path: PathBuf, elements: impl Iterator<Item = (u64, String)>) -> Self {
        let mut index = Self { path, text: HEADER.to_owned(), lines: Vec::new(), room: None };
        elements.for_each(|(step, element)| index.push(step, &element));
        index
    }

    /// Adds an element in place of any for this step or a later one. It may not be on disk before the next is.
    pub fn add(&mut self, step: u64, element: &str) -> Result<(), WriteError> {
        let end = self.text.len();
        self.push(step, element);
        let is_appended = self.lines.last() == Some(&(step, end));
        let room = self.room.take().filter(|_| is_appended).and_then(|room| room.checked_sub(self.text.len() - end));
        match room.map(|_| self.write_line(end + INDENT.len())) {
            // If the user has moved the file away, it is written again.
            Some(Err(cause)) if cause.kind() == io::ErrorKind::NotFound => {}
            Some(written) => return written.map(|()| self.room = room).at(&self.path),
            None => {}
        }
        let length = self.text.len() + FOOTER.len();
        self.replace(length.next_power_of_two() - length)
    }

    /// Waits for the disk.
    pub fn sync(&self) -> Result<(), WriteError> {
        match self.room.map(|_| self.open().and_then(|file| file.sync_data())) {
            Some(Err(cause)) if cause.kind() != io::ErrorKind::NotFound => Err(cause).at(&self.path),
            _ => Ok(()),
        }
    }

    /// Writes the file with no room in it, unless there is neither a file nor a line.
    pub fn compact(&mut self) -> Result<(), WriteError> {
        if self.lines.is_empty() && !self.path.exists() { Ok(()) } else { self.replace(0) }
    }

    fn push(&mut self, step: u64, element: &str) {
        while let Some((_, start)) = self.lines.pop_if(|(listed, _)| *listed >= step) {
            self.text.truncate(start);
        }
        self.lines.push((step, self.text.len()));
        self.text.extend([INDENT, element, "\n"]);
    }

    /// Copies the text from the `<` at `start` on.
    fn write_line(&self, start: usize) -> io::Result<()> {
        let (file, text) = (self.open()?, self.text.as_bytes());
        file.write_all_at(&text[start + 1..], start as u64 + 1)?;
        file.sync_data()?;
        file.write_all_at(&text[start..=start], start as u64)
    }

    fn open(&self) -> io::Result<File> {
        File::options().write(true).open(&self.path)
    }

    fn replace(&mut self, room: usize) -> Result<(), WriteError> {
        self.room = None;
        write_file(&self.path, [&self.text, &" ".repeat(room), FOOTER].concat().as_bytes())?;
        self.room = Some(room);
        Ok(())
    }
}

#[test]
fn it_is_valid_after_every_byte_and_is_seldom_replaced() {
    use std::os::unix::fs::MetadataExt;

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.pvd");
    let listed = |text: &str| {
        let document = roxmltree::Document::parse(text).unwrap();
        document.descendants().filter(|node| node.has_tag_name("DataSet")).count()
    };
    let (mut index, mut files) = (Index::new(path.clone(), std::iter::empty()), Vec::new());
    for step in 0..40 {
        let end = index.text.len();
        index.add(step, &format!("<DataSet timestep=\"{step}\"/>")).unwrap();
        files.push(path.metadata().unwrap().ino());
        let mut text = std::fs::read_to_string(&path).unwrap();
        assert_eq!(listed(&text), step as usize + 1);
        // These are the files that a kill could leave.
        for at in [end + INDENT.len()].into_iter().chain((end..index.text.len()).rev()) {
            text.replace_range(at..=at, " ");
            assert_eq!(listed(&text), step as usize);
        }
    }
    files.dedup();
    assert_eq!(files.len(), 4, "it has 256, 512, 1024 and 2048 bytes");

    index.add(2, "<DataSet/>").and_then(|()| index.compact()).unwrap();
    let lines = "    <DataSet timestep=\"0\"/>\n    <DataSet timestep=\"1\"/>\n    <DataSet/>\n";
    assert_eq!(std::fs::read_to_string(&path).unwrap(), [HEADER, lines, FOOTER].concat());
}

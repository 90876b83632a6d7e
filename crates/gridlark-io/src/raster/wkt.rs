//! Just enough of "well-known text", versions 1 and 2, to tell a coordinate system's name, code, units and projection.

/// Real systems nest about six deep. Each level is scanned anew, so this bounds the time.
pub const MOST_DEPTH: usize = 32;

pub fn is_too_deep(text: &str) -> bool {
    let mut depth = 0_usize;
    text.split('"').step_by(2).flat_map(str::bytes).any(|byte| {
        depth = (depth + usize::from(byte == b'[')).saturating_sub(usize::from(byte == b']'));
        depth > MOST_DEPTH
    })
}

/// `KEYWORD[item, item, ...]`, where an item may be another node.
#[derive(Clone)]
pub struct Node<'a> {
    text: &'a str,
    keyword: &'a str,
    items: Vec<&'a str>,
}

impl<'a> Node<'a> {
    /// The horizontal system in `text`, which may also have a vertical one.
    pub fn horizontal(text: &'a str) -> Option<Self> {
        let mut node = Self::parse(text).filter(|_| !is_too_deep(text))?;
        while node.is(&["COMPD_CS", "COMPOUNDCRS", "BOUNDCRS", "SOURCECRS"]) {
            node = node.items.iter().find_map(|item| Self::parse(item))?;
        }
        Some(node)
    }

    /// The systems in `text`. ESRI lists a vertical one after the horizontal one, with no node around the two.
    pub fn all(text: &'a str) -> impl Iterator<Item = Self> {
        let first = Self::parse(text).filter(|_| !is_too_deep(text));
        let rest = first.as_ref().and_then(|it| text.trim_start()[it.text.len()..].trim_start().strip_prefix(','));
        first.into_iter().chain(rest.and_then(Self::parse))
    }

    fn parse(text: &'a str) -> Option<Self> {
        let text = text.trim_start();
        let (keyword, rest) = text.split_once('[')?;
        let keyword =
            Some(keyword.trim_end()).filter(|it| it.chars().all(|it| it.is_ascii_alphabetic() || it == '_'))?;
        let (mut items, mut start, mut depth, mut is_quoted) = (Vec::new(), 0, 0, false);
        for (at, character) in rest.char_indices() {
            match character {
                '"' => is_quoted = !is_quoted,
                _ if is_quoted => {}
                '[' => depth += 1,
                ']' if depth > 0 => depth -= 1,
                ',' | ']' if depth == 0 => {
                    items.push(rest[start..at].trim());
                    start = at + 1;
                    if character == ']' {
                        return Some(Self { text: &text[..=text.len() - rest.len() + at], keyword, items });
                    }
                }
                _ => {}
            }
        }
        None
    }

    pub fn text(&self) -> &'a str {
        self.text
    }

    pub fn is(&self, keywords: &[&str]) -> bool {
        keywords.iter().any(|keyword| self.keyword.eq_ignore_ascii_case(keyword))
    }

    pub fn children(&self) -> impl Iterator<Item = Self> {
        self.items.iter().filter_map(|item| Self::parse(item))
    }

    pub fn child(&self, keywords: &[&str]) -> Option<Self> {
        self.children().find(|node| node.is(keywords))
    }

    /// The first that is wanted, among this node and all within it.
    pub fn find(&self, is_wanted: &dyn Fn(&Self) -> bool) -> Option<Self> {
        if is_wanted(self) { Some(self.clone()) } else { self.children().find_map(|child| child.find(is_wanted)) }
    }

    pub fn item(&self, index: usize) -> Option<&'a str> {
        self.items.get(index).map(|item| item.trim_matches('"'))
    }

    pub fn number(&self, index: usize) -> Option<f64> {
        self.item(index)?.parse().ok()
    }

    pub fn name(&self) -> Option<&'a str> {
        self.item(0)
    }

    pub fn is_geographic(&self) -> bool {
        self.is(&["GEOGCS", "GEOGCRS", "GEOGRAPHICCRS", "GEODCRS", "GEODETICCRS"])
    }

    /// Whether it is the plane of a site or a drawing, with no place on the globe.
    pub fn is_local(&self) -> bool {
        self.is(&["LOCAL_CS", "ENGCRS", "ENGINEERINGCRS"])
    }

    pub fn epsg(&self) -> Option<u32> {
        self.child(&["AUTHORITY", "ID"]).filter(|authority| authority.name() == Some("EPSG"))?.item(1)?.parse().ok()
    }

    /// In metres, or in radians if it is geographic.
    pub fn unit(&self) -> Option<f64> {
        let unit = |node: &Self| node.child(&["UNIT", "LENGTHUNIT", "ANGLEUNIT"]);
        unit(self).or_else(|| unit(&self.child(&["AXIS"])?))?.number(1)
    }
}

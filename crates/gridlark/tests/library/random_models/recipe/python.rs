//! Writes a recipe as Python. Each call becomes one of `python/tests/recipes.py`, which spells it as a user would.

use super::statements::{BodyId, Code, Edited, Piece, Statement};

/// Literals and brackets, in Rust and in Python.
const SPELLINGS: [(&str, &str); 8] = [
    ("Axis::", "Axis."),
    ("Direction::", ""),
    ("Precision::", "Precision."),
    ("..", ", "),
    (").rev()", ")[::-1]"),
    ("true", "True"),
    ("false", "False"),
    ("NaN", "nan"),
];

/// Variables are entries of one dict, since a table that a closure declares may be used after it.
pub fn to_python(edited: &Edited) -> String {
    let mut printer = Printer { edited, is_live: edited.liveness(), text: "v = {}\n".to_owned(), depth: 0 };
    printer.body(0);
    format!("{}model = v[{}]\n", printer.text, edited.all.model)
}

struct Printer<'a> {
    edited: &'a Edited,
    is_live: Vec<bool>,
    text: String,
    depth: usize,
}

impl Printer<'_> {
    fn line(&mut self, line: &str) {
        self.text += &format!("{}{line}\n", "    ".repeat(self.depth));
    }

    fn body(&mut self, body: BodyId) {
        for statement in self.edited.lines(body, &self.is_live.clone()) {
            let (call, results) = (self.call(statement), self.pieces(&statement.results.0));
            self.line(&if results == "()" { call } else { format!("{results} = {call}") });
        }
    }

    fn call(&mut self, statement: &Statement) -> String {
        let arguments = Vec::from_iter(statement.arguments.iter().map(|(_, code)| self.argument(code)));
        format!("call({:?}, {})", statement.template.split_whitespace().collect::<String>(), arguments.join(", "))
    }

    /// A closure is defined on the lines before its call. It is `|PARAMETERS| {`, its body, its result and `}`.
    fn argument(&mut self, Code(pieces): &Code) -> String {
        let Some((place, &body)) = pieces.iter().enumerate().find_map(|(place, piece)| match piece {
            Piece::Body(body) => Some((place, body)),
            _ => None,
        }) else {
            return self.pieces(pieces);
        };
        let parameters = self.pieces(&pieces[1..place - 1]);
        self.line(&format!("def body{body}(*given):"));
        self.depth += 1;
        self.line(&format!("[{parameters}] = given"));
        self.body(body);
        let result = self.pieces(&pieces[place + 1..pieces.len() - 1]);
        self.line(&format!("return {result}"));
        self.depth -= 1;
        format!("body{body}")
    }

    fn pieces(&mut self, pieces: &[Piece]) -> String {
        let edited = self.edited;
        let text = |piece: &Piece| match *piece {
            Piece::Text(ref text) if text.starts_with('"') => text.clone(),
            Piece::Text(ref text) => {
                let range = text
                    .contains("..")
                    .then(|| if text.ends_with(".rev()") { format!("range{text}") } else { format!("range({text})") });
                SPELLINGS.iter().fold(range.unwrap_or(text.clone()), |text, (rust, python)| text.replace(rust, python))
            }
            Piece::Use(variable) => match edited.inline_statement(edited.resolve(variable)) {
                Some(statement) => self.call(statement),
                None => format!("v[{}]", edited.resolve(variable)),
            },
            Piece::Bind(variable) => format!("v[{variable}]"),
            Piece::Body(_) => unreachable!("a closure is a whole argument"),
            Piece::Cells => format!("{:?}", edited.cells),
        };
        pieces.iter().map(text).collect()
    }
}

//! Splits the lines of a script into statements, and those into words.

const STATEMENT_BYTES_MAX: usize = 8 << 10;
const BYTE_ORDER_MARK: char = '\u{feff}';
const QUOTES: [char; 2] = ['"', '\''];

/// What stands before a semicolon.
#[derive(Debug, Default)]
pub(super) struct Statement {
    /// The number of its first line, counted from 1.
    pub line: u64,
    pub words: Vec<Word>,
    /// Why it must not be run, whatever its words say.
    pub fault: Option<String>,
    bytes: usize,
}

#[derive(Debug)]
pub(super) struct Word {
    /// Without its quotation marks.
    pub text: String,
    pub line: u64,
}

/// Takes a script a line at a time, and holds no more of it than one statement.
#[derive(Debug, Default)]
pub(super) struct Script {
    pub lines_read: u64,
    pending: Option<Statement>,
}

impl Script {
    /// Takes the next line, and returns the statements that it completes.
    pub fn feed(&mut self, line: &str) -> Vec<Statement> {
        self.lines_read += 1;
        let mut statements = Vec::new();
        let mut rest = line;
        loop {
            // Files joined with `cat` have a byte order mark at the start of each.
            rest = rest
                .trim_start_matches(|next: char| next.is_whitespace() || next == BYTE_ORDER_MARK);
            match rest.chars().next() {
                None | Some('#') => return statements,
                Some(';') => {
                    statements.extend(self.finish());
                    rest = &rest[1..];
                }
                Some(quote) if QUOTES.contains(&quote) => {
                    let Some((word, after)) = rest[1..].split_once(quote) else {
                        self.refuse(format!(
                            "the quotation mark {quote} is not closed on its line"
                        ));
                        // Its semicolon is probably inside, so the next line starts afresh.
                        statements.extend(self.finish());
                        return statements;
                    };
                    self.push(word);
                    rest = after;
                }
                Some(_) => {
                    let end = rest.find(|next: char| next.is_whitespace() || next == ';');
                    let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
                    self.push(word);
                    rest = after;
                }
            }
        }
    }

    /// Ends the statement in hand, as a semicolon would.
    pub fn finish(&mut self) -> Option<Statement> {
        self.pending.take()
    }

    fn push(&mut self, text: &str) {
        let line = self.lines_read;
        let statement = self.statement();
        statement.bytes += text.len() + 1;
        if text.contains([char::REPLACEMENT_CHARACTER, '\0']) {
            self.refuse("this is not UTF-8 text; save the script as UTF-8".to_owned());
        } else if statement.bytes > STATEMENT_BYTES_MAX {
            self.refuse(format!(
                "the command is longer than the limit of {STATEMENT_BYTES_MAX} bytes"
            ));
        } else {
            statement.words.push(Word { text: text.to_owned(), line });
        }
    }

    fn refuse(&mut self, cause: String) {
        self.statement().fault.get_or_insert(cause);
    }

    fn statement(&mut self) -> &mut Statement {
        let line = self.lines_read;
        self.pending.get_or_insert_with(|| Statement { line, ..Statement::default() })
    }
}

/// `text` as one word that [`Script`] reads back unchanged. It holds no quotation mark.
pub(super) fn quoted(text: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._/%*$,-".contains(&byte);
    if text.bytes().all(is_plain) { text.to_owned() } else { format!("\"{text}\"") }
}

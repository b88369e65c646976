//! SQL text as words and marks, by SQLite's rules for quotes and comments.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    /// A keyword, a number, or an identifier without its quotes.
    Word(&'a str),
    String,
    Mark(char),
}

impl Token<'_> {
    pub fn is(self, word: &str) -> bool {
        matches!(self, Self::Word(own) if own.eq_ignore_ascii_case(word))
    }
}

/// The text before `end`, and that after it. What is never closed runs to the end.
fn until<'a>(text: &'a str, end: &str) -> (&'a str, &'a str) {
    text.split_once(end).unwrap_or((text, ""))
}

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '$') || !letter.is_ascii()
}

/// The first token, unless that is a space or a comment, and the text after it.
fn split_first(sql: &str) -> Option<(Option<Token<'_>>, &str)> {
    let first = sql.chars().next()?;
    let rest = &sql[first.len_utf8()..];
    let quoted = |end| {
        let (name, rest) = until(rest, end);
        (Some(Token::Word(name)), rest)
    };
    Some(match first {
        '-' if rest.starts_with('-') => (None, until(rest, "\n").1),
        '/' if rest.starts_with('*') => (None, until(&rest[1..], "*/").1),
        '\'' => (Some(Token::String), until(rest, "'").1),
        '"' => quoted("\""),
        '`' => quoted("`"),
        '[' => quoted("]"),
        ' ' | '\t'..='\r' | '\u{feff}' => (None, rest),
        _ if is_in_word(first) => {
            let (word, rest) =
                sql.split_at(sql.find(|letter| !is_in_word(letter)).unwrap_or(sql.len()));
            (Some(Token::Word(word)), rest)
        }
        _ => (Some(Token::Mark(first)), rest),
    })
}

/// A doubled quote splits its string or identifier in two, which hides no other token.
pub fn tokens(mut sql: &str) -> impl Iterator<Item = Token<'_>> {
    let each = std::iter::from_fn(move || {
        let (token, rest) = split_first(sql)?;
        sql = rest;
        Some(token)
    });
    each.flatten()
}

/// Whether `sql` starts as a SELECT does.
pub fn starts_as_query(sql: &str) -> bool {
    let first = tokens(sql).find(|&token| token != Token::Mark('('));
    first.is_some_and(|first| {
        ["select", "with", "values"]
            .iter()
            .any(|keyword| first.is(keyword))
    })
}

pub fn quote_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub fn quote_text(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

//! Splits Rust source into tokens, finely enough to tell code from comments and strings.

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    /// A keyword, an identifier or a number.
    Word(String),
    /// What is between a string's quotes, with its escapes as they are written.
    Text(String),
    /// The `::` of a path.
    Separator,
    Punctuation(char),
}

impl Token {
    pub fn is_word(&self, wanted: &str) -> bool {
        matches!(self, Self::Word(word) if word == wanted)
    }
}

/// Comments and character literals give no token.
pub fn tokenize(source: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut rest = source.trim_start();
    while let Some(first) = rest.chars().next() {
        let (token, length) = next_token(rest, first);
        tokens.extend(token);
        rest = rest[length..].trim_start();
    }
    tokens
}

/// The token at the start of `source`, whose first character is `first`, and its length in bytes.
fn next_token(source: &str, first: char) -> (Option<Token>, usize) {
    if source.starts_with("//") {
        return (None, source.find('\n').unwrap_or(source.len()));
    }
    if source.starts_with("/*") {
        return (None, block_comment_length(source));
    }
    if let Some(length) = character_length(source) {
        return (None, length);
    }
    if let Some((text, length)) = string(source).or_else(|| raw_string(source)) {
        return (Some(Token::Text(text.into())), length);
    }
    if source.starts_with("::") {
        return (Some(Token::Separator), 2);
    }
    if is_word_character(first) {
        let length = source.find(|character: char| !is_word_character(character)).unwrap_or(source.len());
        return (Some(Token::Word(source[..length].into())), length);
    }
    (Some(Token::Punctuation(first)), first.len_utf8())
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Block comments nest.
fn block_comment_length(source: &str) -> usize {
    let bytes = source.as_bytes();
    let mut depth = 1;
    let mut length = 2;
    while depth > 0 {
        if bytes[length..].starts_with(b"/*") {
            depth += 1;
            length += 2;
        } else if bytes[length..].starts_with(b"*/") {
            depth -= 1;
            length += 2;
        } else {
            length += 1;
        }
    }
    length
}

/// The length of a literal such as `'x'` or `'\''`. A lifetime has no closing quote, and gives `None`.
fn character_length(source: &str) -> Option<usize> {
    let body = source.strip_prefix('\'')?;
    let first = body.chars().next()?;
    let body_length = if first == '\\' { 2 + body[2..].find('\'')? } else { first.len_utf8() };
    if body[body_length..].starts_with('\'') { Some(body_length + 2) } else { None }
}

/// The contents and the whole length of a string in plain quotes.
fn string(source: &str) -> Option<(&str, usize)> {
    let body = source.strip_prefix('"')?;
    let bytes = body.as_bytes();
    let mut end = 0;
    while bytes[end] != b'"' {
        end += if bytes[end] == b'\\' { 2 } else { 1 };
    }
    Some((&body[..end], end + 2))
}

/// The contents and the whole length of a raw string, which may be one of bytes.
fn raw_string(source: &str) -> Option<(&str, usize)> {
    let after_prefix = source.strip_prefix('r').or_else(|| source.strip_prefix("br"))?;
    let after_hashes = after_prefix.trim_start_matches('#');
    let body = after_hashes.strip_prefix('"')?;
    let closing = format!("\"{}", "#".repeat(after_prefix.len() - after_hashes.len()));
    let end = body.find(closing.as_str())?;
    Some((&body[..end], source.len() - body.len() + end + closing.len()))
}

#[test]
fn comments_strings_and_characters_are_told_from_code() {
    let source = r###"a::b // c
        /* d /* e */ f */ "g\"h" r#"i"j"# '"' '\'' &'k l"###;
    let word = |word: &str| Token::Word(word.into());
    let expected = [
        word("a"),
        Token::Separator,
        word("b"),
        Token::Text(r#"g\"h"#.into()),
        Token::Text(r#"i"j"#.into()),
        Token::Punctuation('&'),
        Token::Punctuation('\''),
        word("k"),
        word("l"),
    ];
    assert_eq!(tokenize(source), expected);
}

//! Finds the modules that a file declares, and the paths within its own crate that it names.

use std::collections::HashMap;

use super::tokens::Token::{Punctuation, Separator, Word};
use super::tokens::{Token, tokenize};

/// The segments of a path.
pub type Segments = Vec<String>;

/// What one file says outside its `#[cfg(test)]` modules. Every path is from the crate's root.
pub struct Outline {
    /// The modules that it declares with `mod name;`.
    pub children: Vec<Segments>,
    /// The paths in its `use` trees and in its code.
    pub paths: Vec<Segments>,
}

/// A path as it is written, with the module that it is written in.
struct Mention {
    module: Segments,
    path: Segments,
    /// The name that a `use` gives it.
    alias: Option<String>,
}

/// `module` is the path of the module that the file is.
pub fn outline(source: &str, module: &[String]) -> Outline {
    let mut scanner = Scanner::default();
    scanner.scan(&tokenize(source), module);

    let mut outline = Outline { children: scanner.children, paths: Vec::new() };
    let mut aliases = HashMap::new();
    for mention in scanner.mentions {
        let Some(path) = from_root(&mention, &outline.children, &aliases) else { continue };
        if let Some(alias) = mention.alias {
            aliases.insert(alias, path.clone());
        }
        outline.paths.push(path);
    }
    outline
}

/// Returns `None` for a path into another crate.
fn from_root(mention: &Mention, children: &[Segments], aliases: &HashMap<String, Segments>) -> Option<Segments> {
    let (first, rest) = mention.path.split_first()?;
    let mut path = mention.module.clone();
    match first.as_str() {
        "crate" => path.clear(),
        "self" => {}
        "super" => {
            path.pop();
        }
        _ => {
            path.push(first.clone());
            if !children.contains(&path) {
                path.clone_from(aliases.get(first)?);
            }
        }
    }
    for segment in rest {
        if segment == "super" {
            path.pop();
        } else {
            path.push(segment.clone());
        }
    }
    Some(path)
}

#[derive(Default)]
struct Scanner {
    children: Vec<Segments>,
    mentions: Vec<Mention>,
}

impl Scanner {
    /// Scans the body of one module.
    fn scan(&mut self, mut tokens: &[Token], module: &[String]) {
        while !tokens.is_empty() {
            if let Some(rest) = after_test_module(tokens) {
                tokens = rest;
                continue;
            }
            tokens = match tokens {
                [keyword, Word(name), Punctuation(';'), rest @ ..] if keyword.is_word("mod") => {
                    self.children.push(joined(module, name));
                    rest
                }
                [keyword, Word(name), Punctuation('{'), ..] if keyword.is_word("mod") => {
                    let (body, rest) = split_group(&tokens[2..]);
                    self.scan(body, &joined(module, name));
                    rest
                }
                // `pub(in crate::a)` is a visibility, and imports nothing.
                [keyword, Punctuation('('), ..] if keyword.is_word("pub") => split_group(&tokens[1..]).1,
                [keyword, rest @ ..] if keyword.is_word("use") => self.scan_use_tree(rest, &[], module),
                [Word(_), Separator, ..] => {
                    let (path, rest) = split_path(tokens);
                    self.mentions.push(Mention { module: module.to_vec(), path, alias: None });
                    rest
                }
                _ => &tokens[1..],
            };
        }
    }

    /// Records each leaf of the tree at the start of `tokens`, and returns what follows the tree.
    fn scan_use_tree<'a>(&mut self, tokens: &'a [Token], prefix: &[String], module: &[String]) -> &'a [Token] {
        let (own, rest) = split_path(tokens);
        let mut path = prefix.to_vec();
        path.extend(own);
        if let [Punctuation('{'), ..] = rest {
            let (mut branches, after_group) = split_group(rest);
            while !branches.is_empty() {
                let after_branch = self.scan_use_tree(branches, &path, module);
                // A comma follows each branch but the last.
                branches = after_branch.get(1..).unwrap_or_default();
            }
            return after_group;
        }
        if path.len() > 1 && path.last().is_some_and(|last| last == "self") {
            path.pop();
        }
        let (alias, rest) = match rest {
            [keyword, Word(name), after @ ..] if keyword.is_word("as") => (Some(name.clone()), after),
            [Punctuation('*'), after @ ..] => (None, after),
            _ => (path.last().cloned(), rest),
        };
        self.mentions.push(Mention { module: module.to_vec(), path, alias });
        rest
    }
}

fn joined(module: &[String], name: &str) -> Segments {
    let mut path = module.to_vec();
    path.push(name.into());
    path
}

/// Returns the path at the start of `tokens`, and what follows it and any last `::`.
fn split_path(mut tokens: &[Token]) -> (Segments, &[Token]) {
    let mut path = Vec::new();
    while let [Word(segment), rest @ ..] = tokens {
        path.push(segment.clone());
        match rest {
            [Separator, after @ ..] => tokens = after,
            _ => return (path, rest),
        }
    }
    (path, tokens)
}

/// `tokens` start with a bracket of any kind. Returns what it encloses, and what follows its closing bracket.
fn split_group(tokens: &[Token]) -> (&[Token], &[Token]) {
    let mut depth = 0;
    for (index, token) in tokens.iter().enumerate() {
        match token {
            Punctuation('(' | '[' | '{') => depth += 1,
            Punctuation(')' | ']' | '}') => depth -= 1,
            _ => {}
        }
        if depth == 0 {
            return (&tokens[1..index], &tokens[index + 1..]);
        }
    }
    panic!("a bracket is never closed")
}

/// If `tokens` start with a `#[cfg(test)]` module, returns what follows it.
fn after_test_module(tokens: &[Token]) -> Option<&[Token]> {
    if tokens.first() != Some(&Punctuation('#')) {
        return None;
    }
    let mut item = tokens.strip_prefix(tokenize("#[cfg(test)]").as_slice())?;
    loop {
        // Further attributes and a visibility may come before `mod`.
        item = match item {
            [Punctuation('#'), rest @ ..] => split_group(rest).1,
            [keyword, Punctuation('('), ..] if keyword.is_word("pub") => split_group(&item[1..]).1,
            [keyword, rest @ ..] if keyword.is_word("pub") => rest,
            [keyword, _, Punctuation(';'), rest @ ..] if keyword.is_word("mod") => return Some(rest),
            [keyword, _, rest @ ..] if keyword.is_word("mod") => return Some(split_group(rest).1),
            _ => return None,
        };
    }
}

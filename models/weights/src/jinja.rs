//! Jinja as Transformers sets it up for chat templates.

use anyhow::Result;
use jiff::civil::DateTime;
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Error, ErrorKind, Value};
use regex::{Captures, Regex};

use crate::jinja_json;

/// The time that templates are told. With the real one, a prompt's ids would differ between training and serving, and
/// between the machines of a cluster. Llama 3's templates write this day when they have no clock.
const NOW: DateTime = jiff::civil::date(2024, 7, 26).at(0, 0, 0, 0);

/// Matches each comment, raw block and tag whole, so that nothing inside one is taken for a generation tag.
const TAGS: &str = r#"(?sx)
      \{\# .*? \#\}
    | \{% [-+]? \s* raw \s* [-+]? %\} .*? \{% [-+]? \s* endraw
    | (?P<generation> \{% [-+]? \s* (?:end)? generation \s* [-+]? %\} )
    | \{ [{%] (?: '(?:\\.|[^'\\])*' | "(?:\\.|[^"\\])*" | [^'"] )*? [%}] \}
"#;

/// An environment that has `source` as the template `name`.
pub fn environment(name: &'static str, source: &str) -> Result<Environment<'static>> {
    let mut environment = Environment::new();
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.add_function("raise_exception", raise_exception);
    environment.add_function("strftime_now", strftime_now);
    environment.add_filter("tojson", jinja_json::tojson);
    environment.add_test("iterable", is_iterable);
    environment.add_test("sequence", is_sequence);
    // Jinja reads every kind of line ending as a line feed.
    let source = source.replace("\r\n", "\n").replace('\r', "\n");
    environment.add_template_owned(name, without_generation_tags(&source)?)?;
    Ok(environment)
}

/// `{% generation %}` marks the assistant's words for a trainer. An empty `{% with %}` renders the same: its body, in a
/// scope of its own. Only the keyword changes, so the tag still controls the whitespace around it.
fn without_generation_tags(source: &str) -> Result<String> {
    let rewrite = |found: &Captures| match found.name("generation") {
        Some(tag) => tag.as_str().replace("generation", "with"),
        None => found[0].to_string(),
    };
    Ok(Regex::new(TAGS)?.replace_all(source, rewrite).into_owned())
}

fn raise_exception(message: String) -> Result<String, Error> {
    Err(Error::new(ErrorKind::InvalidOperation, message))
}

fn strftime_now(format: String) -> Result<String, Error> {
    jiff::fmt::strtime::format(with_python_directives(&format), NOW)
        .map_err(|error| Error::new(ErrorKind::InvalidOperation, format!("strftime_now({format:?}): {error}")))
}

/// Spells out the directives that Python writes differently from jiff. Python's clock has no time zone either.
fn with_python_directives(format: &str) -> String {
    let replacements = [
        ("%z", ""),
        ("%:z", ""),
        ("%Z", ""),
        ("%f", "000000"),
        ("%c", "%a %b %e %H:%M:%S %Y"),
        ("%x", "%m/%d/%y"),
        ("%X", "%H:%M:%S"),
    ];
    // `%%` is a percent sign, and what follows it is no directive.
    let mut pieces: Vec<String> = format.split("%%").map(String::from).collect();
    for piece in &mut pieces {
        for (directive, replacement) in replacements {
            *piece = piece.replace(directive, replacement);
        }
    }
    pieces.join("%%")
}

/// MiniJinja iterates over none, and Python does not. Templates ask this before they take the length of `tools`.
fn is_iterable(value: &Value) -> bool {
    !value.is_none() && value.try_iter().is_ok()
}

/// In Jinja, strings and mappings are sequences too.
fn is_sequence(value: &Value) -> bool {
    value.is_undefined() || value.len().is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_is_written_as_by_python() {
        let cases = [
            ("%H:%M %Z|%z|%:z", "00:00 ||"),
            ("%%Z %%%z%Y", "%Z %2024"),
            ("%c|%x|%X.%f", "Fri Jul 26 00:00:00 2024|07/26/24|00:00:00.000000"),
        ];
        for (format, expected) in cases {
            assert_eq!(strftime_now(format.into()).unwrap(), expected);
        }
    }
}

//! The models that go with the documents' language.

use anyhow::{Context, Result};
use isolang::Language;
use ragwell_team::settings::{DEFAULT_ENTAILMENT, DEFAULT_READER, SMALL_ENTAILMENT, SMALL_READER, Settings};

/// Like "auto", with judges of half the size.
const AUTO_SMALL: &str = "auto-small";

const AUTO: &str = "auto";

/// Finds a language by its English name, its own name, or a code such as `de`, `deu` or `de-AT`.
fn named(typed: &str) -> Option<Language> {
    let typed = ragwell_core::text::canonical(typed).to_lowercase();
    let is_named = |language: &Language| {
        let names = [language.to_name(), language.to_autonym().unwrap_or_default()];
        names.iter().any(|name| !name.is_empty() && name.to_lowercase().split(" (").next() == Some(&typed))
    };
    let code = typed.split(['-', '_']).next()?;
    // The languages with a two-letter code; among the thousands of others, nearly any typing error is a name.
    let mut major = isolang::languages().filter(|language| language.to_639_1().is_some());
    major.find(|language| {
        [language.to_639_1(), Some(language.to_639_3())].contains(&Some(code))
            || is_named(language)
            || language.to_name().to_lowercase().strip_prefix("modern ") == Some(&typed)
    })
}

/// Tesseract uses ISO 639-3, but for these. Documents in any language have some English.
fn ocr_languages(language: Language, typed: &str) -> String {
    let is_traditional = typed.to_lowercase().split(['-', '_', '.']).any(|part| ["tw", "hk", "hant"].contains(&part));
    match language.to_639_3() {
        "eng" => "eng".into(),
        "zho" if is_traditional => "chi_tra+eng".into(),
        "zho" => "chi_sim+eng".into(),
        "nob" | "nno" => "nor+eng".into(),
        "tgl" => "fil+eng".into(),
        code => format!("{code}+eng"),
    }
}

/// Replaces each `auto` by what suits `language`.
pub fn apply(settings: &mut Settings) -> Result<()> {
    let typed = &settings.language;
    let language = named(typed).with_context(|| {
        format!("`language` is `{typed}`, and must be one language's name or code, like German or de")
    })?;
    let ocr = ocr_languages(language, typed);
    for (setting, small) in [(&mut settings.reader, SMALL_READER), (&mut settings.entailment, SMALL_ENTAILMENT)] {
        if setting.eq_ignore_ascii_case(AUTO_SMALL) {
            *setting = if language == Language::Eng { small.into() } else { String::new() };
        }
    }
    let choose = |setting: &mut String, for_english: &str, for_others: &str| {
        if setting.eq_ignore_ascii_case(AUTO) {
            let chosen = if language == Language::Eng { for_english } else { for_others };
            *setting = chosen.into();
        }
    };
    choose(
        &mut settings.embedder,
        "sentence-transformers/all-MiniLM-L6-v2",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    );
    choose(&mut settings.reranker, "cross-encoder/ms-marco-MiniLM-L6-v2", "");
    choose(&mut settings.reader, DEFAULT_READER, "");
    choose(&mut settings.reader_language, "English", "");
    choose(&mut settings.entailment, DEFAULT_ENTAILMENT, "");
    choose(&mut settings.parsing.ocr_languages, &ocr, &ocr);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_language_is_known_by_its_names_and_codes() {
        for (spellings, expected) in [
            (&["German", "deutsch", "DE", "deu", "de_AT.UTF-8"][..], "deu+eng"),
            (&["Chinese", "zh-CN", "中文"], "chi_sim+eng"),
            (&["zh-TW", "zh-Hant"], "chi_tra+eng"),
            (&["Japanese", "ja", "日本語"], "jpn+eng"),
            (&["Greek", "el"], "ell+eng"),
            (&["French", "Franc\u{327}ais"], "fra+eng"),
            (&["english", "en-GB"], "eng"),
        ] {
            for typed in spellings {
                assert_eq!(
                    named(typed).map(|language| ocr_languages(language, typed)).as_deref(),
                    Some(expected),
                    "{typed}"
                );
            }
        }
        assert_eq!(["", "Germn", "de,fr"].map(named), [None; 3]);
    }
}

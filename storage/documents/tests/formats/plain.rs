//! Text in any encoding and under any name.

use ragwell_documents::{Format, Reading};

use crate::{parts, read};

#[test]
fn text_reads_the_same_in_the_encodings_that_programs_save() {
    let texts = [
        (encoding_rs::WINDOWS_1252, "The café’s soup costs €3.10 – “à la carte”."),
        (encoding_rs::WINDOWS_1252, "The rent is £950 a month."),
        (encoding_rs::WINDOWS_1251, "Порт закрывается в шесть часов вечера."),
        (encoding_rs::SHIFT_JIS, "港は午後六時に閉まります。"),
    ];
    for (encoding, text) in texts {
        let bytes = encoding.encode(text).0;
        let declared = [format!("<meta charset=\"{}\"><p>", encoding.name()).as_bytes(), &bytes].concat();
        for document in [read("a.txt", &bytes), read("a.md", &bytes), read("a.html", &bytes), read("a.html", declared)]
        {
            assert_eq!(parts(&document), [["", "", text]]);
        }
    }
    let czech = "Přístav se zavírá v šest hodin večer, řekl správce.";
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, encoding_rs::WINDOWS_1250.encode(czech).0).unwrap();
    let reading =
        Reading { tesseract: None, ocr_follows: false, languages: "ces+eng", off_limits: &[], tick: &|| Ok(()) };
    assert_eq!(parts(&reading.read(file.path(), Format::Text).unwrap()), [["", "", czech]]);
    assert_eq!(parts(&read("a.html", b"<meta charset=\"iso-8859-15\">5 \xa4")), [["", "", "5 €"]]);
}

#[test]
fn a_file_of_any_name_is_text_unless_it_is_binary_a_secret_or_a_program_s_own() {
    let folder = tempfile::tempdir().unwrap();
    let format = |name: &str, bytes: &[u8]| {
        std::fs::write(folder.path().join(name), bytes).unwrap();
        Format::of(&folder.path().join(name))
    };
    for name in ["FAQ", "README.Debian", "GPL-2.0"] {
        assert_eq!(format(name, b"Tea is at four. The password is changed in May."), Ok(Format::Text));
    }
    let others: [(&str, &[u8], &str); _] = [
        ("plan", b"\x7fELF\0\0", "not text"),
        ("id_ed25519", b"-----BEGIN OPENSSH PRIVATE KEY-----", "key or a password"),
        ("credentials", b"[default]\naws_secret_access_key = x", "key or a password"),
        ("envrc", b"export DB_PASSWORD=x", "key or a password"),
        ("app.log.1", b"started", "keeps it for itself"),
        ("server.log", b"started", "keeps it for itself"),
    ];
    for (name, bytes, expected) in others {
        assert!(format(name, bytes).unwrap_err().contains(expected), "{name}");
    }
}

pub fn samples() -> Vec<(&'static str, Vec<u8>)> {
    let page = "<style>@media all { .x, p > span.up { vertical-align: 0.4em } }</style><h1>Dock</h1><ol start=4><li>10<span class=up>3</span></ol>\
        <blockquote type=cite><table><tr><th colspan=2>Bay<tr><td rowspan=2>4<td>5<tr><td>6</table></blockquote>";
    let texts = [
        ("a.html", page),
        ("a.csv", "sep=;\nCosts;;\n\nItem;\"Note, \"\"long\"\"\";Price\nRope;\"a\nb\";12,50\nInk;c;8,00\n"),
        ("a.md", "---\ntitle: x\n---\n# Dock\n\n| Bay | Closes |\n|-|-|\n| 4 | 17:40 |\n\nCafé\n====\nTea."),
        (
            "a.rtf",
            r"{\rtf1\ansi 10{\super\u8722?}{\super\b 6} 2\up6 8\up0 5\super\'32{\*\blob\bin2 }}{\super\chftn{\*\footnote x}}\par}",
        ),
    ];
    texts.map(|(name, text)| (name, text.into())).into()
}

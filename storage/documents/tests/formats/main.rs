//! Each format's reader, on files that other programs wrote.

mod mail;
mod mutations;
mod office;
mod plain;
mod printed;

use std::io::Write;
use std::path::Path;

use ragwell_documents::{Document, Format, Reading, Tesseract};

const RAMP: &str = "The ramp is greased on Mondays, before the first lorry comes in.";
const BAYS: &str =
    "| Bay | Closes | Keeper |\n|-|-|-|\n| 4 | 17:40 | Ingrid |\n| 5 | 19:15 | Tomasz |\n| 6 | 21:30 | Amara |";

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(&std::env::var("CARGO_MANIFEST_DIR").unwrap()).join("../../tests/formats").join(name))
        .unwrap()
}

fn try_read(name: &str, bytes: impl AsRef<[u8]>, tesseract: Option<&Tesseract>) -> anyhow::Result<Document> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    Reading { tesseract, ocr_follows: false, languages: "eng", off_limits: &[], tick: &|| Ok(()) }
        .read(&path, Format::of(&path).unwrap())
}

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Document {
    try_read(name, bytes, None).unwrap()
}

/// The place, title and text of each part that has text.
fn parts(document: &Document) -> Vec<[&str; 3]> {
    let parts = document.parts.iter().filter(|part| !part.section.text.is_empty());
    parts.map(|part| [part.place.as_deref().unwrap_or(""), &part.section.title, part.section.text.trim()]).collect()
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn markdown_sections_carry_their_headings_and_lose_nothing() {
    let text = "Intro.\n\n# Dock\n## Bays\nBay 4.\n```\n# not a heading\n```\n## To do\n\nCafe\n====\nTea.";
    let bays = ["", "Dock > Bays", "Bay 4.\n```\n# not a heading\n```"];
    assert_eq!(parts(&read("a.md", text)), [["", "", "Intro."], bays, ["", "Dock", "## To do"], ["", "Cafe", "Tea."]]);
}

#[test]
fn line_endings_and_byte_order_marks_do_not_change_the_text() {
    for bytes in ["Kühl\nraum".into(), "\u{feff}Kühl\r\nraum".into(), "Kühl\rraum".into(), utf16("Kühl\r\nraum")] {
        assert_eq!(parts(&read("a.txt", bytes)), [["", "", "Kühl\nraum"]]);
    }
}

#[test]
fn word_processors_slides_and_books_keep_their_headings() {
    for name in ["dock.odt", "dock.epub"] {
        assert_eq!(parts(&read(name, fixture(name))), [["", "Dock", RAMP]], "{name}");
    }
    assert_eq!(parts(&read("a.doc", format!(r"{{\rtf1\ansi {RAMP}\par}}"))), [["", "", RAMP]]);
    let word = read("dock.docx", fixture("dock.docx"));
    assert_eq!(parts(&word), [["", "", "Harbour manual"], ["", "Dock", &format!("{RAMP}\n\n{BAYS}")]]);
    let slides = read("dock.pptx", fixture("dock.pptx"));
    assert_eq!(
        parts(&slides),
        [
            ["slide 1", "Welcome", "- Tea is at four."],
            ["slide 2", "Dock", &format!("- {RAMP}\n\nMention the new brush.")]
        ]
    );
}

/// A fixture's archive with other contents for some of its parts.
fn with_parts(name: &str, parts: &[(&str, &[u8])]) -> Vec<u8> {
    let mut original = zip::ZipArchive::new(std::io::Cursor::new(fixture(name))).unwrap();
    let mut copy = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for index in 0..original.len() {
        let entry = original.by_index_raw(index).unwrap();
        if parts.iter().all(|(name, _)| *name != entry.name()) {
            copy.raw_copy_file(entry).unwrap();
        }
    }
    for (name, content) in parts {
        copy.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        copy.write_all(content).unwrap();
    }
    copy.finish().unwrap().into_inner()
}

#[test]
fn an_odt_file_marks_the_numbers_that_its_styles_raise() {
    let namespaces = ["office", "style", "text"]
        .map(|name| format!("xmlns:{name}='urn:oasis:names:tc:opendocument:xmlns:{name}:1.0'"))
        .join(" ");
    let style = |name: &str, position: &str| {
        format!(
            "<style:style style:name='{name}' style:family='text'>\
             <style:text-properties style:text-position='{position}'/></style:style>"
        )
    };
    let named = style("Power", "33% 58%");
    let styles =
        format!("<office:document-styles {namespaces}><office:styles>{named}</office:styles></office:document-styles>");
    let automatic = [style("Up", "super 58%"), style("Down", "-33% 58%"), style("Level", "8% 100%")].concat();
    let content = format!(
        "<office:document-content {namespaces}><office:automatic-styles>{automatic}\
         <style:style style:name='Heir' style:family='text' style:parent-style-name='Power'/>\
         </office:automatic-styles><office:body><office:text><text:p>\
         10<text:span text:style-name='Up'>3</text:span> kg, \
         10<text:span text:style-name='Heir'>-</text:span><text:span text:style-name='Power'>6</text:span> m, \
         H<text:span text:style-name='Down'>2</text:span>O, 1<text:span text:style-name='Level'>7</text:span>, \
         4<text:span text:style-name='Up'>th</text:span> bay<text:span text:style-name='Up'><text:note>\
         <text:note-citation>1</text:note-citation><text:note-body><text:p>12 berths</text:p></text:note-body>\
         </text:note></text:span></text:p></office:text></office:body></office:document-content>"
    );
    let file = with_parts("dock.odt", &[("styles.xml", styles.as_bytes()), ("content.xml", content.as_bytes())]);
    assert_eq!(parts(&read("a.odt", file)), [["", "", "10^3 kg, 10^-6 m, H2O, 17, 4th bay [1]\n\n[1] 12 berths"]]);
}

#[test]
fn an_rtf_file_marks_its_raised_numbers_but_not_its_notes() {
    let file = concat!(
        r"{\rtf1\ansi 10{\super 3} kg, 10{\super\u8722?}{\super\b 6} m, 2\up6 8\up0 , ",
        r"5\super\'32\nosupersub , H{\sub 2}O, 1{\up0 7}, {\*\blob\bin8 }\super{}9, 4{\super th} ",
        r"bay{\super\chftn{\*\footnote\chftn 12 berths}}\par}"
    );
    let expected = "10^3 kg, 10^−6 m, 2^8, 5^2, H2O, 17, 9, 4th bay [1]\n\n[1] 12 berths";
    for name in ["a.rtf", "a.doc"] {
        assert_eq!(parts(&read(name, file)), [["", "", expected]], "{name}");
    }
}

#[test]
fn a_book_marks_its_raised_numbers_as_a_web_page_does() {
    let chapter = "<html xmlns='http://www.w3.org/1999/xhtml'><body><p>Kühl: 10<sup>3</sup> kg, \
        10<sup class='small'><i>&#8722;6</i></sup> m, 2<sup>2<sup>5</sup></sup>, H<sub>2</sub>O, 4<sup>th</sup> bay</p>\
        </body></html>";
    let expected = [["", "", "Kühl: 10^3 kg, 10^−6 m, 2^2^5, H2O, 4th bay"]];
    assert_eq!(parts(&read("a.html", chapter)), expected);
    for bytes in [chapter.as_bytes().to_vec(), utf16(chapter)] {
        let book = with_parts("dock.epub", &[("one.xhtml", bytes.as_slice())]);
        assert_eq!(parts(&read("a.epub", book)), expected);
    }
}

#[test]
fn an_rtf_file_marks_a_signed_power_but_neither_a_slight_lift_nor_a_raised_character() {
    let file =
        r"{\rtf1\ansi 10{\super\endash 4}, 10{\super\'965}, 10{\super +6}, m{\super\u178?}, {\up2 2024 was}\par}";
    assert_eq!(parts(&read("a.rtf", file)), [["", "", "10^–4, 10^–5, 10^+6, m², 2024 was"]]);
}

#[test]
fn a_book_and_a_web_page_mark_the_numbers_that_their_styles_raise() {
    let css = "@charset 'utf-8'; /* .off { vertical-align: super } */ .note a { vertical-align: super }\n\
               sup { vertical-align: baseline }\n\
               @media all { .x, p > SPAN.up { color: red; VERTICAL-ALIGN: Super !important } }\n\
               .high { vertical-align: 0.4em } .nudged { vertical-align: 1px } .level { vertical-align: baseline }";
    let body = "<body><p>10<span class='big up'>3</span>, 10<span style='vertical-align: super'>4</span>, \
        10<i class='high'>-</i><b class='high'>5</b>, 10<sup><span class='up'>6</span></sup>, 10<sup>+7</sup>, \
        10<sup>–8</sup>, 10<sup>&#8211;9</sup>, m<sup>²</sup>, 1<b class='up'>1</b>, 1<span class='off'>2</span>, \
        1<a>3</a>, 1<span class='nudged'>4</span>, 1<span class='level high'>5</span>, \
        1<span class='up' style='vertical-align: baseline'>6</span></p><p class='high'>17</p></body>";
    let expected = [["", "", "10^3, 10^4, 10^-5, 10^6, 10^+7, 10^–8, 10^–9, m², 11, 12, 13, 14, 15, 16\n\n17"]];
    let unlinked = ".off { vertical-align: super }";
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("my book.css"), css).unwrap();
    let path = folder.path().join("a.html");
    for head in [format!("<style>{css}</style>"), "<link rel='stylesheet' href='text/../my%20book.css'/>".to_owned()] {
        let page = format!("<html xmlns='http://www.w3.org/1999/xhtml'><head>{head}</head>{body}</html>");
        std::fs::write(&path, &page).unwrap();
        let document =
            Reading { tesseract: None, ocr_follows: false, languages: "eng", off_limits: &[], tick: &|| Ok(()) }
                .read(&path, Format::Html)
                .unwrap();
        assert_eq!(parts(&document), expected, "{head}");
        let files =
            [("one.xhtml", page.as_bytes()), ("my book.css", css.as_bytes()), ("other.css", unlinked.as_bytes())];
        assert_eq!(parts(&read("a.epub", with_parts("dock.epub", &files))), expected, "{head}");
    }
}

#[test]
fn a_workbook_gives_its_hidden_rows_and_its_values_as_they_are_meant() {
    let costs = "| Item | Price | Tax | Due | At | Code | Weight |\n|-|-|-|-|-|-|-|\n\
                 | Rope | $1,234.50 | 15% | 2026-03-01 | 17:40 | 00123 | 0.3 |";
    let shown = format!("Opening hours\n\n{}", BAYS.replace("| 5 | 19:15 | Tomasz |\n", ""));
    let hidden = "| Bay | Closes | Keeper |\n|-|-|-|\n| 5 | 19:15 | Tomasz |";
    let document = read("a.xlsx", fixture("bays.xlsx"));
    let expected =
        [["sheet Bays", "Bays", &shown], ["sheet Bays, hidden", "Bays", hidden], ["sheet Costs", "Costs", costs]];
    assert_eq!(parts(&document), expected);
    assert_eq!((document.tables[0].table.len(), &document.tables[0].table.hidden[..]), (3, &[1][..]));
}

#[test]
fn a_csv_file_gives_one_table_however_it_was_saved() {
    let clean = "Bay,Closes,Keeper\n4,17:40,Ingrid\n5,19:15,Tomasz\n6,21:30,Amara\n";
    let spaced = clean.replace(',', " , ").replace('\n', ",\r\n,,,\r\n\r\n");
    let hinted = format!("sep=;\n{}", clean.replace(',', ";"));
    for bytes in [clean.into(), spaced.into(), hinted.into(), utf16(&clean.replace(',', "\t"))] {
        assert_eq!(parts(&read("a.CSV", bytes)), [["", "", BAYS]]);
    }
    let stacked = format!("Opening hours,,\n\n{clean},,\nCosts\nItem,Price\nRope | thick,9\n");
    let expected = format!("Opening hours\n\n{BAYS}\n\nCosts\n\n| Item | Price |\n|-|-|\n| Rope \\| thick | 9 |");
    assert_eq!(parts(&read("a.csv", stacked)), [["", "", &expected]]);
}

#[test]
fn a_comma_in_a_title_or_an_amount_is_no_separator() {
    let amounts = |text: &str| read("a.csv", text).tables[0].table.columns.last().unwrap().texts.clone();
    assert_eq!(amounts("Costs, March\nItem;Amount\nPens;12,50\nInk;8,00\nDesk;3,25"), ["12,50", "8,00", "3,25"]);
    assert_eq!(amounts("Amount\n12,50\n8,00"), ["12,50", "8,00"]);
}

#[test]
fn an_empty_line_may_part_two_tables_of_a_csv_file() {
    let document = read("a.csv", "Item,Price\nRope,9\nCleat,4\n\nName,Rate\nAna,15\nTom,14\n");
    assert_eq!(Vec::from_iter(document.tables.iter().map(|one| one.table.columns[1].name.as_str())), ["Price", "Rate"]);
}

#[test]
fn an_unclosed_quote_is_an_error_with_its_line() {
    for rest in ["Desk,45\n", "\"Desk, oak\",45\n", "Desk,45\nPipe 12\",5\nMat,4\n"] {
        let error = try_read("a.csv", format!("Item,Amount\nPens,12\n\"Ink,30\n{rest}"), None).unwrap_err();
        assert!(error.to_string().contains("its line 3 is never closed"), "{error}");
    }
    let sound = read("a.csv", "Item,Note\nPipe 12\",\"says \"\"hi\"\",\nand more\"\n");
    assert_eq!(sound.tables[0].table.columns[1].texts, ["says \"hi\", and more"]);
}

#[test]
fn a_merged_number_is_not_repeated() {
    let page = "<table><tr><th>Order<th>Shipping<tr><td>A<td rowspan=2>10.00<tr><td>B<tr><td>C<td>5.00</table>";
    assert_eq!(read("a.html", page).tables[0].table.columns[1].texts, ["10.00", "", "5.00"]);
}

#[test]
fn a_wide_table_names_the_column_of_each_value() {
    let row = |cell: &str| (1..=20).map(|n| format!("{cell}{n}")).collect::<Vec<_>>().join(",");
    let document = read("a.csv", format!("{}\n{}", row("c"), row("v")));
    assert!(parts(&document)[0][2].ends_with("c19: v19; c20: v20"));
}

#[test]
fn a_web_page_gives_what_a_reader_would_see() {
    let page = "<TITLE>x</TITLE><script src=a /><nav>Home</nav><script>1</script><table><tr><td><H1>Dock</H1>\
        <p>Up to 10<sup>3</sup>&nbsp;kg, <b>never</b>\n more<br>&lt;b&gt;<ol start=4><li><p>Stop<li>Go</ol>\
        <table><tr><th>Bay<th>Shift<tr><td rowspan=2>4<td>early<tr><td>late</table></table>";
    let expected =
        "Up to 10^3 kg, never more\n<b>\n\n4. Stop\n\n5. Go\n\n| Bay | Shift |\n|-|-|\n| 4 | early |\n| 4 | late |";
    assert_eq!(parts(&read("a.html", page)), [["", "Dock", expected]]);
}

#[test]
fn records_read_the_same_as_lines_or_as_a_list() {
    let (first, second) = (r#"{"bay": 4, "keeper": {"name": "Zo\u00eb"}, "note": null}"#, r#"{"bay": 5}"#);
    for text in [format!("\u{feff}{first}\r\n\r\n{second}"), format!("[{first},\n{second}]")] {
        assert_eq!(parts(&read("a.jsonl", text)), [["", "", "bay: 4\nkeeper name: Zoë\n\nbay: 5"]]);
    }
}

#[test]
fn a_message_is_read_with_its_attachments_and_names_those_it_cannot_read() {
    let document = read("a.eml", fixture("dock.eml"));
    let found = parts(&document);
    assert_eq!(found[0], ["", "Dock", &format!("From: office@example.org\nTo: crew@example.org\n\n{RAMP} Grüße")]);
    assert!(found[1][0] == "attachment bays.xlsx, sheet Bays" && found[1][2].ends_with("| Amara |"));
    let row = &document.tables[0].lines[0];
    assert_eq!(&document.parts[row.part].section.text[row.span.clone()], "| 4 | 17:40 | Ingrid |");
    assert!(document.gaps.len() == 1 && document.gaps[0].reason.starts_with("attachment plan.dwg: .dwg files"));
}

#[test]
fn a_scan_under_a_typed_header_is_listed_or_read_and_a_blank_page_is_neither() {
    let on_page = |document: &Document, page| {
        let parts = document.parts.iter().filter(|part| part.page == Some(page) && part.picture.is_none());
        parts.map(|part| part.section.text.trim()).collect::<Vec<_>>().join("\n")
    };
    let typed = read("a.pdf", fixture("manual.pdf"));
    assert_eq!(parts(&typed)[0], ["page 1", "Dock", &format!("{RAMP}\n\n{BAYS}")]);
    assert_eq!([2, 3].map(|page| on_page(&typed, page)), ["Harbour manual", "The boiler is serviced every March."]);
    assert_eq!(Vec::from_iter(typed.gaps.iter().map(|gap| (gap.page, gap.awaits_ocr))), [(Some(2), true)]);

    let tesseract = Tesseract::find("tesseract", "eng", 2).unwrap();
    let recognised = |name| try_read(name, fixture(name), Some(&tesseract)).unwrap();
    let (whole, scanned) = (recognised("manual.pdf"), recognised("scanned.pdf"));
    let second = on_page(&whole, 2);
    assert!(
        whole.gaps.is_empty() && second.contains("Filter type R7") && second.matches("Harbour").count() == 1,
        "{second}"
    );
    assert_eq!(
        [1, 2].map(|page| on_page(&scanned, page)),
        ["The winch lifts nine tonnes.", "The crane is painted yellow."]
    );
    assert!(on_page(&recognised("stamped.pdf"), 1).contains("greased on Mondays"));
    assert_eq!(parts(&recognised("notice.png")), [["", "", "The gate code changes in June."]]);
    assert!(Tesseract::find("tesseract", "eng+zzz_x", 1).unwrap_err().to_string().contains("tesseract-ocr-zzz-x"));
}

#[test]
fn a_scanner_s_text_layer_is_read_by_columns_and_its_tables_by_rows() {
    let document = read("a.pdf", fixture("layered.pdf"));
    let pages = parts(&document);
    let across = "This line runs across the whole page, from the left margin to the right one.";
    let left = "The ramp is greased on Mondays,\nbefore the first lorry comes in and\n\
                while the tide is still low enough\nfor the fitters to reach the hinges\n\
                from the lowest step of the quay.";
    let right = "The crane is tested every spring,\nwhen the harbour master hangs a\n\
                 weight of nine tonnes from its hook\nand leaves it there for a full hour\n\
                 to see whether the brake will hold.";
    assert_eq!(pages[0][2], [across, left, right, across].join("\n\n"));

    let long_cells = [
        across,
        "The ramp will not come down Open the valve under the cabin",
        "The winch stops under its load Let the motor cool for an hour",
        "The gate does not take the code Ask the office for the new one",
        "The boiler loses its pressure Fill it up to the second mark",
        "The crane swings in the wind Lower the jib and lock it fast",
        across,
    ];
    assert_eq!(pages[1][2], long_cells.join("\n"));
    let short_cells = Vec::from_iter(left.lines().zip(4..).map(|(line, bay)| format!("{line} {bay}")));
    assert_eq!(pages[2][2], format!("{across}\n{}\n{across}", short_cells.join("\n")));
    assert!(document.gaps.is_empty());
}

/// An archive of zeros that states its one part's size as `claimed`.
fn archive_claiming(claimed: u32) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    archive.start_file("word/document.xml", zip::write::SimpleFileOptions::default()).unwrap();
    archive.write_all(&[0; 4096]).unwrap();
    let mut bytes = archive.finish().unwrap().into_inner();
    let entry = bytes.windows(4).position(|window| window == b"PK\x01\x02").unwrap();
    bytes[entry + 24..entry + 28].copy_from_slice(&claimed.to_le_bytes());
    bytes
}

#[test]
fn a_bad_file_fails_with_its_cause_and_a_remedy() {
    let half = |name| fixture(name)[..fixture(name).len() / 2].to_vec();
    let mut vast = fixture("notice.png");
    vast[16..24].copy_from_slice(&[0, 1, 0, 0, 0, 1, 0, 0]);
    let forwarded = "Subject: x\nContent-Type: message/rfc822\n\n".repeat(40) + "Subject: y\n\nText";
    assert!(read("a.eml", forwarded).gaps[0].reason.contains("nest deeper"));
    let cases: [(&str, Vec<u8>, &str); _] = [
        ("a.txt", b"K\0h\0l\0".into(), "save it as UTF-8"),
        ("a.pdf", fixture("locked.pdf"), "without the password"),
        ("a.xlsx", fixture("locked.xlsx"), "without the password"),
        ("a.pdf", b"<html>".into(), "save it again"),
        ("a.docx", half("dock.docx"), "save it again"),
        ("a.xlsx", b"a,b".into(), "save it again"),
        ("a.png", b"/etc/hostname\n/etc/hostname\n".into(), "save it again"),
        ("a.png", vast, "4294 megapixels"),
        ("a.docx", archive_claiming(3 << 30), "limit of 1 GiB"),
        ("a.html", "<span>".repeat(1100).into(), "nest deeper"),
        ("a.html", "<div>".repeat(500_000).into(), "nest deeper"),
        ("a.jsonl", b"{}\n{]".into(), "line 2"),
    ];
    for (name, bytes, expected) in cases {
        let error = format!("{:#}", try_read(name, bytes, None).unwrap_err());
        assert!(error.contains(expected), "{name}: {error}");
    }
}

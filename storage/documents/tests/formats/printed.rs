//! A PDF's forms, false bold, split words, running headers and comments.

use lopdf::{Dictionary, Document, Object, Stream, dictionary};
use ragwell_documents::{Format, Reading};

use crate::{parts, read};

fn print(x: f32, y: f32, text: &str) -> String {
    format!("BT /F1 11 Tf {x} {y} Td ({text}) Tj ET\n")
}

/// Each page is its content and its annotations.
fn pdf(pages: Vec<(String, Vec<Dictionary>)>) -> Vec<u8> {
    let mut file = Document::with_version("1.5");
    let tree = file.new_object_id();
    let font = file.add_object(dictionary! {"Type" => "Font", "Subtype" => "Type1", "BaseFont" => "Helvetica"});
    let mut kids: Vec<Object> = Vec::new();
    let mut fields = Vec::new();
    for (content, annotations) in pages {
        let content = file.add_object(Stream::new(Dictionary::new(), content.into()));
        let annotations = Vec::from_iter(annotations.into_iter().map(|one| Object::from(file.add_object(one))));
        fields.extend(annotations.clone());
        let page = dictionary! {
            "Type" => "Page", "Parent" => tree, "Contents" => content, "Annots" => annotations,
            "MediaBox" => [0, 0, 595, 842].map(Object::from).to_vec(),
            "Resources" => dictionary! {"Font" => dictionary! {"F1" => font}},
        };
        kids.push(file.add_object(page).into());
    }
    file.objects.insert(tree, dictionary! {"Type" => "Pages", "Count" => kids.len() as i64, "Kids" => kids}.into());
    let catalog = file
        .add_object(dictionary! {"Type" => "Catalog", "Pages" => tree, "AcroForm" => dictionary! {"Fields" => fields}});
    file.trailer.set("Root", catalog);
    let mut bytes = Vec::new();
    file.save_to(&mut bytes).unwrap();
    bytes
}

fn form() -> Vec<u8> {
    let widget = |kind: &str, [x, y, width]: [i32; 3], value: Object| {
        let bounds = [x, y - 3, x + width, y + 11].map(Object::from).to_vec();
        dictionary! {"Subtype" => "Widget", "FT" => kind, "T" => Object::string_literal("f1"), "V" => value, "Rect" => bounds}
    };
    let typed = |place, value: &str| widget("Tx", place, Object::string_literal(value));
    let tick = |[x, y]: [i32; 2], state: &str| widget("Btn", [x, y, 12], state.into());
    let labels = [
        (72.0, 760.0, "Fill in this form before you moor in the harbour."),
        (72.0, 720.0, "Name of the boat: ______________________"),
        (72.0, 690.0, "Length"),
        (300.0, 690.0, "Draught"),
        (72.0, 630.0, "Arrival:"),
        (166.0, 630.0, "Tuesday"),
        (266.0, 630.0, "Friday"),
        (72.0, 590.0, "Insured?"),
        (150.0, 590.0, "Yes"),
        (230.0, 590.0, "No"),
        (72.0, 550.0, "Remarks:"),
        (300.0, 500.0, "Ours"),
        (350.0, 500.0, "Hired"),
        (72.0, 480.0, "Dinghy"),
        (72.0, 460.0, "Life raft"),
    ];
    let annotations = vec![
        typed([165, 720, 200], "Grey Tern"),
        typed([72, 672, 100], "12 m"),
        typed([300, 672, 100], "2 m"),
        tick([150, 630], "Off"),
        tick([250, 630], "Yes"),
        tick([174, 590], "Yes"),
        tick([248, 590], "Off"),
        typed([165, 550, 200], ""),
        tick([302, 480], "Yes"),
        tick([352, 480], "Off"),
        tick([302, 460], "Off"),
        tick([352, 460], "Yes"),
        dictionary! {"Subtype" => "Text", "T" => Object::string_literal("Ana"), "Contents" => Object::string_literal("Check\rthis")},
    ];
    pdf(vec![(labels.map(|(x, y, text)| print(x, y, text)).concat(), annotations)])
}

#[test]
fn a_filled_form_has_each_value_beside_its_printed_label() {
    let document = read("a.pdf", form());
    let found = parts(&document);
    let expected = [
        "Name of the boat: Grey Tern",
        "Length: 12 m; Draught: 2 m",
        "Arrival: Tuesday (not ticked)",
        "Arrival: Friday (ticked)",
        "Insured?: Yes (ticked)",
        "Insured?: No (not ticked)",
        "Remarks: (not filled in)",
        "Life raft: Ours (not ticked)",
        "Life raft: Hired (ticked)",
    ];
    for line in expected {
        assert!(found[0][2].lines().any(|own| own == line), "{line}: {found:?}");
    }
    assert!(!found[0][2].contains("f1"));
    assert_eq!(found[1], ["page 1, comment", "", "Comment by Ana: Check this"]);
}

fn false_bold() -> Vec<u8> {
    let letters = [(72.0, "K"), (79.4, "E"), (86.7, "E"), (94.0, "P")];
    let by_letter = letters.map(|(x, letter)| print(x, 700.0, letter) + &print(x + 0.3, 700.0, letter)).concat();
    let by_line = [72.0, 72.3, 72.6].map(|x| print(x, 660.0, "Bay 11 holds 1100 kg.")).concat();
    pdf(vec![(
        print(72.0, 740.0, "The bookkeeping rules for all of the harbour are these.") + &by_letter + &by_line,
        Vec::new(),
    )])
}

#[test]
fn false_bold_is_read_once_and_double_letters_stay() {
    let document = read("a.pdf", false_bold());
    let words = Vec::from_iter(
        parts(&document).into_iter().flat_map(|[_, title, text]| [title, text]).flat_map(str::split_whitespace),
    );
    assert_eq!(words.join(" "), "The bookkeeping rules for all of the harbour are these. KEEP Bay 11 holds 1100 kg.");
}

fn report() -> Vec<u8> {
    let page = |number: u32| {
        let lines = [
            (765.0, "Orme Marine, yearly report".into()),
            (743.0, "The ramp is greased on Mondays by the fitters from the yard, who are ef-".into()),
            (730.0, format!("ficient and need only {} hours for the hinges, the chains and the flap.", 7 * number)),
            (40.0, format!("Sheet {number} of the invoice {}", 500 + number)),
        ];
        (lines.map(|(y, text): (f32, String)| print(72.0, y, &text)).concat(), Vec::new())
    };
    pdf((1..=3).map(page).collect())
}

#[test]
fn a_running_header_is_kept_once_and_apart_and_a_split_word_is_whole() {
    let document = read("a.pdf", report());
    let pages = parts(&document);
    let body = |hours| {
        format!(
            "The ramp is greased on Mondays by the fitters from the yard, who are efficient and need only {hours} hours for the hinges, the chains and the flap."
        )
    };
    assert!(pages[0].concat().contains("Orme Marine, yearly report"));
    assert_eq!(pages[2][2], format!("{}\n\nSheet 3 of the invoice 503", body(21)));
    assert!(pages[0][2].ends_with(&format!("{}\n\nSheet 1 of the invoice 501", body(7))), "{pages:?}");
}

pub fn samples() -> Vec<(&'static str, Vec<u8>)> {
    vec![("a.pdf", form()), ("a.pdf", false_bold()), ("a.pdf", report())]
}

/// Two columns of hidden text over a picture of the whole page, as a scanner leaves them.
fn scanned_columns(each_line: impl Fn(f32, f32, &str) -> String) -> String {
    let left = [
        "the ramp is greased on Mondays,",
        "before the first lorry comes in and",
        "while the tide is still low enough",
        "for the fitters to reach the hinges",
        "from the lowest step of the quay.",
    ];
    let right = [
        "the crane is tested every spring,",
        "when the harbour master hangs a",
        "weight of nine tonnes from its hook",
        "and leaves it there for a full hour",
        "to see whether the brake will hold.",
    ];
    let rows = (0..5).map(|row| {
        let y = 700.0 - 13.0 * row as f32;
        each_line(72.0, y, left[row]) + &each_line(270.0, y, right[row])
    });
    format!("q 595 0 0 842 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID ff> EI Q 3 Tr\n{}", String::from_iter(rows))
}

fn text_of(file: Vec<u8>) -> String {
    ragwell_core::text::one_line(&Vec::from_iter(parts(&read("a.pdf", file)).iter().map(|part| part[2])).join(" "))
}

#[test]
fn a_scan_s_columns_are_read_in_order_with_a_form_or_false_bold() {
    let in_order = "from the lowest step of the quay. the crane is tested every spring, when the harbour";
    let bounds = [72, 400, 272, 414].map(Object::from).to_vec();
    let field = dictionary! {"Subtype" => "Widget", "FT" => "Tx", "T" => Object::string_literal("Boat"), "V" => Object::string_literal("Grey Tern"), "Rect" => bounds};
    let with_form = text_of(pdf(vec![(scanned_columns(print), vec![field])]));
    assert!(with_form.contains(in_order) && with_form.contains("Grey Tern"), "{with_form}");

    let bold = |x, y, text: &str| {
        print(x, y, text) + &if text.contains("every spring") { print(x + 0.3, y, text) } else { String::new() }
    };
    let with_bold = text_of(pdf(vec![(scanned_columns(bold), Vec::new())]));
    assert!(with_bold.contains(in_order), "{with_bold}");
}

#[test]
fn a_quote_is_marked_on_each_of_its_lines_whatever_reading_made_of_its_hyphens() {
    let page = |number, quote| ragwell_documents::marked_page(report(), number, quote);
    let marked = page(2, "the fitters from the yard, who are efficient and need only 14 hours").unwrap();
    let [first, second] = marked.marks[..] else { panic!("{:?}", marked.marks) };
    let in_points = |[left, top, _, height]: [f64; 4]| [595.0 * left, 842.0 * (1.0 - top - height)];
    assert!(in_points(first)[0] > 200.0 && (in_points(first)[1] - 741.0).abs() < 1.0, "{first:?}");
    assert!((in_points(second)[0] - 72.0).abs() < 1.0 && (in_points(second)[1] - 728.0).abs() < 1.0, "{second:?}");
    assert_eq!((marked.pages, marked.picture.pixels().unwrap().height()), (3, 1280));
    assert!(page(1, "The crane is painted orange every other summer.").unwrap().marks.is_empty());
    assert!(page(4, "").unwrap_err().to_string().contains("from 1 to 3"));
}

#[test]
fn a_file_that_is_read_again_with_ocr_has_its_figures_drawn_only_then() {
    let figure = "q 200 0 0 150 72 300 cm BI /W 2 /H 1 /BPC 8 /CS /G /F /AHx ID 20c0> EI Q\n".to_owned()
        + &print(72.0, 285.0, "Figure 1: The ramp at low tide.")
        + &String::from_iter((0..12).map(|row| {
            print(72.0, 760.0 - 13.0 * row as f32, "The ramp is greased on Mondays by the fitters from the yard.")
        }));
    let scan = "q 595 0 0 842 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q".to_owned();
    let figures = |pages: &[&String], ocr_follows| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, pdf(pages.iter().map(|page| (page.to_string(), Vec::new())).collect())).unwrap();
        let reading = Reading { tesseract: None, ocr_follows, languages: "eng", off_limits: &[], tick: &|| Ok(()) };
        reading.read(file.path(), Format::Pdf).unwrap().parts.iter().filter(|part| part.picture.is_some()).count()
    };
    assert_eq!(
        [figures(&[&figure, &scan], true), figures(&[&figure, &scan], false), figures(&[&figure], true)],
        [0, 1, 1]
    );
}

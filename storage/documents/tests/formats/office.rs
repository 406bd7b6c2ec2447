//! What Word, PowerPoint, Excel and LibreOffice show beside a file's plain paragraphs and cells.

use crate::{fixture, parts, read, try_read, with_parts};

const WORD: &str = "xmlns:w='http://schemas.openxmlformats.org/wordprocessingml/2006/main' \
    xmlns:r='http://schemas.openxmlformats.org/officeDocument/2006/relationships' \
    xmlns:m='http://schemas.openxmlformats.org/officeDocument/2006/math' \
    xmlns:w14='http://schemas.microsoft.com/office/word/2010/wordml'";
const DRAWING: &str = "xmlns:a='http://schemas.openxmlformats.org/drawingml/2006/main'";

/// Each target's kind is also its id.
fn links(targets: &[(&str, &str)]) -> String {
    let link = |(kind, target): &(&str, &str)| {
        let kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
        format!("<Relationship Id='{kind}' Type='{kinds}/{kind}' Target='{target}'/>")
    };
    let all: String = targets.iter().map(link).collect();
    format!("<Relationships xmlns='http://schemas.openxmlformats.org/package/2006/relationships'>{all}</Relationships>")
}

fn run(text: &str) -> String {
    format!("<w:r><w:t>{text}</w:t></w:r>")
}

fn docx(body: &str) -> Vec<u8> {
    let level = |level: u8, format: &str, text: &str| {
        format!(
            "<w:lvl w:ilvl='{level}'><w:start w:val='1'/><w:numFmt w:val='{format}'/><w:lvlText w:val='{text}'/></w:lvl>"
        )
    };
    let levels = [level(0, "decimal", "%1."), level(1, "decimal", "%1.%2"), level(2, "lowerLetter", "(%3)")].concat();
    let list = |id: u8, own: &str| format!("<w:num w:numId='{id}'><w:abstractNumId w:val='0'/>{own}</w:num>");
    let lists = [
        list(1, ""),
        list(2, ""),
        list(4, "<w:lvlOverride w:ilvl='2'><w:startOverride w:val='1'/></w:lvlOverride>"),
        list(3, "<w:lvlOverride w:ilvl='0'><w:startOverride w:val='7'/></w:lvlOverride>"),
    ]
    .concat();
    let kinds = ["numbering", "comments", "header", "footer", "footnotes"];
    let names = kinds.map(|kind| format!("{kind}.xml"));
    let files = [
        ("word/document.xml", format!("<w:document {WORD}><w:body>{body}</w:body></w:document>")),
        (
            "word/_rels/document.xml.rels",
            links(&Vec::from_iter(kinds.into_iter().zip(names.iter().map(String::as_str)))),
        ),
        (
            "word/numbering.xml",
            format!(
                "<w:numbering {WORD}><w:abstractNum w:abstractNumId='0'>{levels}</w:abstractNum>{lists}</w:numbering>"
            ),
        ),
        (
            "word/comments.xml",
            format!(
                "<w:comments {WORD}><w:comment w:id='0' w:author='Ana'><w:p>{}</w:p></w:comment></w:comments>",
                run(if body.contains("commentRange") { "Too low?" } else { "" })
            ),
        ),
        (
            "word/header.xml",
            format!("<w:hdr {WORD}><w:p>{}</w:p><w:p>{}</w:p></w:hdr>", run("Orme Marine"), run("Page 1 of 3")),
        ),
        ("word/footer.xml", format!("<w:ftr {WORD}><w:p>{}</w:p></w:ftr>", run("Left over"))),
        (
            "word/footnotes.xml",
            format!(
                "<w:footnotes {WORD}>{}</w:footnotes>",
                if body.contains("footnoteRef") {
                    format!("<w:footnote w:id='4'><w:p>{}</w:p></w:footnote>", run("Before tax."))
                } else {
                    String::new()
                }
            ),
        ),
    ];
    with_parts("dock.docx", &Vec::from_iter(files.iter().map(|(name, text)| (*name, text.as_bytes()))))
}

fn clauses() -> Vec<u8> {
    let clause = |(list, level, mark, content): (u8, u8, &str, String)| {
        format!(
            "<w:p><w:pPr><w:numPr><w:ilvl w:val='{level}'/><w:numId w:val='{list}'/></w:numPr><w:rPr>{mark}</w:rPr></w:pPr>{content}</w:p>"
        )
    };
    let deleted = "<w:del><w:r><w:delText>Oil</w:delText></w:r></w:del>".into();
    let given = [
        (1, 0, "", run("Berths")),
        (1, 1, "", run("Ropes")),
        (1, 1, "<w:del/>", deleted),
        (2, 1, "", run("Fuel")),
        (2, 2, "", run("Diesel")),
        (4, 2, "", run("Petrol")),
        (4, 0, "", run("Notice")),
        (3, 0, "", run("Annex")),
        (3, 0, "", run("Forms")),
    ];
    docx(&given.map(clause).concat())
}

#[test]
fn clauses_have_the_numbers_that_word_shows() {
    let expected =
        "1. Berths\n\n1.1 Ropes\n\n1.2 Fuel\n\n(a) Diesel\n\n(a) Petrol\n\n2. Notice\n\n7. Annex\n\n8. Forms";
    assert_eq!(parts(&read("a.docx", clauses())), [["", "", expected]]);
}

fn word_form() -> Vec<u8> {
    let field = |data: &str| {
        format!(
            "<w:r><w:fldChar w:fldCharType='begin'><w:ffData>{data}</w:ffData></w:fldChar></w:r><w:r><w:fldChar w:fldCharType='end'/></w:r>"
        )
    };
    let paragraphs = [
        field("<w:checkBox><w:default w:val='0'/><w:checked/></w:checkBox>")
            + &run("Crane ")
            + &field("<w:checkBox><w:default w:val='0'/></w:checkBox>")
            + &run("Winch"),
        format!(
            "<w:sdt><w:sdtPr><w14:checkbox><w14:checked w14:val='1'/></w14:checkbox></w:sdtPr><w:sdtContent>{}</w:sdtContent></w:sdt>{}",
            run("☒"),
            run("Ramp")
        ),
        run("Day: ")
            + &field(
                "<w:ddList><w:result w:val='1'/><w:listEntry w:val='Monday'/><w:listEntry w:val='Friday'/></w:ddList>",
            ),
        run("Load ")
            + "<w:r><w:sym w:font='Symbol' w:char='F0A3'/><w:t> 10</w:t></w:r><w:r><w:rPr><w:vertAlign w:val='superscript'/></w:rPr><w:t>3</w:t></w:r>\
            <w:r><w:t> kg in bays 4</w:t><w:noBreakHyphen/><w:t>6</w:t></w:r><w:r><w:rPr><w:vanish/></w:rPr><w:t> unseen</w:t></w:r>",
        run("The area is ")
            + "<m:oMath><m:sSup><m:e><m:r><m:t>r</m:t></m:r></m:e><m:sup><m:r><m:t>2</m:t></m:r></m:sup></m:sSup></m:oMath>",
        format!(
            "{}<w:commentRangeStart w:id='0'/>{}<w:commentRangeEnd w:id='0'/><w:r><w:footnoteReference w:id='4'/></w:r>",
            run("The fee is "),
            run("40 euros")
        ),
        format!("<w:r><w:pict><w:txbxContent><w:p>{}</w:p></w:txbxContent></w:pict></w:r>", run("In a box")),
    ];
    let row = |cells: [&str; 2]| {
        format!("<w:tr>{}</w:tr>", cells.map(|cell| format!("<w:tc><w:p>{}</w:p></w:tc>", run(cell))).concat())
    };
    let table = format!(
        "<w:tbl>{}<w:sdt><w:sdtContent>{}{}</w:sdtContent></w:sdt></w:tbl>",
        row(["Item", "Price"]),
        row(["Rope", "9"]),
        row(["Cleat", "4"])
    );
    let margins = "<w:sectPr><w:headerReference w:type='default' r:id='header'/><w:footerReference w:type='first' r:id='footer'/></w:sectPr>";
    docx(&format!("{}{table}{margins}", paragraphs.map(|content| format!("<w:p>{content}</w:p>")).concat()))
}

#[test]
fn a_word_file_has_its_checkboxes_signs_equations_boxes_margins_and_comments() {
    let expected = [
        "Orme Marine",
        "☒ (ticked) Crane ☐ (not ticked) Winch",
        "☒ (ticked) Ramp",
        "Day: Friday",
        "Load ≤ 10^3 kg in bays 4-6",
        "The area is r^2",
        "The fee is 40 euros [1]",
        "In a box",
        "| Item | Price |\n|-|-|\n| Rope | 9 |\n| Cleat | 4 |",
        "[1] Before tax.",
    ];
    let comment = ["comment", "", "Comment by Ana on “40 euros”: Too low?"];
    assert_eq!(parts(&read("a.docx", word_form())), [["", "", &expected.join("\n\n")], comment]);
}

#[test]
fn a_word_file_that_nests_too_deep_is_refused_and_one_with_merged_text_says_so() {
    let error = try_read("a.docx", docx(&"<w:sdt>".repeat(100_000)), None).unwrap_err();
    assert!(error.to_string().contains("nest deeper"), "{error}");
    let merged = read("a.docx", docx(&format!("<w:p>{}</w:p><w:altChunk r:id='x'/>", run("Dock"))));
    assert!(merged.gaps[0].reason.contains("merged in"));
}

fn slides() -> Vec<u8> {
    let shape = |holder: &str, content: &str| {
        format!("<p:sp><p:nvSpPr><p:nvPr>{holder}</p:nvPr></p:nvSpPr><p:txBody>{content}</p:txBody></p:sp>")
    };
    let plain = |text: &str| format!("<a:p><a:r><a:t>{text}</a:t></a:r></a:p>");
    let steps = "<a:p><a:pPr><a:buAutoNum type='alphaLcParenR'/></a:pPr><a:r><a:t>Lift 10</a:t></a:r><a:r><a:rPr baseline='30000'/><a:t>3</a:t></a:r></a:p>";
    let shapes = [
        shape("", steps),
        shape("<p:ph type='title'/>", &plain("Cranes")),
        shape("<p:ph type='ftr'/>", &plain("Orme Marine")),
    ]
    .concat();
    let namespaces = format!(
        "{DRAWING} xmlns:p='http://schemas.openxmlformats.org/presentationml/2006/main' \
         xmlns:d='http://schemas.openxmlformats.org/drawingml/2006/diagram' \
         xmlns:r='http://schemas.openxmlformats.org/officeDocument/2006/relationships'"
    );
    let diagram = "<p:graphicFrame><d:relIds r:dm='diagramData'/></p:graphicFrame>";
    let files = [
        (
            "ppt/slides/slide1.xml",
            format!("<p:sld {namespaces}><p:cSld><p:spTree>{shapes}{diagram}</p:spTree></p:cSld></p:sld>"),
        ),
        ("ppt/slides/_rels/slide1.xml.rels", links(&[("diagramData", "../data.xml"), ("comments", "../remarks.xml")])),
        ("ppt/data.xml", format!("<d:dataModel {namespaces}><d:pt><d:t>{}</d:t></d:pt></d:dataModel>", plain("Hook"))),
        (
            "ppt/remarks.xml",
            format!("<p:cmLst {namespaces}><p:cm authorId='0'><p:text>Which crane?</p:text></p:cm></p:cmLst>"),
        ),
    ];
    with_parts("dock.pptx", &Vec::from_iter(files.iter().map(|(name, text)| (*name, text.as_bytes()))))
}

#[test]
fn a_slide_has_its_list_labels_diagram_footer_and_comments_under_its_title() {
    let document = read("a.pptx", slides());
    let found = parts(&document);
    assert_eq!(found[0], ["slide 1", "Cranes", "a) Lift 10^3\n\n- Hook\n\nOrme Marine"]);
    assert_eq!(found[1], ["slide 1, comment", "", "Comment: Which crane?"]);
    assert_eq!(found[2][..2], ["slide 2", "Dock"]);
}

fn workbook() -> Vec<u8> {
    let notes = "<comments><authors><author>Ana</author></authors><commentList><comment ref='B2' authorId='0'>\
        <text><r><t>Ana:</t></r><r><t> Quoted in May</t></r></text></comment></commentList></comments>";
    let drawing =
        format!("<wsDr {DRAWING}><sp><txBody><a:p><a:r><a:t>Prices are net.</a:t></a:r></a:p></txBody></sp></wsDr>");
    let own_links = links(&[("comments", "../notes.xml"), ("drawing", "/xl/drawn.xml")]);
    let chart = links(&[("chart", "chart.xml")]);
    let files = [
        ("xl/worksheets/_rels/sheet2.xml.rels", own_links.as_bytes()),
        ("xl/notes.xml", notes.as_bytes()),
        ("xl/drawn.xml", drawing.as_bytes()),
        ("xl/_rels/drawn.xml.rels", chart.as_bytes()),
    ];
    with_parts("bays.xlsx", &files)
}

#[test]
fn a_sheet_has_its_text_boxes_and_comments_and_names_its_charts() {
    let document = read("a.xlsx", workbook());
    let found = parts(&document);
    assert!(found[2][2].ends_with("| 0.3 |\n\nPrices are net."), "{found:?}");
    assert_eq!(found[3], ["sheet Costs, comment", "", "Comment by Ana on “Rope, Price, $1,234.50”: Quoted in May"]);
    assert!(document.gaps.len() == 1 && document.gaps[0].reason.starts_with("a chart"));
}

#[test]
fn a_label_in_merged_cells_stands_in_each_of_their_rows() {
    let cell = |at: &str, text: &str| format!("<c r='{at}' t='inlineStr'><is><t>{text}</t></is></c>");
    let rows = [
        cell("B2", "Quay") + &cell("C2", "Keeper"),
        cell("B3", "North") + &cell("C3", "Ingrid"),
        cell("C4", "Tomasz"),
        cell("B5", "South") + &cell("C5", "Amara"),
    ];
    let rows = String::from_iter((2..).zip(rows).map(|(number, cells)| format!("<row r='{number}'>{cells}</row>")));
    for range in ["B3:B4", "b4:b3"] {
        let merged = format!("<mergeCells><mergeCell ref='{range}'/></mergeCells>");
        let sheet = format!("<worksheet><sheetData>{rows}</sheetData>{merged}</worksheet>");
        let document = read("a.xlsx", with_parts("bays.xlsx", &[("xl/worksheets/sheet1.xml", sheet.as_bytes())]));
        let expected = "| Quay | Keeper |\n|-|-|\n| North | Ingrid |\n| North | Tomasz |\n| South | Amara |";
        assert_eq!(parts(&document)[0][2], expected, "{range}");
    }
}

fn open_text() -> Vec<u8> {
    let namespaces = ["office", "style", "text", "drawing", "form"]
        .map(|name| format!("xmlns:{name}='urn:oasis:names:tc:opendocument:xmlns:{name}:1.0'"))
        .join(" ");
    let page = |name: &str, text: &str| {
        format!(
            "<style:master-page style:name='{name}'><style:header><text:p>{text}</text:p></style:header></style:master-page>"
        )
    };
    let styles = format!(
        "<office:document-styles {namespaces}>{}{}</office:document-styles>",
        page("Standard", "Orme Marine"),
        page("Unused", "Left over")
    );
    let content = format!(
        "<office:document-content {namespaces}><office:body><office:text>\
         <office:forms><form:checkbox form:id='c' form:label='Crane' form:current-state='checked'/></office:forms>\
         <drawing:frame><drawing:text-box><text:p>On the page</text:p></drawing:text-box></drawing:frame>\
         <text:p>The fee <drawing:custom-shape><text:p>In a shape</text:p></drawing:custom-shape>is \
         <office:annotation office:name='n'><creator>Ana</creator><text:p>Too low?</text:p></office:annotation>40 euros\
         <office:annotation-end office:name='n'/>.</text:p><text:p><drawing:control drawing:control='c'/></text:p>\
         </office:text></office:body></office:document-content>"
    );
    with_parts("dock.odt", &[("styles.xml", styles.as_bytes()), ("content.xml", content.as_bytes())])
}

#[test]
fn an_odt_file_keeps_its_comments_and_shapes_out_of_its_sentences() {
    let text = "Orme Marine\n\nOn the page\n\nThe fee is 40 euros.\n\nIn a shape\n\n☒ (ticked) Crane";
    assert_eq!(
        parts(&read("a.odt", open_text())),
        [["", "", text], ["comment", "", "Comment by Ana on “40 euros”: Too low?"]]
    );
}

pub fn samples() -> Vec<(&'static str, Vec<u8>)> {
    let books = [("a.odt", open_text()), ("a.epub", fixture("dock.epub"))];
    [("a.docx", clauses()), ("a.docx", word_form()), ("a.pptx", slides()), ("a.xlsx", workbook())]
        .into_iter()
        .chain(books)
        .collect()
}

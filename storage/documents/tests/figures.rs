//! Image files as people save them, and the figures inside documents.

use std::path::{Path, PathBuf};

use image::RgbImage;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ragwell_documents::{Document, Format, Picture, Reading};

const RED: [u8; 3] = [220, 20, 20];
const GREEN: [u8; 3] = [20, 160, 40];
const WHITE: [u8; 3] = [255; 3];

fn fixture(name: &str) -> PathBuf {
    Path::new(&std::env::var("CARGO_MANIFEST_DIR").unwrap()).join("../../tests/pictures").join(name)
}

fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(fixture(name)).unwrap()
}

fn read(path: &Path) -> Document {
    read_without(path, &[])
}

fn read_without(path: &Path, off_limits: &[PathBuf]) -> Document {
    Reading { tesseract: None, ocr_follows: false, languages: "eng", off_limits, tick: &|| Ok(()) }
        .read(path, Format::of(path).unwrap())
        .unwrap()
}

/// The page, the title and the caption.
type Described<'a> = (Option<u32>, &'a str, &'a str);

fn figures(document: &Document) -> (Vec<Described<'_>>, Vec<RgbImage>) {
    let shown = document.parts.iter().filter_map(|part| {
        Some(((part.page, &*part.section.title, &*part.section.text), part.picture.as_ref()?.pixels().unwrap()))
    });
    shown.unzip()
}

/// At these shares of its width and height.
fn has_colour(image: &RgbImage, [x, y]: [f32; 2], colour: [u8; 3]) -> bool {
    let found = image.get_pixel((x * image.width() as f32) as u32, (y * image.height() as f32) as u32);
    found.0.iter().zip(colour).all(|(found, wanted)| found.abs_diff(wanted) < 12)
}

#[test]
fn an_image_looks_the_same_however_it_was_saved() {
    for name in [".png", ".gif", ".webp", "-clear.png", "-cmyk.jpg", "-cmyk.tif", "-turned.jpg", "-grey.jpg"] {
        let (_, images) = figures(&read(&fixture(&format!("circle{name}"))));
        let colour = if name == "-grey.jpg" { [80; 3] } else { RED };
        assert_eq!(images[0].dimensions(), (240, 160), "{name}");
        assert!(has_colour(&images[0], [0.3, 0.4], colour) && has_colour(&images[0], [0.8, 0.6], WHITE), "{name}");
    }
}

#[test]
fn a_small_photograph_is_kept_as_it_is_but_for_the_camera_s_notes() {
    let (folder, plain) = (tempfile::tempdir().unwrap(), bytes("circle-cmyk.jpg"));
    let noted = [&plain[..2], b"\xff\xe1\x00\x0a54N 9E\xff\xd9", &plain[2..], b"a film"].concat();
    std::fs::write(folder.path().join("a.jpg"), noted).unwrap();
    assert_eq!(read(&folder.path().join("a.jpg")).parts[0].picture, Some(Picture(plain)));
}

#[test]
fn a_cut_or_vast_image_is_refused() {
    let error = |bytes: &[u8]| Picture(bytes.into()).pixels().unwrap_err().to_string();
    for name in ["circle.png", "circle.gif", "circle.webp", "circle-turned.jpg", "circle-cmyk.tif"] {
        let whole = bytes(name);
        assert!(error(&whole[..whole.len() * 2 / 3]).contains("save it again"), "{name}");
    }
    let mut vast = bytes("circle.png");
    vast[16..24].copy_from_slice(&[0, 0, 0x80, 0, 0, 0, 0x80, 0]);
    assert!(error(&vast).contains("1073 megapixels"));
    // A phone's moving photograph has a film after the image.
    assert!(Picture([bytes("circle-turned.jpg"), b"\xff\xda film".into()].concat()).pixels().is_ok());
}

#[test]
fn a_pdf_gives_its_drawn_chart_with_the_caption_and_its_picture_without_one() {
    let document = read(&fixture("report.pdf"));
    let (found, images) = figures(&document);
    assert_eq!(found, [(Some(1), "", "Figure 1: Lorries carried by the night ferry in each year."), (Some(2), "", "")]);
    assert!(has_colour(&images[0], [0.87, 0.1], [0, 0, 255]) && has_colour(&images[0], [0.12, 0.1], WHITE));
    assert!(has_colour(&images[1], [0.5, 0.8], GREEN) && has_colour(&images[1], [0.2, 0.2], WHITE));
}

#[test]
fn office_files_give_each_picture_once_under_its_heading() {
    let word = read(&fixture("signals.docx"));
    assert_eq!(figures(&word).0, [(None, "Signals", "Figure 2. The signal to stop.")]);
    let slides = read(&fixture("signals.pptx"));
    let (found, images) = figures(&slides);
    assert_eq!(found, [(Some(1), "Stop", "circle.png"), (Some(2), "Go", "triangle.png")]);
    assert!(has_colour(&images[1], [0.5, 0.8], GREEN));
}

#[test]
fn a_web_page_gives_the_pictures_in_it_and_in_its_folder_and_no_others() {
    let folder = tempfile::tempdir().unwrap();
    let (site, outside) = (folder.path().join("site"), folder.path().join("outside.png"));
    std::fs::create_dir_all(site.join("page files")).unwrap();
    std::fs::write(site.join("page files/go.png"), bytes("triangle.png")).unwrap();
    std::fs::write(&outside, bytes("circle.gif")).unwrap();
    std::os::unix::fs::symlink(&outside, site.join("link.png")).unwrap();
    let inline = data_encoding::BASE64_MIME.encode(&bytes("circle.png"));
    let page = format!(
        "<h1>Signals</h1><p>Two <img src='page%20files/go.png?v=2' width=16> are used.\
         <table><tr><td><img src='DATA:image/png;base64,{inline}' alt=Stop><td>red</table>\
         <figure><a href=x><IMG SRC='page%20files/go.png?v=2'></a><figcaption>The <b>green</b> one</figcaption></figure>\
         <img src=../outside.png><img src=link.png><img src='{}'><img src=https://example.org/a.png>",
        outside.display()
    );
    std::fs::write(site.join("page.html"), page).unwrap();
    let document = read(&site.join("page.html"));
    assert_eq!(figures(&document).0, [(None, "Signals", "Stop"), (None, "Signals", "The green one")]);
    assert_eq!(document.parts[0].section.text, "Two are used.\n\n| Stop | red |\n|-|-|\n\nThe green one");
    assert!(document.gaps.len() == 1 && document.gaps[0].reason.contains("outside the page's folder"));
}

/// Writes `site/page.html`, which shows each of the sources under a caption that names it.
fn write_page(root: &Path, sources: &[&str]) {
    let figure = |source: &&str| format!("<figure><img src='{source}'><figcaption>{source}</figcaption></figure>");
    std::fs::write(root.join("site/page.html"), String::from_iter(sources.iter().map(figure))).unwrap();
}

fn write_pictures(root: &Path, names: &[&str]) {
    for name in names {
        let path = root.join("site").join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes("circle.png")).unwrap();
    }
}

fn captions(document: &Document) -> Vec<&str> {
    figures(document).0.into_iter().map(|(_, _, caption)| caption).collect()
}

#[test]
fn a_web_page_leaves_out_the_pictures_that_an_ignore_file_excludes() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    let files = ["open.png", "draft-1.png", "draft-2.png", "private/a.png", "art/b.png", "art/c.png"];
    write_pictures(&root, &files);
    let rules = [
        (".gitignore", "draft-*"),
        ("site/.ignore", "!draft-2.png\n/private/\nalias.png"),
        ("site/private/.ignore", "!a.png"),
        ("site/art/.ragwellignore", "b.png"),
    ];
    for (name, text) in rules {
        std::fs::write(root.join(name), text).unwrap();
    }
    for (link, target) in [("to-a.png", "private/a.png"), ("alias.png", "open.png"), ("door", "private")] {
        std::os::unix::fs::symlink(target, root.join("site").join(link)).unwrap();
    }
    let detours = ["to-a.png", "alias.png", "door/a.png", "art/../private/a.png", "private/../open.png"];
    write_page(&root, &[files.as_slice(), detours.as_slice()].concat());

    let document = read(&root.join("site/page.html"));
    assert_eq!(captions(&document), ["open.png", "draft-2.png", "art/c.png", "private/../open.png"]);
    assert_eq!(document.gaps.len(), 3);
    for (gap, file) in document.gaps.iter().zip([".gitignore", "site/.ignore", "site/art/.ragwellignore"]) {
        let reason = format!("{} excludes it", root.join(file).display());
        assert!(gap.reason.contains(&reason), "{}", gap.reason);
    }
}

#[test]
fn a_web_page_in_an_ignored_folder_keeps_the_pictures_that_no_other_rule_excludes() {
    let folder = tempfile::tempdir().unwrap();
    let top = folder.path().canonicalize().unwrap();
    let root = top.join("build");
    let files = ["open.png", "art/a.png", "draft.png", "art/site/b.png"];
    write_pictures(&root, &files);
    write_page(&root, &files);
    std::os::unix::fs::symlink("build/site", top.join("mirror")).unwrap();
    std::fs::write(top.join(".gitignore"), "build/\nsite/\nmirror\ndraft.png").unwrap();
    for page in ["build/site/page.html", "mirror/page.html"] {
        assert_eq!(captions(&read(&top.join(page))), ["open.png", "art/a.png"], "{page}");
    }
}

#[test]
fn a_web_page_leaves_out_the_pictures_that_are_off_limits() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    write_pictures(&root, &["legal/a.png", "legal-aid/b.png", "removed.png"]);
    std::os::unix::fs::symlink("legal/a.png", root.join("site/to-a.png")).unwrap();
    std::os::unix::fs::symlink("site", root.join("mirror")).unwrap();
    write_page(&root, &["legal/a.png", "legal-aid/b.png", "removed.png", "to-a.png", "legal-aid/../legal/a.png"]);
    assert_eq!(captions(&read(&root.join("site/page.html"))).len(), 5);

    let off_limits = [root.join("site/legal"), root.join("mirror/removed.png")];
    for page in ["site/page.html", "mirror/page.html"] {
        let document = read_without(&root.join(page), &off_limits);
        assert_eq!(captions(&document), ["legal-aid/b.png"], "{page}");
        assert!(document.gaps.len() == 1 && document.gaps[0].reason.contains("another collection"), "{page}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(9), ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_image_is_read_or_refused_with_a_remedy(
        name in proptest::sample::select(&["circle.png", "circle.gif", "circle.webp", "circle-cmyk.jpg"][..]),
        place: proptest::sample::Index,
        value: u8,
    ) {
        let mut damaged = bytes(name);
        *place.get_mut(&mut damaged) = value;
        if let Err(error) = Picture(damaged).pixels() {
            prop_assert!(["save it again", "shrink it"].iter().any(|remedy| error.to_string().contains(remedy)));
        }
    }
}

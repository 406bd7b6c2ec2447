//! What a PDF page draws besides text, and the page or a part of it as an image.

use hayro::hayro_interpret::font::{Glyph, GlyphRun};
use hayro::hayro_interpret::hayro_cmap::BfString;
use hayro::hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps, InterpreterCache,
    InterpreterSettings, SoftMask, TransformExt, interpret_page,
};
use hayro::hayro_syntax::page::Page;
use hayro::kurbo::{Affine, BezPath, Rect, Shape};
use hayro::vello_cpu::color::palette::css::WHITE;
use hayro::vello_cpu::{Pixmap, RasterizerSettings, RenderContext, Resources, TargetInit};
use hayro::{PixmapSettings, RenderCache, RenderSettings};
use image::{Rgb, RgbImage};

use super::pdf_columns::Lines;
use super::pdf_layout::Drawings;
use super::pdf_print::Print;
use crate::picture::{LONGEST_SIDE, MAX_MEGAPIXELS};

const POINTS_PER_INCH: f32 = 72.0;
const DOTS_PER_INCH: f32 = 300.0;
const FIGURE_DOTS_PER_INCH: f32 = 200.0;
/// Some scanners give a page a point for each of its pixels.
const MAX_SIDE_PIXELS: f32 = 5000.0;
/// A font's size, in the units of its glyphs.
const EM: f32 = 1000.0;

#[derive(Default)]
pub struct Ink {
    pub drawings: Drawings,
    pub lines: Lines,
    pub print: Print,
    /// Each inside the one before it.
    clips: Vec<Rect>,
    /// The share of the page that pictures cover.
    pub pictures: f64,
    /// Letters, and the curves that letters may have been turned into.
    pub strokes: usize,
    /// Those that another program's OCR laid over a scan.
    pub hidden_letters: usize,
    /// Whether a picture is past the limit of pixels.
    pub is_vast: bool,
}

pub fn ink<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>) -> Ink {
    let (width, height) = page.render_dimensions();
    let whole = Rect::new(0.0, 0.0, width.into(), height.into());
    let mut ink = Ink { drawings: Drawings::on(whole), ..Ink::default() };
    let transform = page.initial_transform(true).to_kurbo();
    let mut context = Context::new(transform, whole, cache, page.xref(), InterpreterSettings::default());
    interpret_page(page, &mut context, &mut ink);
    ink
}

/// A box in the page's own coordinates, in points from its top left as it is shown.
pub fn as_shown(page: &Page, bounds: Rect) -> Rect {
    page.initial_transform(true).to_kurbo().transform_rect_bbox(bounds)
}

impl Ink {
    fn clip(&self) -> Rect {
        *self.clips.last().unwrap_or(&self.drawings.page)
    }

    fn mark(&mut self, bounds: Rect, is_picture: bool) {
        if bounds.is_finite() && bounds.overlaps(self.clip()) {
            self.drawings.add(bounds.intersect(self.clip()), is_picture);
        }
    }
}

/// The room that a glyph takes above its baseline. The glyphs of a scanner's text layer may have no outlines to measure.
fn em_box(glyph: &Glyph) -> Rect {
    let advance = match glyph {
        Glyph::Outline(outline) => outline.advance_width(),
        // A Type 3 font has units of its own.
        Glyph::Type3(_) => None,
    };
    Rect::new(0.0, 0.0, advance.unwrap_or(0.5 * EM).into(), EM.into())
}

fn text(glyph: &Glyph) -> String {
    match glyph.as_unicode() {
        Some(BfString::Char(character)) => character.into(),
        Some(BfString::String(ligature)) => ligature,
        None => String::new(),
    }
}

impl<'a> Device<'a> for Ink {
    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let pixels = Rect::new(0.0, 0.0, image.width().into(), image.height().into());
        let (bounds, page) = (props.transform.transform_rect_bbox(pixels), self.drawings.page);
        self.pictures = (self.pictures + bounds.intersect(page).area() / page.area()).min(1.0);
        self.is_vast |= pixels.area() > 1e6 * MAX_MEGAPIXELS as f64;
        self.mark(bounds, true);
    }

    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, mode: &DrawMode) {
        self.hidden_letters += if matches!(mode, DrawMode::Invisible) { run.glyphs().len() } else { 0 };
        self.strokes += run.glyphs().len();
        for glyph in run.glyphs() {
            let bounds = (props.transform * glyph.transform()).transform_rect_bbox(em_box(glyph));
            let text = text(glyph);
            self.lines.add(bounds, || text.chars().next());
            self.print.add(bounds, text);
        }
    }

    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, _: &DrawMode) {
        self.strokes += path.elements().len() / 10;
        if !path.is_empty() {
            self.mark(props.transform.transform_rect_bbox(path.bounding_box()), false);
        }
    }

    fn push_clip_path(&mut self, clip: &ClipPath) {
        self.clips.push(clip.path.bounding_box().intersect(self.clip()));
    }

    fn pop_clip(&mut self) {
        self.clips.pop();
    }

    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode) {}
    fn pop_transparency_group(&mut self) {}
}

/// A grey image in the PGM format, and its dots per inch.
pub fn render<'a>(page: &'a Page<'a>) -> (Vec<u8>, u32) {
    let (width, height) = page.render_dimensions();
    let scale = (DOTS_PER_INCH / POINTS_PER_INCH).min(MAX_SIDE_PIXELS / width.max(height));
    let settings = PixmapSettings { x_scale: scale, y_scale: scale, bg_color: WHITE };
    // A cache that outlived the page would keep every scan of the file in memory.
    let cache = RenderCache::default();
    let pixmap = hayro::render(page, &cache, &InterpreterSettings::default(), &RenderSettings::default(), &settings);
    let mut image = format!("P5\n{} {}\n255\n", pixmap.width(), pixmap.height()).into_bytes();
    let grey = |[red, green, blue]: [u8; 3]| (77 * u32::from(red) + 150 * u32::from(green) + 29 * u32::from(blue)) >> 8;
    image.extend(pixmap.data().iter().map(|pixel| grey([pixel.r, pixel.g, pixel.b]) as u8));
    (image, (scale * POINTS_PER_INCH).max(150.0) as u32)
}

/// `bounds` are in points, from the page's top left.
pub fn render_part<'a>(page: &'a Page<'a>, bounds: Rect) -> RgbImage {
    let longest = f64::from(LONGEST_SIDE) / bounds.width().max(bounds.height());
    let scale = f64::from(FIGURE_DOTS_PER_INCH / POINTS_PER_INCH).min(longest);
    let [width, height] = [bounds.width(), bounds.height()].map(|side| ((side * scale) as u16).max(1));
    let shift = Affine::scale(scale) * Affine::translate(-bounds.origin().to_vec2());
    let (cache, mut canvas) = (RenderCache::default(), RenderContext::new(width, height));
    let transform = shift * page.initial_transform(true).to_kurbo();
    hayro::render_into(
        page,
        &cache,
        &InterpreterSettings::default(),
        &RenderSettings::default(),
        &mut canvas,
        transform,
    );
    canvas.flush();
    let mut pixmap = Pixmap::new(width, height);
    let settings = RasterizerSettings { target_init: TargetInit::Clear(WHITE), ..RasterizerSettings::default() };
    canvas.render_with(&mut pixmap, &mut Resources::default(), settings);
    RgbImage::from_fn(width.into(), height.into(), |x, y| {
        let pixel = pixmap.data()[y as usize * usize::from(width) + x as usize];
        Rgb([pixel.r, pixel.g, pixel.b])
    })
}

//! What a PDF page draws besides text, and the page as an image for OCR.

use hayro::hayro_interpret::font::GlyphRun;
use hayro::hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps, InterpreterCache,
    InterpreterSettings, SoftMask, TransformExt, interpret_page,
};
use hayro::hayro_syntax::page::Page;
use hayro::kurbo::{BezPath, Rect};
use hayro::vello_cpu::color::palette::css::WHITE;
use hayro::{PixmapSettings, RenderCache, RenderSettings};

const POINTS_PER_INCH: f32 = 72.0;
const DOTS_PER_INCH: f32 = 300.0;
/// Some scanners give a page a point for each of its pixels.
const MAX_SIDE_PIXELS: f32 = 5000.0;

#[derive(Default)]
pub struct Ink {
    page: Rect,
    /// The share of the page that pictures cover.
    pub pictures: f64,
    /// Letters, and the curves that letters may have been turned into.
    pub strokes: usize,
    /// Those that another program's OCR laid over a scan.
    pub hidden_letters: usize,
}

pub fn ink<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>) -> Ink {
    let (width, height) = page.render_dimensions();
    let mut ink = Ink { page: Rect::new(0.0, 0.0, width.into(), height.into()), ..Ink::default() };
    let transform = page.initial_transform(true).to_kurbo();
    let mut context = Context::new(transform, ink.page, cache, page.xref(), InterpreterSettings::default());
    interpret_page(page, &mut context, &mut ink);
    ink
}

impl<'a> Device<'a> for Ink {
    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let pixels = Rect::new(0.0, 0.0, image.width().into(), image.height().into());
        let covered = props.transform.transform_rect_bbox(pixels).intersect(self.page);
        self.pictures = (self.pictures + covered.area() / self.page.area()).min(1.0);
    }

    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, _: DrawProps<'a>, mode: &DrawMode) {
        self.hidden_letters += if matches!(mode, DrawMode::Invisible) { run.glyphs().len() } else { 0 };
        self.strokes += run.glyphs().len();
    }

    fn draw_path(&mut self, path: &BezPath, _: DrawProps<'a>, _: &DrawMode) {
        self.strokes += path.elements().len() / 10;
    }

    fn push_clip_path(&mut self, _: &ClipPath) {}
    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode) {}
    fn pop_clip(&mut self) {}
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

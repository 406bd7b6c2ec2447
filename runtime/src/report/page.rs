//! A report as one page that needs no other file.

use anyhow::Result;
use minijinja::{Environment, Value, context};
use plotters::prelude::*;

use super::table::{Report, Trained};

/// The metrics with their headings, in the page's order.
const METRICS: [(&str, &str); 16] = [
    ("worth", "Worth: right answers less wrong ones"),
    ("f1", "F1"),
    ("f1_answerable", "F1 on answerable questions"),
    ("f1_unanswerable", "F1 on unanswerable questions"),
    ("contains", "Replies that contain a right answer"),
    ("exact_match", "Exact match"),
    ("refusal_rate", "Refusals"),
    ("unsupported", "Answers that the passages do not support"),
    ("rouge_1", "ROUGE-1"),
    ("rouge_2", "ROUGE-2"),
    ("rouge_l", "ROUGE-L"),
    ("bertscore", "BERTScore"),
    ("entailment", "Entailment of summaries (SummaC)"),
    ("relaxed_accuracy", "Relaxed accuracy"),
    ("prompt_tokens", "Tokens in a prompt"),
    ("answer_tokens", "Tokens in an answer"),
];
const CURVES: [(&str, &str); 6] = [
    ("loss", "loss"),
    ("validation_loss", "validation loss"),
    ("consistency_loss", "consistency loss"),
    ("reward", "mean reward"),
    ("groups_kept", "groups kept in a batch"),
    ("consistency", "consistency"),
];
/// A longer curve is drawn as the means of this many stretches.
const POINTS: usize = 100;
/// These colours show on a light and on a dark page.
const INK: RGBColor = RGBColor(128, 128, 128);
const LINE: RGBColor = RGBColor(42, 125, 225);

pub fn render(report: &Report) -> Result<String> {
    let mut curves = Vec::new();
    for trained in report.rows.iter().filter_map(|row| row.training.as_ref()) {
        for (name, heading) in CURVES {
            let caption = format!("{}: {heading}", trained.stage());
            if let Some(svg) = chart(&points(trained, name))? {
                let svg = Value::from_safe_string(svg);
                curves.push(context! { caption, svg });
            }
        }
    }
    let mut metrics = Vec::new();
    for (name, heading) in METRICS {
        if report.rows.iter().flat_map(|row| &row.sets).any(|set| set.contains_key(name)) {
            metrics.push(vec![name, heading]);
        }
    }
    let values =
        context! { report => minijinja::value::Serde(report), measure => report.measure_name(), metrics, curves };
    // The name's ending turns escaping on.
    Ok(Environment::new().render_named_str("report.html", include_str!("page.html"), values)?)
}

/// A measure's curve against minutes.
fn points(trained: &Trained, name: &str) -> Vec<(f64, f64)> {
    let mut all = Vec::new();
    for step in &trained.steps {
        if let Some(seconds) = step["seconds"].as_f64()
            && let Some(value) = step[name].as_f64()
        {
            all.push((seconds / 60.0, value));
        }
    }
    all.chunks(all.len().div_ceil(POINTS).max(1)).map(mean_point).collect()
}

fn mean_point(points: &[(f64, f64)]) -> (f64, f64) {
    let count = points.len() as f64;
    let x: f64 = points.iter().map(|point| point.0).sum();
    let y: f64 = points.iter().map(|point| point.1).sum();
    (x / count, y / count)
}

fn chart(points: &[(f64, f64)]) -> Result<Option<String>> {
    let Some(&(end, _)) = points.last() else { return Ok(None) };
    let low = points.iter().map(|point| point.1).fold(0.0, f64::min);
    let high = points.iter().map(|point| point.1).fold(1e-6, f64::max);
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, (340, 210)).into_drawing_area();
        let mut frame = ChartBuilder::on(&area);
        frame.margin(10).x_label_area_size(34).y_label_area_size(44);
        let mut chart = frame.build_cartesian_2d(0.0..1.02 * end.max(1e-3), low..high + 0.05 * (high - low))?;
        let font = ("sans-serif", 14).into_font().color(&INK);
        let mut mesh = chart.configure_mesh();
        mesh.x_labels(5).y_labels(5).x_desc("minutes").label_style(font).axis_style(INK);
        mesh.max_light_lines(0).bold_line_style(INK.mix(0.2)).draw()?;
        chart.draw_series(LineSeries::new(points.iter().copied(), LINE.filled().stroke_width(2)).point_size(1))?;
        area.present()?;
    }
    Ok(Some(svg))
}

//! The chart as an SVG file that refers to nothing else. It holds no text from the sample, so nothing
//! needs escaping.

use super::chart::{Bar, Panel, panels};
use super::text::comparison_title;
use crate::Report;
use crate::compare::Design;

const WIDTH: usize = 760;
const MARGIN: usize = 24;
const LINE: usize = 24;
const BAR_LEFT: usize = 200;
const BAR_WIDTH_MAX: f64 = 400.0;

/// The comparison of row keys, as bars.
pub fn svg(report: &Report) -> String {
    let title = comparison_title(report);
    let mut lines = vec![format!(r#"<text x="{MARGIN}" font-size="16" font-weight="bold">{title}</text>"#)];
    for Panel { title, hint, bars } in panels(report) {
        lines.push(String::new());
        lines.push(format!(
            r##"<text x="{MARGIN}" font-weight="bold">{title}</text><text x="{}" text-anchor="end" fill="#59636e">{hint}</text>"##,
            WIDTH - MARGIN
        ));
        lines.extend(bars.iter().map(bar));
    }
    let height = lines.len() * LINE + 2 * MARGIN;
    let place = |(index, line): (usize, &String)| {
        format!(r#"<g transform="translate(0 {})">{line}</g>"#, MARGIN + LINE * index + LINE * 2 / 3)
    };
    let body: Vec<_> = lines.iter().enumerate().filter(|(_, line)| !line.is_empty()).map(place).collect();
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13">
<title>{title}</title>
<rect width="{WIDTH}" height="{height}" fill="white"/>
{}
</svg>
"#,
        body.join("\n")
    )
}

fn bar(Bar { design, length, label }: &Bar) -> String {
    let width = ((length * BAR_WIDTH_MAX).round() as usize).max(1);
    let colour = if *design == Design::Groundtrack { "#0969da" } else { "#9aa4af" };
    format!(
        r#"<text x="{MARGIN}">{}</text><rect x="{BAR_LEFT}" y="-13" width="{width}" height="17" fill="{colour}"/><text x="{}">{label}</text>"#,
        design.name(),
        BAR_LEFT + width + 8
    )
}

//! Results as a bar chart in SVG, with a panel for each peer.
//!
//! Bars start from equal speed on a logarithmic axis, so a loss is as long as the same win.

use std::io::{self, Write};

use quick_xml::escape::escape;

use super::Results;
use super::results::{Comparison, Verdict};
use crate::text::clipped;

const ROW: f64 = 22.0;
const TOP: f64 = 78.0;
const MARGIN: f64 = 16.0;
const LONGEST_NAME: usize = 40;
/// Enough for the average character at the chart's font size.
const CHARACTER: f64 = 8.2;
const PLOT: f64 = 380.0;
/// Room for the two figures beside each bar.
const FIGURES: f64 = 140.0;
const MOST_TICKS: usize = 8;

const STYLE: &str = "text { font: 13px system-ui, sans-serif; fill: #1b2028 } \
    .bold { font-weight: 600 } .faint { fill: #646d7a; font-size: 12px } \
    .end { text-anchor: end } .middle { text-anchor: middle } \
    line { stroke: #1b2028 } .grid { stroke: #e0e3e8 } \
    .faster { fill: #4c8fdb } .slower { fill: #e8743b } .unclear { fill: #aab1bb }";

struct Row<'a> {
    name: String,
    /// For each peer, unless the script was not timed.
    comparisons: &'a [Comparison],
    class: &'static str,
}

/// The powers of two at the ends of the axis, which all panels share.
#[derive(Clone, Copy)]
struct Axis {
    lowest: i32,
    highest: i32,
}

impl Axis {
    fn covering(rows: &[Row<'_>]) -> Axis {
        let powers = || rows.iter().flat_map(|row| row.comparisons).map(|it| it.speedup.log2());
        let (lowest, highest) = (powers().fold(-1.0, f64::min), powers().fold(1.0, f64::max));
        Axis { lowest: lowest.floor() as i32, highest: highest.ceil() as i32 }
    }

    fn position(self, ratio: f64) -> f64 {
        let along = (ratio.log2() - f64::from(self.lowest)) / f64::from(self.highest - self.lowest);
        PLOT * along.clamp(0.0, 1.0)
    }
}

fn text(out: &mut dyn Write, x: f64, y: f64, class: &str, text: &str) -> io::Result<()> {
    writeln!(out, r#"<text x="{x:.1}" y="{y:.1}" class="{class}">{}</text>"#, escape(text))
}

fn line(
    out: &mut dyn Write,
    [x1, x2]: [f64; 2],
    [y1, y2]: [f64; 2],
    class: &str,
) -> io::Result<()> {
    writeln!(out, r#"<line x1="{x1:.1}" x2="{x2:.1}" y1="{y1:.1}" y2="{y2:.1}" class="{class}"/>"#)
}

fn middle_of(row: usize) -> f64 {
    TOP + ROW * (row as f64 + 0.5)
}

fn baseline_of(row: usize) -> f64 {
    middle_of(row) + 4.5
}

fn rows(results: &Results) -> Vec<Row<'_>> {
    let scripts = results.scripts.iter();
    let mut rows: Vec<_> = scripts
        .map(|it| Row {
            name: clipped(&it.name, LONGEST_NAME),
            comparisons: &it.comparisons,
            class: "end",
        })
        .collect();
    let speedup = |row: &Row<'_>| row.comparisons.first().map_or(0.0, |it| it.speedup);
    rows.sort_by(|left, right| speedup(right).total_cmp(&speedup(left)));
    if results.mean(0).is_some() {
        rows.push(Row {
            name: "geometric mean".into(),
            comparisons: &results.means,
            class: "end bold",
        });
    }
    rows
}

pub fn write_chart(results: &Results, out: &mut dyn Write) -> io::Result<()> {
    let rows = rows(results);
    let longest = rows.iter().map(|row| row.name.chars().count()).max().unwrap_or(0);
    let left = 2.0 * MARGIN + CHARACTER * longest as f64;
    let panel_width = PLOT + FIGURES + 2.0 * MARGIN;
    let width = (left + panel_width * results.peers().count() as f64 - MARGIN).ceil();
    let height = middle_of(rows.len() + 2);
    writeln!(
        out,
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">"#
    )?;
    writeln!(out, r##"<style>{STYLE}</style><rect width="100%" height="100%" fill="#fff"/>"##)?;
    let title = format!("Speed of {}", clipped(&results.interpreters[0].name, LONGEST_NAME));
    text(out, MARGIN, 26.0, "bold", &title)?;
    let key = "Blue is faster, orange slower, grey within noise. Lines are 95% intervals.";
    text(out, MARGIN, height - 12.0, "faint", key)?;
    for (index, row) in rows.iter().enumerate() {
        text(out, left - MARGIN, baseline_of(index), row.class, &row.name)?;
    }
    for (peer, name) in results.peers() {
        writeln!(out, r#"<g transform="translate({:.1})">"#, left + panel_width * peer as f64)?;
        text(out, 0.0, TOP - 14.0, "bold", &format!("against {}", clipped(name, LONGEST_NAME)))?;
        write_panel(&rows, peer, out)?;
        writeln!(out, "</g>")?;
    }
    writeln!(out, "</svg>")
}

fn write_panel(rows: &[Row<'_>], peer: usize, out: &mut dyn Write) -> io::Result<()> {
    let axis = Axis::covering(rows);
    let (bottom, even) = (TOP + ROW * rows.len() as f64, axis.position(1.0));
    let step = (axis.lowest..axis.highest).len().div_ceil(MOST_TICKS) as i32;
    for power in (axis.lowest..=axis.highest).filter(|power| power % step == 0) {
        let (x, size) = (axis.position(2_f64.powi(power)), 2_f64.powi(power.abs()));
        line(out, [x, x], [TOP, bottom], "grid")?;
        let label = if power < 0 { format!("1/{size}") } else { format!("{size}×") };
        text(out, x, bottom + 16.0, "faint middle", &label)?;
    }
    let (speed_column, memory_column) = (PLOT + FIGURES / 2.0, PLOT + FIGURES);
    text(out, speed_column, TOP - 14.0, "faint end", "speed")?;
    text(out, memory_column, TOP - 14.0, "faint end", "memory")?;
    for (index, row) in rows.iter().enumerate() {
        let (middle, baseline) = (middle_of(index), baseline_of(index));
        let Some(Comparison { speedup, low, high, verdict, memory }) = row.comparisons.get(peer)
        else {
            text(out, even + 6.0, baseline, "faint", "not timed")?;
            continue;
        };
        let class = match verdict {
            Verdict::Faster => "faster",
            Verdict::Slower => "slower",
            Verdict::Unclear => "unclear",
        };
        let end = axis.position(*speedup);
        let (x, y, width) = (end.min(even), middle - 7.0, (end - even).abs());
        writeln!(
            out,
            r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="14" class="{class}"/>"#
        )?;
        line(out, [*low, *high].map(|ratio| axis.position(ratio)), [middle; 2], "")?;
        text(out, speed_column, baseline, row.class, &format!("{speedup:.2}×"))?;
        text(out, memory_column, baseline, row.class, &format!("{memory:.2}×"))?;
    }
    line(out, [even; 2], [TOP, bottom], "")
}

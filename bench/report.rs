//! A run's figures as JSON, and its leads over the peers as a chart.

use std::fmt::Write;
use std::fs;

use serde_json::{Value, json};

use crate::{Result, fixture, table};

const ROW: usize = 24;
const WIDTH: usize = 820;
/// Where a ratio of 1 lies, and how far to its right one of 10.
const LEVEL: f64 = 420.0;
const DECADE: f64 = 130.0;

/// Into the build folder.
pub fn write() -> Result {
    let kept = table::kept();
    let sections = kept.iter().map(|(title, rows)| json!({"title": title, "rows": rows}));
    let path = fixture::build_folder()?.join("bench.json");
    fs::write(&path, serde_json::to_string_pretty(&Value::from_iter(sections))?)?;
    let leads = kept.iter().flat_map(|(_, rows)| rows).filter(|row| row["label"].is_string());
    Ok(fs::write(path.with_extension("svg"), chart(&Vec::from_iter(leads))?)?)
}

fn chart(leads: &[&Value]) -> Result<String> {
    let x = |ratio: f64| (LEVEL + DECADE * ratio.log10().clamp(-0.8, 2.3)).round();
    let height = ROW * (leads.len() + 2);
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' \
         font-family='sans-serif' font-size='13'>\n<rect width='100%' height='100%' fill='white'/>\n\
         <text x='10' y='18' font-weight='bold'>Times better than the peer, on a log scale. \
         A tick is the target.</text>\n"
    );
    for (lead, top) in leads.iter().zip((ROW + 10..).step_by(ROW)) {
        let [label, peer] = ["label", "peer"].map(|key| lead[key].as_str().unwrap_or_default());
        let [ratio, target] = ["ratio", "at_least"].map(|key| lead[key].as_f64().unwrap_or(1.0));
        let colour = if lead["met"] == true { "#2a7f62" } else { "#d9822b" };
        let (end, tick, line) = (x(ratio), x(target), top + 13);
        let (left, width, after) =
            (end.min(LEVEL), (end - LEVEL).abs(), end.max(tick).max(LEVEL) + 8.0);
        writeln!(svg, "<text x='10' y='{line}'>{label}</text>")?;
        writeln!(svg, "<rect x='{left}' y='{top}' width='{width}' height='16' fill='{colour}'/>")?;
        writeln!(svg, "<path d='M{tick} {} v20' stroke='black' stroke-width='2'/>", top - 2)?;
        writeln!(svg, "<text x='{after}' y='{line}'>{ratio:.1} × {peer}</text>")?;
    }
    writeln!(svg, "<path d='M{LEVEL} {} V{}' stroke='gray'/>\n</svg>", ROW + 4, height - 10)?;
    Ok(svg)
}

//! Figures as people read them: three digits and a unit.

/// `units` ascend by factors of 1,000 from `smallest`.
fn scaled(value: f64, smallest: f64, units: &[&str]) -> String {
    let (mut value, mut unit) = (value / smallest, 0);
    while value >= 999.5 && unit + 1 < units.len() {
        (value, unit) = (value / 1e3, unit + 1);
    }
    let whole = unit == 0 && value.fract() == 0.0;
    let decimals = if whole { 0 } else { usize::from(value < 99.95) + usize::from(value < 9.995) };
    format!("{value:.decimals$} {}", units[unit])
}

pub fn seconds(value: f64) -> String {
    if value == 0.0 { "0 s".into() } else { scaled(value, 1e-9, &["ns", "us", "ms", "s"]) }
}

pub fn bytes(value: f64) -> String {
    scaled(value, 1.0, &["B", "kB", "MB", "GB", "TB"])
}

pub fn rate(flops_per_second: f64) -> String {
    scaled(flops_per_second, 1e3, &["kFLOPS", "MFLOPS", "GFLOPS", "TFLOPS"])
}

//! The values in a machine's file: a number, its unit and where it comes from.

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Source {
    Published,
    Derived,
    Recalled,
    Fitted,
    Assumed,
}

/// The source and the note are for the file's readers.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { value = 20, unit = \"MHz\" }")]
struct Written {
    value: f64,
    unit: String,
    #[serde(rename = "source")]
    _source: Option<Source>,
    #[serde(rename = "note")]
    _note: Option<String>,
}

impl Written {
    /// The value in the first of the units, within `least..=most`.
    fn convert(self, units: &[(&str, f64)], least: f64, most: f64) -> Result<f64, String> {
        let Some((_, factor)) = units.iter().find(|(name, _)| *name == self.unit) else {
            let names: Vec<&str> = units.iter().map(|(name, _)| *name).collect();
            return Err(format!("the unit must be {}, not `{}`", names.join(" or "), self.unit));
        };
        let value = self.value * factor;
        if (least..=most).contains(&value) {
            return Ok(value);
        }
        let Written { value, unit, .. } = self;
        Err(format!("{value} {unit} is not between {least} and {most} {}", units[0].0))
    }
}

macro_rules! quantities {
    ($($name:ident($number:ty), $least:literal to $most:literal: $($unit:literal = $factor:expr),+;)+) => {$(
        #[derive(Clone, Copy, Debug, Deserialize)]
        #[serde(try_from = "Written")]
        pub struct $name(pub $number);

        impl TryFrom<Written> for $name {
            type Error = String;
            fn try_from(written: Written) -> Result<Self, String> {
                let value = written.convert(&[$(($unit, $factor)),+], $least, $most)?;
                if value as $number as f64 == value {
                    Ok($name(value as $number))
                } else {
                    Err(format!("{value} is not a whole number"))
                }
            }
        }
    )+};
}

quantities! {
    Hertz(f64), 1.0 to 1e12: "Hz" = 1.0, "kHz" = 1e3, "MHz" = 1e6, "GHz" = 1e9;
    Seconds(f64), 0.0 to 1e3: "s" = 1.0, "ms" = 1e-3, "us" = 1e-6, "ns" = 1e-9;
    Bytes(f64), 1.0 to 1e18: "B" = 1.0, "KiB" = 1024.0, "MiB" = 1048576.0, "GiB" = 1073741824.0;
    Bandwidth(f64), 1.0 to 1e18: "B/s" = 1.0, "kB/s" = 1e3, "MB/s" = 1e6, "GB/s" = 1e9;
    Cycles(f64), 0.0 to 1e5: "cycles" = 1.0;
    Rate(f64), 1e-3 to 1024.0: "elements/cycle" = 1.0;
    Ratio(f64), 1e-6 to 1e6: "times" = 1.0;
    Elements(u64), 1.0 to 1e6: "elements" = 1.0;
    Banks(u64), 1.0 to 1e6: "banks" = 1.0;
    Pes(usize), 1.0 to 1e9: "PEs" = 1.0;
}

//! Machine models, read from TOML.

use crate::quantity::{
    Bandwidth, Banks, Bytes, Cycles, Elements, Hertz, Pes, Rate, Ratio, Seconds,
};
use adetran_net::{PeArray, PeCountError, Topology};
use serde::Deserialize;

macro_rules! built_in {
    ($($name:literal),+) => { &[$(($name, include_str!(concat!("../machines/", $name, ".toml")))),+] };
}

/// The name and the text of each built-in machine.
pub const BUILT_IN: &[(&str, &str)] =
    built_in!("adenart256", "adenart64", "adena1", "adena4", "vpp500", "cluster");

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Machine {
    pub name: String,
    #[serde(default)]
    pub description: String,
    #[serde(with = "TopologyName")]
    topology: Topology,
    pub pes: Pes,
    pub(crate) pe: Processor,
    pub(crate) vector: Option<VectorUnit>,
    pub(crate) network: Network,
    pub(crate) host: Host,
}

#[derive(Deserialize)]
#[serde(remote = "Topology", rename_all = "kebab-case")]
enum TopologyName {
    HyperCross,
    Row,
    Crossbar,
    Switch,
}

/// The scalar unit does one thing at a time.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Processor {
    pub clock: Hertz,
    pub memory: Bytes,
    pub add: Cycles,
    pub multiply: Cycles,
    pub divide: Cycles,
    pub function: Cycles,
    pub access: Cycles,
    pub integer: Cycles,
    pub branch: Cycles,
}

/// The pipes are chained, so the busiest sets the pace.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct VectorUnit {
    pub length: Elements,
    /// For each vector instruction.
    pub startup: Cycles,
    /// Until the first result is back in memory; paid by code that stores.
    pub fill: Cycles,
    pub add: Rate,
    pub multiply: Rate,
    pub divide: Rate,
    pub function: Rate,
    pub load: Rate,
    pub store: Rate,
    /// Loads or stores through an index vector.
    pub indexed: Rate,
    pub banks: Banks,
    pub bank_busy: Cycles,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Network {
    /// Of one PE's bus, in each direction.
    pub bandwidth: Bandwidth,
    /// Of what a PE sends to itself.
    pub copy: Bandwidth,
    /// Of one hop.
    pub latency: Seconds,
    /// The sender's set-up of each message.
    pub message: Seconds,
    pub barrier: Seconds,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Host {
    /// Compared with one PE.
    pub speed: Ratio,
    pub bandwidth: Bandwidth,
}

impl Machine {
    /// The error shows the offending line.
    pub fn parse(text: &str) -> Result<Machine, toml::de::Error> {
        toml::from_str(text)
    }

    pub fn array(&self, pes: usize) -> Result<PeArray, PeCountError> {
        PeArray::new(self.topology, pes)
    }

    pub fn memory_bytes(&self) -> f64 {
        self.pe.memory.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_in_machines_load_and_give_a_source_for_each_value() {
        for (name, text) in BUILT_IN {
            let machine = Machine::parse(text).unwrap();
            assert_eq!(machine.name, *name);
            machine.array(machine.pes.0).unwrap();
            assert_eq!(text.matches("value =").count(), text.matches("source =").count());
        }
    }

    #[test]
    fn a_wrong_key_or_value_is_named() {
        for (right, wrong, words) in [
            ("latency =", "latancy =", ["latancy", "expected one of"]),
            ("20, unit = \"MHz\"", "20, unit = \"MB/s\"", ["clock =", "GHz, not `MB/s`"]),
            ("value = 16,", "value = -16,", ["divide =", "-16 cycles is not between"]),
            ("value = 16,", "value = nan,", ["divide =", "NaN"]),
            ("value = 256,", "value = 2.5,", ["pes =", "not a whole number"]),
            ("\"hyper-cross\"", "\"torus\"", ["torus", "crossbar"]),
            ("speed = {", "speed = 2 # {", ["speed =", "a table such as"]),
            ("barrier =", "# barrier =", ["[network]", "missing field `barrier`"]),
        ] {
            let error = Machine::parse(&BUILT_IN[0].1.replace(right, wrong)).unwrap_err();
            assert!(words.iter().all(|word| error.to_string().contains(word)), "{error}");
        }
    }
}

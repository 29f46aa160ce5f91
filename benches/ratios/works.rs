//! The programs to time, and their sizes.

use crate::common::{project_file, sources_in};
use std::path::Path;

/// (program, n, nstep) at which the sequential reading runs for seconds, mostly in its parallel blocks.
const LARGE: [(&str, u32, u32); 17] = [
    ("adi2d", 1000, 120),
    ("adi3d", 160, 20),
    ("cg3d", 170, 30),
    ("diffusion", 1000, 120),
    ("douglas3d", 100, 40),
    ("edt", 280, 2),
    ("euler3d", 64, 20),
    ("fft3d", 128, 5),
    ("livermore24", 10_000, 200_000),
    ("livermore5", 10_000, 80_000),
    ("lu", 2000, 3),
    ("matmul", 1000, 8),
    ("matmul", 1537, 2),
    ("minplus", 900, 7),
    ("photons", 500_000, 6),
    ("poisson", 1500, 200),
    ("zebra", 500, 300),
];

const SP_CLASSES: [(&str, u32); 4] = [("S", 12), ("W", 36), ("A", 64), ("B", 102)];

pub struct Work {
    /// `group/program`. Ratios are averaged over a group.
    pub name: String,
    pub source: String,
    /// For `--set`.
    pub settings: Vec<String>,
    pub peers: Peers,
}

/// Which other programs do the same work.
pub enum Peers {
    None,
    Sp { class: &'static str },
    Dgemm { order: u32, repeats: u32 },
}

pub fn all() -> Vec<Work> {
    let mut works = Vec::new();
    for (suite, folder) in [("programs", "programs"), ("apps", "tests/cases/apps")] {
        for source in sources_in(folder) {
            let program = Path::new(&source).file_stem().unwrap().to_str().unwrap();
            let work = |size: &str, settings, peers| Work {
                name: format!("{suite}/{size}/{program}"),
                source: project_file(&source),
                settings,
                peers,
            };
            works.push(work("small", Vec::new(), Peers::None));
            for &(_, n, nstep) in LARGE.iter().filter(|(name, ..)| *name == program) {
                let peers = match program {
                    "matmul" => Peers::Dgemm { order: n, repeats: nstep },
                    _ => Peers::None,
                };
                works.push(work("large", vec![format!("n={n}"), format!("nstep={nstep}")], peers));
            }
        }
    }
    works.sort_by(|a, b| a.name.cmp(&b.name));
    works.extend(SP_CLASSES.map(|(class, n)| Work {
        name: format!("sp/{class}"),
        source: project_file("npb-sp/sp.adt"),
        settings: vec![format!("n={n}")],
        peers: Peers::Sp { class },
    }));
    works
}

//! One self-contained page with three linked views of a program: its loops, its source, and the accesses and
//! dependences of a loop in three dimensions.
//!
//! ```
//! use adetran_front::compile_text;
//!
//! let compiled = compile_text("sum.adt", "real a(9)\ndo i = 2, 9\n  a(i) = a(i-1) + 1\nenddo\nend\n");
//! let (program, files) = (compiled.program.unwrap(), vec!["sum.adt".to_owned()]);
//! let subject = adetran_transform::Subject::new(&program, &compiled.sources, &compiled.outline, files, 72);
//! let page = adetran_view::page(&subject, &|files| compile_text(&files[0].0, &files[0].1));
//! assert!(page.contains("`a` is written at line 3"));
//! ```

mod model;
mod picture;
mod remedies;
mod structure;

use adetran_transform::{Recompile, Subject};

const SCRIPT: &str = concat!(
    include_str!("../page/scene.js"),
    include_str!("../page/stage.js"),
    include_str!("../page/main.js"),
);

pub fn page(subject: &Subject, recompile: Recompile) -> String {
    let file = |file: &adetran_ir::SourceFile| model::File {
        name: file.name.clone(),
        lines: lines(&file.bytes),
    };
    let model = model::Model {
        files: subject.sources.files.iter().map(file).collect(),
        units: structure::units(subject, remedies::by_loop(subject, recompile)),
    };
    // Without `<`, nothing in the user's text can end the element that holds it.
    let data = serde_json::to_string(&model).expect("the model has no map").replace('<', "\\u003c");
    include_str!("../page/index.html")
        .replace("<style>", concat!("<style>", include_str!("../page/style.css")))
        .replace("<script>", &format!("<script>{SCRIPT}"))
        .replace("id=\"data\">", &format!("id=\"data\">{data}"))
}

fn lines(text: &[u8]) -> Vec<String> {
    String::from_utf8_lossy(text).lines().map(str::to_owned).collect()
}

//! One module for each command.

mod build;
mod check;
mod completions;
mod emit;
mod examples;
mod explain;
mod machines;
mod parallelize;
mod run;
mod scale;
mod transform;
mod view;

use crate::failure::Result;

macro_rules! commands {
    ($($module:ident: $variant:ident),* $(,)?) => {
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($variant($module::Arguments),)*
        }

        impl Command {
            pub fn run(self) -> Result {
                match self {
                    $(Command::$variant(arguments) => $module::run(arguments),)*
                }
            }
        }
    };
}

commands! {
    check: Check,
    run: Run,
    explain: Explain,
    emit: Emit,
    build: Build,
    scale: Scale,
    parallelize: Parallelize,
    machines: Machines,
    view: View,
    transform: Transform,
    examples: Examples,
    completions: Completions,
}

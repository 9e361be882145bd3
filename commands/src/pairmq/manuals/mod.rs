//! `pairmq manuals`: man pages and shell completions, from the definitions that parse the flags.

mod ibm_style;

use std::path::Path;
use std::{fs, io};

use clap::CommandFactory;
use clap_complete::Shell;

use crate::failure::Failure;
use crate::flags::Syntax;
use crate::{
    amqsget, amqspub, amqsput, amqssub, chkmqready, crtmqm, dltmqm, dmpmqcfg, dspmq, endmqlsr,
    endmqm, runmqlsr, runmqsc, runmqtrm, runnscnf, strmqm,
};

const IBM_STYLE: [&Syntax; 10] = [
    &chkmqready::SYNTAX,
    &crtmqm::SYNTAX,
    &dltmqm::SYNTAX,
    &dmpmqcfg::SYNTAX,
    &dspmq::SYNTAX,
    &endmqlsr::SYNTAX,
    &endmqm::SYNTAX,
    &runmqlsr::SYNTAX,
    &runmqtrm::SYNTAX,
    &strmqm::SYNTAX,
];

fn clap_style() -> [clap::Command; 9] {
    [
        super::Command::command(),
        amqsget::Arguments::command(),
        amqsget::Arguments::command().name("amqsgetc"),
        amqspub::Arguments::command(),
        amqsput::Arguments::command(),
        amqsput::Arguments::command().name("amqsputc"),
        amqssub::Arguments::command(),
        runmqsc::Arguments::command(),
        runnscnf::Arguments::command(),
    ]
}

const PAGES: &str = "man/man1";

/// Where a shell looks under `share`, how it names a command's file, and that file for IBM's style.
struct Completions(Shell, &'static str, &'static str, fn(&Syntax) -> String);

const COMPLETIONS: [Completions; 3] = [
    Completions(Shell::Bash, "bash-completion/completions", "{}", ibm_style::bash),
    Completions(Shell::Zsh, "zsh/site-functions", "_{}", ibm_style::zsh),
    Completions(Shell::Fish, "fish/vendor_completions.d", "{}.fish", ibm_style::fish),
];

pub fn run(share: &Path) -> Result<(), Failure> {
    write_all(share).map_err(Failure::of_step("write under", share))
}

fn write_all(share: &Path) -> io::Result<()> {
    let pages = share.join(PAGES);
    fs::create_dir_all(&pages)?;
    for syntax in IBM_STYLE {
        fs::write(pages.join(format!("{}.1", syntax.command)), ibm_style::page(syntax))?;
    }
    clap_style().into_iter().try_for_each(|command| clap_mangen::generate_to(command, &pages))?;

    for Completions(shell, folder, pattern, in_ibm_style) in COMPLETIONS {
        let folder = share.join(folder);
        fs::create_dir_all(&folder)?;
        let path = |command: &str| folder.join(pattern.replace("{}", command));
        for syntax in IBM_STYLE {
            fs::write(path(syntax.command), in_ibm_style(syntax))?;
        }
        for mut command in clap_style() {
            let (name, mut script) = (command.get_name().to_owned(), Vec::new());
            clap_complete::generate(shell, &mut command, &name, &mut script);
            fs::write(path(&name), script)?;
        }
    }
    Ok(())
}

//! Manuals for flags of one dash and a word, which clap's generators cannot describe.

use clap_mangen::roff::{Roff, bold, roman};

use crate::flags::{Effect, Flag, Syntax};

/// Prints the queue managers' names, in any of the three shells.
const NAMES: &str = r#"dspmq 2>/dev/null | sed -n "s/^QMNAME(\([^)]*\)).*/\1/p""#;

/// The flags that do something, and what.
fn offered(syntax: &Syntax) -> impl Iterator<Item = (&Flag, &str)> {
    syntax.flags.iter().filter_map(|flag| match flag.1 {
        Effect::Does(what) => Some((flag, what)),
        _ => None,
    })
}

fn takes_name(flag: &Flag) -> bool {
    flag.0.ends_with(" QMGR")
}

pub fn page(syntax: &Syntax) -> String {
    let (command, about) = (syntax.command, syntax.about.replace('\n', " "));
    let summary = about.split(". ").next().unwrap_or_default().trim_end_matches('.');
    let source = concat!("PairMQ ", env!("CARGO_PKG_VERSION"));
    let mut page = Roff::new();
    page.control("TH", [command, "1", " ", source]);
    page.control("SH", ["NAME"]).text([roman(format!("{command} - {summary}"))]);
    page.control("SH", ["SYNOPSIS"]);
    page.text([bold(command), roman(format!(" [FLAGS] {}", syntax.operand).trim_end())]);
    page.control("SH", ["DESCRIPTION"]).text([roman(&about)]);
    page.control("SH", ["FLAGS"]);
    for &Flag(spelling, effect) in syntax.flags.iter().chain([&HELP]) {
        let what = match effect {
            Effect::Does(what) => what.to_owned(),
            Effect::Ignored => "Accepted and ignored".to_owned(),
            Effect::RefusedBecause(cause) => format!("Refused: {cause}"),
        };
        page.control("TP", []).text([bold(spelling)]).text([roman(what)]);
    }
    page.control("SH", ["SEE ALSO"]).text([bold("pairmq"), roman("(1)")]);
    page.render()
}

const HELP: Flag = Flag("--help", Effect::Does("Print help"));

pub fn bash(syntax: &Syntax) -> String {
    let (command, names) = (syntax.command, format!("$({NAMES})"));
    let mut cases = String::new();
    for (flag, _) in offered(syntax).filter(|(flag, _)| flag.takes_value()) {
        let words = if takes_name(flag) { &names } else { "" };
        cases += &format!("    {}) words=\"{words}\" ;;\n", flag.word());
    }
    let flags: Vec<_> = offered(syntax).map(|(flag, _)| flag.word()).chain([HELP.0]).collect();
    let operands = if syntax.operand.contains("QMGR") { &names } else { "" };
    format!(
        "_{command}() {{\n  local words\n  case $3 in\n{cases}    *) words=\"{} {operands}\" ;;\n  \
         esac\n  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}}\n\
         complete -F _{command} {command}\n",
        flags.join(" ")
    )
}

pub fn zsh(syntax: &Syntax) -> String {
    let names = format!(":QMGR:{{compadd -- $({NAMES})}}");
    let mut specifications = Vec::new();
    for (flag, what) in offered(syntax) {
        let value = match flag.0.split_once(' ') {
            Some(_) if takes_name(flag) => names.clone(),
            Some((_, value)) => format!(":{value}: "),
            None => String::new(),
        };
        let what = what.replace(']', r"\]").replace('\'', r"'\''");
        specifications.push(format!("{}[{what}]{value}", flag.word()));
    }
    specifications.push("--help[Print help]".to_owned());
    specifications.extend(syntax.operand.contains("QMGR").then_some(names));
    format!(
        "#compdef {}\n_arguments \\\n  '{}'\n",
        syntax.command,
        specifications.join("' \\\n  '")
    )
}

pub fn fish(syntax: &Syntax) -> String {
    let quoted = |text: &str| format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"));
    let names = format!(" -a {}", quoted(&format!("({NAMES})")));
    let start = format!("complete -c {} -f", syntax.command);
    let operands = if syntax.operand.contains("QMGR") { &names } else { "" };
    let mut script = format!("{start}{operands}\n{start} -l help -d 'Print help'\n");
    for (flag, what) in offered(syntax) {
        let value = if flag.takes_value() { " -r" } else { "" };
        let values = if takes_name(flag) { &names } else { "" };
        script += &format!("{start} -o {}{value}{values} -d {}\n", &flag.word()[1..], quoted(what));
    }
    script
}

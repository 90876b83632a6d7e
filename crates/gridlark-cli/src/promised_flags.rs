//! Every subcommand and flag that a release has had is still there.

#[path = "../../../promises/keep.rs"]
mod keep;

use clap::{Command, CommandFactory};
use gridlark::Choices;

/// A line for each spelling of each flag, with its default, and one for each value that it lists.
fn usages(path: &str, command: &Command) -> Vec<String> {
    let mut lines = vec![path.to_owned()];
    for flag in command.get_arguments().filter(|flag| !flag.is_hide_set()) {
        let longs = flag.get_long().into_iter().chain(flag.get_all_aliases().unwrap_or_default());
        let mut spellings: Vec<String> = longs.map(|long| format!("--{long}")).collect();
        spellings.extend(flag.get_short().map(|short| format!("-{short}")));
        spellings.extend(flag.get_index().map(|index| format!("argument {index}")));
        let mut forms = vec![String::new()];
        if flag.get_action().takes_values() {
            forms = vec![" VALUE".to_owned()];
            forms.extend(flag.get_default_values().iter().map(|value| format!(" is {} by default", value.display())));
            let values = flag.get_possible_values();
            forms.extend(values.iter().flat_map(|value| value.get_name_and_aliases()).map(|value| format!(" {value}")));
        }
        if !flag.is_required_set() {
            lines.extend(flag.get_index().map(|index| format!("{path} argument {index} may be left out")));
        }
        lines.extend(spellings.iter().flat_map(|it| forms.iter().map(move |form| format!("{path} {it}{form}"))));
    }
    let inner = command.get_subcommands().filter(|inner| inner.get_name() != "help");
    lines.extend(inner.flat_map(|inner| usages(&format!("{path} {}", inner.get_name()), inner)));
    lines
}

#[test]
fn the_flags_are_as_promised() {
    let mut command = super::Command::command();
    command.build();
    let help = Choices::help();
    let choices = help.lines().map(|line| format!("--choose {}", line.split(' ').next().unwrap()));
    let lines =
        usages("gridlark", &command).into_iter().filter(|line| !line.ends_with(" -h") && !line.ends_with(" --help"));
    keep::assert_kept("flags.txt", lines.chain(choices));
}

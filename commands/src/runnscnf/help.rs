//! The text of the `help` command.

use settings::{Class, Objects};

use super::command::USAGES;

pub(super) fn text(class: Option<Class>, usable_cpus: &[u16]) -> String {
    class.map_or_else(overview, |class| properties(class, usable_cpus))
}

fn overview() -> String {
    let mut text = "Commands end with a semicolon, and # begins a comment.\n".to_owned();
    text.extend(USAGES.map(|(usage, effect)| format!("  {usage:<33}{effect}\n")));
    text += "\nClasses and their properties:\n";
    for class in Class::ALL {
        let names: Vec<_> = class.properties().iter().map(|property| property.name).collect();
        text += &format!("  {class:<18}{}\n", names.join(", "));
    }
    text
}

fn properties(class: Class, usable_cpus: &[u16]) -> String {
    let objects = match class.objects() {
        Objects::Only(name) => format!("one object, {name}"),
        Objects::Instances(limit) => {
            format!("up to {limit} instances: DEFAULT, and those you name")
        }
        Objects::Named(limit) => format!("up to {limit} objects, which you name"),
    };
    let mut text = format!("Class {class} has {objects}.\n");
    for property in class.properties() {
        let effect = property.effect.unwrap_or("Stored, and otherwise ignored");
        let choices = property.kind.choices(usable_cpus);
        text += &format!("  {}\n      {effect}.\n      Give {choices}.\n", property.name);
    }
    text
}

//! Prints settings as the commands that would set them.

use std::collections::BTreeSet;

use settings::{Class, Property, Scope, Stored, Value};

use super::script::quoted;

/// `active` is what the queue manager is running with, if it is running.
pub(super) fn text(stored: &Stored, active: Option<&Stored>, scope: &Scope) -> String {
    // With no run to differ from, nothing awaits a restart.
    let active = active.unwrap_or(stored);
    let mut text = String::new();
    for class in Class::ALL {
        let objects: BTreeSet<_> = (stored.objects(class).chain(active.objects(class)))
            .filter(|object| scope.includes(class, object))
            .collect();
        if !objects.is_empty() {
            text += &format!("class {class};\n");
        }
        for object in objects {
            text += &format!("  object {};\n", quoted(object));
            text.extend(class.properties().iter().filter_map(|property| {
                let value = |settings: &'_ Stored| settings.get(class, object, property).cloned();
                line(property, value(stored), value(active))
            }));
        }
    }
    if text.is_empty() { "# Nothing is set.\n".to_owned() } else { text }
}

fn line(property: &Property, stored: Option<Value>, active: Option<Value>) -> Option<String> {
    let command = match (&stored, &active) {
        (None, None) => return None,
        (None, Some(_)) => format!("reset {};", property.name),
        (Some(value), _) => format!("set {} {};", property.name, quoted(&value.to_string())),
    };
    let comment = match &active {
        _ if property.effect.is_none() => "  # ignored".to_owned(),
        _ if active == stored => String::new(),
        Some(value) => format!("  # awaits a restart; running with {value}"),
        None => "  # awaits a restart; running without it".to_owned(),
    };
    Some(format!("    {command}{comment}\n"))
}

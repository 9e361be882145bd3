//! Conditions on an attribute: WHERE, and the keywords that select objects in the same way.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use crate::error::{alternatives, excerpt};
use crate::grammar::{Parameter, Word};
use crate::parameters::describe;
use crate::table::{current_keyword, find};
use crate::view::View;
use crate::{Kind, NamePattern, SyntaxError, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Filter {
    pub keyword: &'static str,
    test: Test,
    negated: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Test {
    /// The attribute compares with the value in one of these ways.
    Compare(&'static [Ordering], Value),
    Like(NamePattern),
    /// Some item of a list matches.
    Contains(NamePattern),
}

/// Each operator, the comparisons that pass (none for a generic match) and whether it is negated.
/// Enumerations take the first two, numbers the first six, text the first eight, and lists the rest.
const OPERATORS: &[(&str, Option<&[Ordering]>, bool)] = &[
    ("EQ", Some(&[Equal]), false),
    ("NE", Some(&[Equal]), true),
    ("LT", Some(&[Less]), false),
    ("GT", Some(&[Greater]), false),
    ("LE", Some(&[Less, Equal]), false),
    ("GE", Some(&[Greater, Equal]), false),
    ("LK", None, false),
    ("NL", None, true),
    ("CT", Some(&[Equal]), false),
    ("EX", Some(&[Equal]), true),
    ("CTG", None, false),
    ("EXG", None, true),
];

const ANY_TEXT: Kind = Kind::Text { maximum_bytes: 264 };

impl Filter {
    pub fn like(keyword: &'static str, pattern: NamePattern) -> Self {
        Self { keyword, test: Test::Like(pattern), negated: false }
    }

    pub fn unequal(keyword: &'static str, value: Value) -> Self {
        Self { keyword, test: Test::Compare(&[Equal], value), negated: true }
    }

    /// Reads `WHERE(keyword operator value)`.
    pub fn read(view: &View, parameter: &Parameter) -> Result<Self, SyntaxError> {
        let Some([keyword, operator, operand]) = parameter.words.as_deref() else {
            return Err(parameter.needs("one keyword, operator and value, as in CURDEPTH GT 0"));
        };
        let (keyword, kind) = subject(view, keyword)?;
        let operators = match kind {
            Kind::Choice(_) | Kind::Hex { .. } | Kind::Flag => &OPERATORS[..2],
            Kind::Integer { .. } | Kind::Tally => &OPERATORS[..6],
            Kind::Text { .. } | Kind::Name => &OPERATORS[..8],
            Kind::Choices(_) | Kind::List { .. } => &OPERATORS[8..],
        };
        let Some(&(_, orderings, negated)) = operators.iter().find(|row| row.0 == operator.text)
        else {
            let names: Vec<_> = operators.iter().map(|row| row.0).collect();
            return Err(parameter.needs(&format!(
                "{} with {keyword}, not {}",
                alternatives(&names),
                excerpt(&operator.text)
            )));
        };
        if matches!(kind, Kind::Choices(_) | Kind::List { .. }) {
            let read = if orderings.is_some() { NamePattern::exact } else { NamePattern::new };
            return Ok(Self { keyword, test: Test::Contains(read(operand.trimmed())), negated });
        }
        let Some(orderings) = orderings else {
            let pattern = NamePattern::new(operand.trimmed());
            if pattern.prefix().contains('*') {
                return Err(parameter.needs("one * only, at the end"));
            }
            return Ok(Self { keyword, test: Test::Like(pattern), negated });
        };
        let (test, negated) = match (kind, operand.among(&["YES", "NO"])) {
            (Kind::Tally, Some(word)) if orderings == [Equal] => {
                (Test::Compare(orderings, Value::Integer(0)), negated != (word == "YES"))
            }
            _ => {
                let value = operand.value(kind).ok_or_else(|| parameter.needs(&describe(kind)))?;
                (Test::Compare(orderings, value), negated)
            }
        };
        Ok(Self { keyword, test, negated })
    }

    pub fn passes(&self, actual: &Value) -> bool {
        let holds = match (&self.test, actual) {
            (Test::Like(pattern), Value::Text(text)) => pattern.matches(text),
            (Test::Contains(pattern), Value::Text(list)) => {
                list.split_terminator(',').any(|item| pattern.matches(item))
            }
            (Test::Like(_) | Test::Contains(_), _) => false,
            (Test::Compare(orderings, wanted), _) => {
                compare(actual, wanted).is_some_and(|ordering| orderings.contains(&ordering))
            }
        };
        holds != self.negated
    }
}

fn subject(view: &View, word: &Word) -> Result<(&'static str, Kind), SyntaxError> {
    let present = find(view.rows, current_keyword(&word.text)).map(|row| (row.keyword, row.kind));
    present.or_else(|| word.among(view.absent).map(|keyword| (keyword, ANY_TEXT))).ok_or_else(
        || {
            let valid = view.rows.iter().map(|row| row.keyword);
            SyntaxError::unknown(&word.text, "a keyword that WHERE can test here", valid)
        },
    )
}

/// A word in place of a number, such as DEFAULT, is neither above nor below any number.
fn compare(actual: &Value, wanted: &Value) -> Option<Ordering> {
    match (actual, wanted) {
        (Value::Integer(actual), Value::Integer(wanted)) => Some(actual.cmp(wanted)),
        (Value::Text(actual), Value::Text(wanted)) => Some(actual.cmp(wanted)),
        (Value::Flag(actual), Value::Flag(wanted)) => Some(actual.cmp(wanted)),
        _ => None,
    }
}

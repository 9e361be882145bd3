//! DISPLAY: which objects and attributes it selects, and how they are laid out.

use std::collections::BTreeSet;

use crate::filter::Filter;
use crate::items::Terms;
use crate::parameters::Parameters;
use crate::table::{find, find_spelling};
use crate::view::{TypeWord, View};
use crate::{
    Attribute, Attributes, Effect, Item, Kind, NamePattern, ObjectType, Response, SyntaxError,
    Value, printable,
};

const INDENT: &str = "   ";
const COLUMN_WIDTH: usize = 40;

/// What a DISPLAY command asks to see.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Display {
    view: &'static View,
    pattern: NamePattern,
    types: Vec<ObjectType>,
    shown: Vec<&'static str>,
    filters: Vec<Filter>,
    /// With these it answers with [`Item`]s.
    terms: Option<Terms>,
}

impl Display {
    /// The names to show. For the queue manager it matches any.
    pub fn pattern(&self) -> &NamePattern {
        &self.pattern
    }

    /// The types to show, or none for any.
    pub fn types(&self) -> &[ObjectType] {
        &self.types
    }

    /// The answer when no object is shown.
    pub fn nothing_found(&self) -> Response {
        match self.view.missing {
            Some(line) => Response::failed(line.to_owned()),
            None => Response::not_found(&self.pattern.to_string()),
        }
    }

    /// One object's block, each line with its newline, or `None` if its type or a condition
    /// leaves it out.
    ///
    /// `live` answers the keywords that are not stored; where it gives `None`, the table's default
    /// is shown. It gives UNCOM as a count, and may give YES and NO as [`Value::Flag`].
    pub fn render(
        &self,
        name: &str,
        attributes: &Attributes,
        live: &dyn Fn(&str) -> Option<Value>,
    ) -> Option<String> {
        let object_type = attributes.object_type();
        if !self.view.types.is_empty() && !self.types.contains(&object_type) {
            return None;
        }
        let (type_word, rows) = match self.view.type_word {
            TypeWord::None => (None, self.view.rows),
            TypeWord::OfObject => (Some(object_type.keyword()), object_type.attributes()),
            TypeWord::Row(_) => (None, object_type.attributes()),
            TypeWord::Fixed(word) => (Some(word), self.view.rows),
        };
        let value = |row| current_value(row, attributes, live);
        for filter in &self.filters {
            // An object that lacks the attribute is left out.
            if !filter.passes(&value(find(rows, filter.keyword)?)) {
                return None;
            }
        }
        let shown = self.shown.iter().filter_map(|keyword| find(rows, keyword));
        if let Some(terms) = self.terms {
            let plain = [(self.view.name_keyword, Some(name)), ("TYPE", type_word)];
            let plain =
                plain.into_iter().filter_map(|(keyword, it)| Some(Item::plain(keyword, it?)));
            let is_basic = |keyword| {
                self.view.always.contains(&keyword) || self.view.type_word == TypeWord::Row(keyword)
            };
            let others = shown.map(|row| Item::of(row, &value(row), terms, is_basic(row.keyword)));
            return Some(Item::write_line(plain.chain(others)));
        }
        let mut cells = vec![format!("{}({name})", self.view.name_keyword)];
        cells.extend(type_word.map(|word| format!("TYPE({word})")));
        cells.extend(shown.map(|row| cell(row, &value(row))));
        Some(lay_out(self.view.heading, &cells))
    }

    /// Reads all that is left of `parameters` as conditions and keywords to show.
    pub(crate) fn read(
        view: &'static View,
        pattern: NamePattern,
        mut parameters: Parameters,
    ) -> Result<Self, SyntaxError> {
        let all = parameters.take_bare("ALL")?;
        let in_numbers = parameters.take_unlisted(Item::KEYWORD)?.then_some(Terms::Pcf);
        let in_words = parameters.take_unlisted(Item::WORDS_KEYWORD)?.then_some(Terms::Mqsc);
        let terms = in_numbers.or(in_words);
        let mut filters = Vec::new();
        if view.takes_where
            && let Some(condition) = parameters.take("WHERE")
        {
            filters.push(Filter::read(view, &condition)?);
        }
        let mut asked = BTreeSet::new();
        for parameter in parameters.rest() {
            let keyword = parameter.keyword.as_str();
            let selector = view.selectors.iter().find(|selector| **selector == keyword);
            if let (Some(selector), Some(_)) = (selector, &parameter.words) {
                let is_choice = find(view.rows, selector).is_some_and(|row| row.kind != Kind::Name);
                if is_choice && parameter.only_word().is_some_and(|word| word.text == "ALL") {
                    asked.insert(keyword);
                    continue;
                }
                filters.push(Filter::like(selector, NamePattern::read(parameter)?));
                filters.push(Filter::unequal(selector, "".into()));
                continue;
            }
            if let Some((row, _)) = find_spelling(view.rows, keyword) {
                asked.insert(row.keyword);
            } else if let Some((_, members)) = view.groups.iter().find(|group| group.0 == keyword) {
                asked.extend(members.split(' '));
            } else if keyword == view.name_keyword || view.absent.contains(&keyword) {
                asked.insert(keyword);
            } else {
                return Err(parameters.unknown(keyword, view.keywords()));
            }
            parameter.bare()?;
        }
        let brief = view.brief_when_generic && pattern.is_generic();
        let all = all || (asked.is_empty() && !brief);
        asked.extend(view.always);
        asked.extend(filters.iter().map(|filter| filter.keyword));
        let leading =
            if let TypeWord::Row(keyword) = view.type_word { Some(keyword) } else { None };
        let others = (view.rows.iter().map(|row| row.keyword))
            .filter(|keyword| Some(*keyword) != leading && (all || asked.contains(keyword)));
        let shown = leading.into_iter().chain(others).collect();
        Ok(Self { view, pattern, types: view.types.to_vec(), shown, filters, terms })
    }

    pub(crate) fn add_type(&mut self, object_type: ObjectType) {
        self.types.push(object_type);
    }

    /// Leaves out every type but the one with this keyword.
    pub(crate) fn keep_type(&mut self, keyword: &str) {
        self.types.retain(|object_type| object_type.keyword() == keyword);
    }

    pub(crate) fn keep_names(&mut self, pattern: NamePattern) {
        self.pattern = pattern;
    }

    pub(crate) fn keep_like(&mut self, keyword: &'static str, pattern: NamePattern) {
        self.filters.push(Filter::like(keyword, pattern));
    }

    pub(crate) fn show_only(&mut self, is_shown: impl Fn(&str) -> bool) {
        self.shown.retain(|keyword| is_shown(keyword));
    }

    pub(crate) fn omit_where(&mut self, keyword: &'static str, word: &str) {
        self.filters.push(Filter::unequal(keyword, word.into()));
    }
}

pub(crate) fn current_value(
    row: &Attribute,
    attributes: &Attributes,
    live: &dyn Fn(&str) -> Option<Value>,
) -> Value {
    let value = match row.effect {
        Effect::Constant => None,
        Effect::Live => live(row.keyword),
        _ => live(row.keyword).or_else(|| attributes.get(row.keyword).map(Value::from)),
    };
    match (row.kind, value) {
        (_, None) => row.default.into(),
        (Kind::Choice(_), Some(Value::Flag(on))) => if on { "YES" } else { "NO" }.into(),
        (Kind::Tally, Some(Value::Flag(on))) => Value::Integer(on.into()),
        (Kind::Tally, Some(Value::Text(word))) => Value::Integer((word != "NO").into()),
        (_, Some(value)) => value,
    }
}

fn cell(row: &Attribute, value: &Value) -> String {
    let keyword = row.keyword;
    match value {
        Value::Flag(true) => keyword.to_owned(),
        Value::Flag(false) => format!("NO{keyword}"),
        Value::Integer(0) if row.kind == Kind::Tally => format!("{keyword}(NO)"),
        Value::Integer(number) => format!("{keyword}({number})"),
        Value::Text(text) if text.is_empty() => format!("{keyword}( )"),
        // An application chooses its own APPLTAG, and must not be able to forge lines with it.
        Value::Text(text) => format!("{keyword}({})", printable(text)),
    }
}

/// Two cells a line, except that one too wide for a column has a line to itself.
fn lay_out(heading: &str, cells: &[String]) -> String {
    let fits = |cell: &String| cell.chars().count() < COLUMN_WIDTH;
    let mut block = format!("{heading}\n");
    let mut cells = cells.iter().peekable();
    while let Some(left) = cells.next() {
        block += &match cells.next_if(|right| fits(left) && fits(right)) {
            Some(right) => format!("{INDENT}{left:COLUMN_WIDTH$}{right}\n"),
            None => format!("{INDENT}{left}\n"),
        };
    }
    block
}

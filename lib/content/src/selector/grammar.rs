//! The grammar of a selection string.
//!
//! ```text
//! any       = all { OR all }
//! all       = negation { AND negation }
//! negation  = NOT negation | predicate
//! predicate = sum [ comparator sum | IS [NOT] NULL | [NOT] BETWEEN sum AND sum
//!                 | [NOT] IN "(" signed { "," signed } ")" | [NOT] LIKE text [ ESCAPE text ] ]
//! sum       = product { ("+" | "-") product }
//! product   = signed { ("*" | "/") signed }
//! signed    = ("+" | "-") signed | "(" any ")" | literal | name
//! ```
//!
//! Repetition makes lists, not deeper trees, so the nesting limit bounds all recursion.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::Selector;
use super::identifier::Identifier;
use super::like::Pattern;
use super::token::{Token, token};
use crate::Value;
use crate::properties::name::is_keyword;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Expression {
    Literal(Value),
    Identifier(Identifier),
    Any(Vec<Self>),
    All(Vec<Self>),
    Not(Box<Self>),
    /// True if the first stands to each of the others in one of the orders beside it.
    Compare(Box<Self>, Vec<(&'static [Ordering], Self)>),
    In(Box<Self>, Vec<Self>),
    Like(Box<Self>, Pattern),
    IsNull(Box<Self>),
    Arithmetic(Box<Self>, Vec<(Operator, Self)>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
}

pub(super) const EQUAL: &[Ordering] = &[Equal];
pub(super) const UNEQUAL: &[Ordering] = &[Less, Greater];
const AT_MOST: &[Ordering] = &[Less, Equal];
const AT_LEAST: &[Ordering] = &[Greater, Equal];
const COMPARATORS: [(&str, &[Ordering]); 6] = [
    ("=", EQUAL),
    ("<>", UNEQUAL),
    ("<", &[Less]),
    ("<=", AT_MOST),
    (">", &[Greater]),
    (">=", AT_LEAST),
];
const SUMS: [(&str, Operator); 2] = [("+", Operator::Add), ("-", Operator::Subtract)];
const PRODUCTS: [(&str, Operator); 2] = [("*", Operator::Multiply), ("/", Operator::Divide)];

/// What an operator needs of an operand.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Condition,
    Number,
    Text,
}

impl Expression {
    /// Only a message tells what an identifier is.
    fn may_be(&self, kind: Kind) -> bool {
        match self {
            Self::Identifier(_) => true,
            Self::Literal(Value::Bytes(_)) => false,
            Self::Literal(Value::String(_)) => kind == Kind::Text,
            Self::Literal(Value::Int64(_) | Value::Float64(_)) | Self::Arithmetic(..) => {
                kind == Kind::Number
            }
            _ => kind == Kind::Condition,
        }
    }

    fn negated_if(self, is_negated: bool) -> Self {
        if is_negated { Self::Not(self.into()) } else { self }
    }
}

pub(super) struct Fault {
    pub problem: &'static str,
    /// How much of the text lies at and after the fault.
    pub bytes_left: usize,
}

type Parsed<T = Expression> = Result<T, Fault>;

pub(super) fn parse(text: &str) -> Parsed {
    let mut parser = Parser { tokens: Vec::new(), depth: 0 };
    let mut input = text.trim_start();
    while !input.is_empty() {
        let bytes_left = input.len();
        let fault = Fault { problem: "a name, a literal or an operator is malformed", bytes_left };
        parser.tokens.push((token(&mut input).map_err(|_| fault)?, bytes_left));
        input = input.trim_start();
    }
    if parser.tokens.is_empty() {
        return Ok(Expression::Literal(true.into()));
    }
    parser.tokens.reverse();
    let condition = parser.operand(Kind::Condition, Parser::any)?;
    if parser.tokens.is_empty() { Ok(condition) } else { parser.fail("an operator is expected") }
}

struct Parser<'a> {
    /// The next is last. Each has the length of the text from its start on.
    tokens: Vec<(Token<'a>, usize)>,
    depth: usize,
}

type Rule<'a> = fn(&mut Parser<'a>) -> Parsed;

impl<'a> Parser<'a> {
    fn any(&mut self) -> Parsed {
        self.joined("OR", Self::all, Expression::Any)
    }

    fn all(&mut self) -> Parsed {
        self.joined("AND", Self::negation, Expression::All)
    }

    fn joined(
        &mut self,
        keyword: &str,
        rule: Rule<'a>,
        join: fn(Vec<Expression>) -> Expression,
    ) -> Parsed {
        let (start, first) = (self.bytes_left(), rule(self)?);
        if !self.is_next(keyword) {
            return Ok(first);
        }
        let mut conditions = vec![check(first, Kind::Condition, start)?];
        while self.accept(keyword) {
            conditions.push(self.operand(Kind::Condition, rule)?);
        }
        Ok(join(conditions))
    }

    fn negation(&mut self) -> Parsed {
        if !self.accept("NOT") {
            return self.predicate();
        }
        Ok(self.nested(|parser| parser.operand(Kind::Condition, Self::negation))?.negated_if(true))
    }

    fn predicate(&mut self) -> Parsed {
        let (start, left) = (self.bytes_left(), self.sum()?);
        if let Some(orders) = self.accept_one_of(&COMPARATORS) {
            let (left, right) = if orders == EQUAL || orders == UNEQUAL {
                (left, self.sum()?)
            } else {
                (check(left, Kind::Number, start)?, self.operand(Kind::Number, Self::sum)?)
            };
            return Ok(Expression::Compare(left.into(), vec![(orders, right)]));
        }
        if self.accept("IS") {
            let is_negated = self.accept("NOT");
            self.expect("NULL", "NULL is expected")?;
            return Ok(Expression::IsNull(left.into()).negated_if(is_negated));
        }
        let is_negated = self.accept("NOT");
        let predicate = if self.accept("BETWEEN") {
            self.between(check(left, Kind::Number, start)?)?
        } else if self.accept("IN") {
            Expression::In(left.into(), self.list()?)
        } else if self.accept("LIKE") {
            Expression::Like(check(left, Kind::Text, start)?.into(), self.pattern()?)
        } else if is_negated {
            return self.fail("BETWEEN, IN or LIKE is expected");
        } else {
            left
        };
        Ok(predicate.negated_if(is_negated))
    }

    fn between(&mut self, left: Expression) -> Parsed {
        let low = self.operand(Kind::Number, Self::sum)?;
        self.expect("AND", "AND is expected")?;
        let high = self.operand(Kind::Number, Self::sum)?;
        Ok(Expression::Compare(left.into(), vec![(AT_LEAST, low), (AT_MOST, high)]))
    }

    fn list(&mut self) -> Parsed<Vec<Expression>> {
        self.expect("(", "an opening parenthesis is expected")?;
        let mut members = vec![self.signed()?];
        while self.accept(",") {
            members.push(self.signed()?);
        }
        self.expect(")", "a comma or a closing parenthesis is expected")?;
        Ok(members)
    }

    fn pattern(&mut self) -> Parsed<Pattern> {
        let (bytes_left, text) = (self.bytes_left(), self.text()?);
        let mut escape = None;
        if self.accept("ESCAPE") {
            let fault = self.fault("an escape of one character is expected");
            escape = Some(self.text()?.parse().map_err(|_| fault)?);
        }
        let fault = Fault { problem: "a pattern ends with its escape", bytes_left };
        Pattern::new(&text, escape).ok_or(fault)
    }

    fn text(&mut self) -> Parsed<String> {
        let fault = self.fault("a string is expected");
        match self.tokens.pop() {
            Some((Token::Text(text), _)) => Ok(text),
            _ => Err(fault),
        }
    }

    fn sum(&mut self) -> Parsed {
        self.arithmetic(&SUMS, Self::product)
    }

    fn product(&mut self) -> Parsed {
        self.arithmetic(&PRODUCTS, Self::signed)
    }

    fn arithmetic(&mut self, operators: &[(&str, Operator)], rule: Rule<'a>) -> Parsed {
        let (start, first) = (self.bytes_left(), rule(self)?);
        let mut steps = Vec::new();
        while let Some(operator) = self.accept_one_of(operators) {
            steps.push((operator, self.operand(Kind::Number, rule)?));
        }
        if steps.is_empty() {
            return Ok(first);
        }
        Ok(Expression::Arithmetic(check(first, Kind::Number, start)?.into(), steps))
    }

    fn signed(&mut self) -> Parsed {
        if self.accept("(") {
            let inner = self.nested(Self::any)?;
            return self.expect(")", "a closing parenthesis is expected").map(|()| inner);
        }
        let Some(sign) = self.accept_one_of(&SUMS) else { return self.atom() };
        if let (Operator::Subtract, Some((Token::Integer(number), _))) =
            (sign, self.tokens.last_mut())
        {
            *number = -*number;
            return self.atom();
        }
        let number = self.nested(|parser| parser.operand(Kind::Number, Self::signed))?;
        Ok(Expression::Arithmetic(Expression::Literal(0i64.into()).into(), vec![(sign, number)]))
    }

    fn atom(&mut self) -> Parsed {
        if let Some(truth) = self.accept_one_of(&[("TRUE", true), ("FALSE", false)]) {
            return Ok(Expression::Literal(truth.into()));
        }
        let bytes_left = self.bytes_left();
        let fault = |problem| Fault { problem, bytes_left };
        Ok(Expression::Literal(match self.tokens.pop().map(|(token, _)| token) {
            Some(Token::Integer(number)) => {
                i64::try_from(number).map_err(|_| fault("an integer is too large"))?.into()
            }
            Some(Token::Float(number)) => number.into(),
            Some(Token::Text(text)) => text.into(),
            Some(Token::Bytes(bytes)) => bytes.into(),
            Some(Token::Word(name)) if !is_keyword(name) => {
                let identifier = Identifier::new(name).ok_or(fault("a name is not valid"))?;
                return Ok(Expression::Identifier(identifier));
            }
            _ => return Err(fault("a name or a literal is expected")),
        }))
    }

    fn operand(&mut self, kind: Kind, rule: Rule<'a>) -> Parsed {
        let start = self.bytes_left();
        check(rule(self)?, kind, start)
    }

    fn nested(&mut self, rule: Rule<'a>) -> Parsed {
        if self.depth == Selector::MAX_DEPTH {
            return self.fail("the nesting is too deep");
        }
        self.depth += 1;
        let inner = rule(self);
        self.depth -= 1;
        inner
    }

    fn is_next(&self, spelling: &str) -> bool {
        matches!(
            self.tokens.last(),
            Some((Token::Word(next) | Token::Symbol(next), _)) if next.eq_ignore_ascii_case(spelling)
        )
    }

    fn accept(&mut self, spelling: &str) -> bool {
        self.is_next(spelling) && self.tokens.pop().is_some()
    }

    fn accept_one_of<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        table.iter().find(|(spelling, _)| self.accept(spelling)).map(|(_, meaning)| *meaning)
    }

    fn expect(&mut self, spelling: &str, problem: &'static str) -> Parsed<()> {
        if self.accept(spelling) { Ok(()) } else { self.fail(problem) }
    }

    fn bytes_left(&self) -> usize {
        self.tokens.last().map_or(0, |(_, bytes_left)| *bytes_left)
    }

    fn fault(&self, problem: &'static str) -> Fault {
        Fault { problem, bytes_left: self.bytes_left() }
    }

    fn fail<T>(&self, problem: &'static str) -> Parsed<T> {
        Err(self.fault(problem))
    }
}

fn check(operand: Expression, kind: Kind, bytes_left: usize) -> Parsed {
    let problem = match kind {
        _ if operand.may_be(kind) => return Ok(operand),
        Kind::Condition => "a condition is expected",
        Kind::Number => "a number is expected",
        Kind::Text => "a string is expected",
    };
    Err(Fault { problem, bytes_left })
}

//! Works out an expression for one message. An unknown truth is `None`, or `Value::Null`.

use std::borrow::Cow;
use std::cmp::Ordering;

use mqi::MessageDescriptor;

use super::grammar::{EQUAL, Expression, Operator, UNEQUAL};
use crate::{Properties, Value};

pub(super) struct Message {
    pub descriptor: MessageDescriptor,
    pub properties: Properties,
}

impl Message {
    pub fn truth(&self, expression: &Expression) -> Option<bool> {
        match *self.value(expression) {
            Value::Boolean(truth) => Some(truth),
            _ => None,
        }
    }

    fn value<'a>(&'a self, expression: &'a Expression) -> Cow<'a, Value> {
        let truth = match expression {
            Expression::Literal(value) => return Cow::Borrowed(value),
            Expression::Identifier(identifier) => return identifier.value(self),
            Expression::Arithmetic(first, steps) => {
                return steps.iter().fold(self.value(first), |left, (operator, right)| {
                    let result = calculate(&left, *operator, &self.value(right));
                    Cow::Owned(result.unwrap_or(Value::Null))
                });
            }
            Expression::Any(parts) => decide(true, parts.iter().map(|part| self.truth(part))),
            Expression::All(parts) => decide(false, parts.iter().map(|part| self.truth(part))),
            Expression::Not(inner) => self.truth(inner).map(|truth| !truth),
            Expression::Compare(left, tests) => {
                let left = self.value(left);
                let test = |(orders, right): &(&[Ordering], Expression)| {
                    compare(&left, orders, &self.value(right))
                };
                decide(false, tests.iter().map(test))
            }
            Expression::In(left, members) => {
                let left = self.value(left);
                decide(true, members.iter().map(|right| compare(&left, EQUAL, &self.value(right))))
            }
            Expression::Like(left, pattern) => match &*self.value(left) {
                Value::Null => None,
                Value::String(text) => Some(pattern.matches(text)),
                _ => Some(false),
            },
            Expression::IsNull(inner) => Some(*self.value(inner) == Value::Null),
        };
        Cow::Owned(truth.map_or(Value::Null, Value::Boolean))
    }
}

/// OR if `decisive` is true, and AND if it is false.
fn decide(decisive: bool, truths: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut outcome = Some(!decisive);
    for truth in truths {
        match truth {
            Some(truth) if truth == decisive => return Some(decisive),
            Some(_) => {}
            None => outcome = None,
        }
    }
    outcome
}

/// Values of unlike types are neither equal nor unequal, and only numbers have an order.
fn compare(left: &Value, orders: &[Ordering], right: &Value) -> Option<bool> {
    if *left == Value::Null || *right == Value::Null {
        return None;
    }
    if let (Some(left), Some(right)) = (integer(left), integer(right)) {
        return Some(orders.contains(&left.cmp(&right)));
    }
    if let (Some(left), Some(right)) = (float(left), float(right)) {
        let order = left.partial_cmp(&right);
        return Some(order.map_or(orders == UNEQUAL, |order| orders.contains(&order)));
    }
    let holds = if left == right { EQUAL } else { UNEQUAL };
    Some(left.value_type() == right.value_type() && orders == holds)
}

/// Unknown for what is not a number, and for integers that overflow or are divided by zero.
fn calculate(left: &Value, operator: Operator, right: &Value) -> Option<Value> {
    if let (Some(left), Some(right)) = (integer(left), integer(right)) {
        let result = match operator {
            Operator::Add => left.checked_add(right),
            Operator::Subtract => left.checked_sub(right),
            Operator::Multiply => left.checked_mul(right),
            Operator::Divide => left.checked_div(right),
        };
        return result.map(Value::Int64);
    }
    let (left, right) = (float(left)?, float(right)?);
    Some(Value::Float64(match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        Operator::Divide => left / right,
    }))
}

fn integer(value: &Value) -> Option<i64> {
    match *value {
        Value::Int8(number) => Some(number.into()),
        Value::Int16(number) => Some(number.into()),
        Value::Int32(number) => Some(number.into()),
        Value::Int64(number) => Some(number),
        _ => None,
    }
}

fn float(value: &Value) -> Option<f64> {
    match *value {
        Value::Float32(number) => Some(number.into()),
        Value::Float64(number) => Some(number),
        _ => integer(value).map(|number| number as f64),
    }
}

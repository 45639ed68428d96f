//! Conditions on a vehicle's values, such as `fuel < 10 and not model = 'e-Crafter'`.
//!
//! As in SQL, comparing with a value that is missing or of another type is neither true nor false, so both
//! `fuel < 10` and `not fuel < 10` leave out the vehicles that report no fuel.

use std::cmp::Ordering;
use std::str::FromStr;

use groundtrack_model::limits::{CONDITION_BYTES_MAX, NESTING_MAX};
use groundtrack_model::signal::DTC;
use groundtrack_model::{Number, Timestamp, Value};
use serde_json::Value as Json;

/// Longer spellings come first, as the first that fits is taken.
const OPERATORS: [(&str, [bool; 3]); 8] = [
    ("<=", [true, true, false]),
    (">=", [false, true, true]),
    ("!=", [true, false, true]),
    ("<>", [true, false, true]),
    ("==", [false, true, false]),
    ("=", [false, true, false]),
    ("<", [true, false, false]),
    (">", [false, false, true]),
];

/// Comparisons joined by `and`, `or`, `not` and brackets.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition(Node);

#[derive(Clone, Debug, PartialEq)]
enum Node {
    Any(Vec<Node>),
    All(Vec<Node>),
    Not(Box<Node>),
    Compare(Comparison),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Comparison {
    pub(crate) name: String,
    /// Whether it holds for a value that is less than, equal to and greater than the literal.
    accepts: [bool; 3],
    literal: String,
    number: Option<Number>,
    time: Option<Timestamp>,
}

/// Why a text is not a condition.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum ConditionError {
    #[error(
        "expected {expected} at character {position}; write conditions as: fuel < 10 and model = 'Sprinter'"
    )]
    Expected { expected: &'static str, position: usize },
    #[error("is longer than {CONDITION_BYTES_MAX} bytes")]
    TooLong,
    #[error("is nested more than {NESTING_MAX} deep")]
    TooDeep,
}

impl Condition {
    /// `compare` answers for one vehicle, with `None` where it cannot.
    pub(crate) fn holds(&self, compare: &impl Fn(&Comparison) -> Option<bool>) -> bool {
        self.0.evaluate(compare) == Some(true)
    }
}

impl Node {
    fn evaluate(&self, compare: &impl Fn(&Comparison) -> Option<bool>) -> Option<bool> {
        let (nodes, decisive) = match self {
            Self::Compare(comparison) => return compare(comparison),
            Self::Not(node) => return node.evaluate(compare).map(|holds| !holds),
            Self::Any(nodes) => (nodes, true),
            Self::All(nodes) => (nodes, false),
        };
        let mut result = Some(!decisive);
        for node in nodes {
            match node.evaluate(compare) {
                Some(holds) if holds == decisive => return Some(decisive),
                Some(_) => {}
                None => result = None,
            }
        }
        result
    }
}

impl Comparison {
    fn is_equality(&self) -> bool {
        self.accepts[0] == self.accepts[2]
    }

    /// The literal is read as the value's type, so `route = 7` finds both the number and the text.
    pub(crate) fn apply(&self, value: Value<'_>) -> Option<bool> {
        let order = match value {
            Value::Number(number) => number.partial_cmp(&self.number?)?,
            Value::Boolean(value) => value.cmp(&self.literal.to_ascii_lowercase().parse().ok()?),
            Value::Time(time) => time.cmp(&self.time?),
            Value::Json(json) => return self.apply_to_json(&serde_json::from_str(json).ok()?),
            Value::Text(codes) if self.name == DTC => {
                return self.apply_to_list(
                    codes.split(',').map(|code| Some((code.trim() == self.literal) == self.accepts[1])),
                );
            }
            Value::Text(text) | Value::Tag(text) => {
                Some(text.cmp(&self.literal)).filter(|_| self.is_equality() || self.number.is_none())?
            }
        };
        Some(self.accepts[usize::from(order != Ordering::Less) + usize::from(order == Ordering::Greater)])
    }

    pub(crate) fn apply_to_json(&self, value: &Json) -> Option<bool> {
        match value {
            Json::String(text) => self.apply(Value::Tag(text)),
            Json::Bool(value) => self.apply(Value::Boolean(*value)),
            Json::Number(number) => self.apply(Value::Number(Number::parse(number.to_string().as_bytes())?)),
            Json::Array(items) => self.apply_to_list(items.iter().map(|item| self.apply_to_json(item))),
            Json::Null | Json::Object(_) => None,
        }
    }

    /// A list equals whatever it holds, and differs from whatever it does not.
    fn apply_to_list(&self, mut outcomes: impl Iterator<Item = Option<bool>>) -> Option<bool> {
        self.is_equality()
            .then(|| outcomes.any(|outcome| outcome == Some(self.accepts[1])) == self.accepts[1])
    }
}

impl FromStr for Condition {
    type Err = ConditionError;

    fn from_str(text: &str) -> Result<Self, ConditionError> {
        if text.len() > CONDITION_BYTES_MAX {
            return Err(ConditionError::TooLong);
        }
        let mut parser = Parser { text, rest: text.trim_start() };
        let node = parser.any(0)?;
        if parser.rest.is_empty() { Ok(Self(node)) } else { Err(parser.expected("`and`, `or` or the end")) }
    }
}

struct Parser<'a> {
    text: &'a str,
    /// Never starts with a space.
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn any(&mut self, depth: usize) -> Result<Node, ConditionError> {
        self.list("or", |parser| parser.list("and", |parser| parser.term(depth)).map(Node::All))
            .map(Node::Any)
    }

    fn list(
        &mut self,
        joint: &str,
        item: impl Fn(&mut Self) -> Result<Node, ConditionError>,
    ) -> Result<Vec<Node>, ConditionError> {
        let mut nodes = vec![item(self)?];
        while self.keyword(joint) {
            nodes.push(item(self)?);
        }
        Ok(nodes)
    }

    fn term(&mut self, depth: usize) -> Result<Node, ConditionError> {
        if depth > NESTING_MAX {
            return Err(ConditionError::TooDeep);
        }
        if self.keyword("not") {
            return Ok(Node::Not(Box::new(self.term(depth + 1)?)));
        }
        if self.symbol("(") {
            let node = self.any(depth + 1)?;
            return if self.symbol(")") { Ok(node) } else { Err(self.expected("`)`")) };
        }
        let name = self.word().ok_or_else(|| self.expected("a signal's name"))?;
        let operator = OPERATORS.into_iter().find(|(spelling, _)| self.symbol(spelling));
        let (_, accepts) = operator.ok_or_else(|| self.expected("one of = != < <= > >="))?;
        let at_value = self.rest;
        let literal = self.word().ok_or_else(|| self.expected("a value"))?;
        let (number, time) =
            (Number::parse(literal.as_bytes()), Timestamp::parse_bound(&literal, Timestamp::now()).ok());
        let comparison = Comparison { name, accepts, literal, number, time };
        // `fuel < 10%` and `speed > limit` would otherwise match nothing, and not say why.
        if !comparison.is_equality()
            && number.is_none()
            && time.is_none()
            && !at_value.starts_with(['\'', '"'])
        {
            self.rest = at_value;
            return Err(self.expected("a number, a time or text in quotes"));
        }
        Ok(Node::Compare(comparison))
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    fn symbol(&mut self, symbol: &str) -> bool {
        self.rest.starts_with(symbol) && !self.take(symbol.len()).is_empty()
    }

    fn bare_length(&self) -> usize {
        self.rest
            .find(|letter: char| letter.is_whitespace() || "()<>=!'\"".contains(letter))
            .unwrap_or(self.rest.len())
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        self.rest[..self.bare_length()].eq_ignore_ascii_case(keyword) && !self.take(keyword.len()).is_empty()
    }

    /// A bare word, or anything between quotes of either kind. A doubled quote stands for itself.
    fn word(&mut self) -> Option<String> {
        let Some(quote) = ["'", "\""].into_iter().find(|quote| self.rest.starts_with(quote)) else {
            return Some(self.take(self.bare_length()).to_owned()).filter(|word| !word.is_empty());
        };
        let mut end = 0;
        while self.rest[end..].starts_with(quote) {
            end += self.rest[end + 1..].find(quote)? + 2;
        }
        Some(self.take(end)[1..end - 1].replace(&quote.repeat(2), quote))
    }

    fn expected(&self, expected: &'static str) -> ConditionError {
        let position = self.text[..self.text.len() - self.rest.len()].chars().count() + 1;
        ConditionError::Expected { expected, position }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(text: &str) -> bool {
        text.parse::<Condition>().unwrap().holds(&|test| match test.name.as_str() {
            "fuel" => test.apply(Value::Number(Number::Decimal { mantissa: 75, scale: 1 })),
            "driver name" => test.apply(Value::Text("O'Neil")),
            "route" => test.apply(Value::Text("7")),
            "dtc" => test.apply(Value::Text("P0301, P0420")),
            "list" => test.apply(Value::Json(r#"["a",2]"#)),
            "seen" => test.apply(Value::Time(Timestamp(0))),
            "on" => test.apply(Value::Boolean(true)),
            _ => None,
        })
    }

    #[test]
    fn comparisons_combine_as_in_sql() {
        let true_ones = ["fuel<10", "fuel = 7.50 AND on = TRUE", "\"driver name\" = 'O''Neil'", "route = 7"];
        assert!(true_ones.into_iter().all(holds));
        assert!(holds("fuel > 9 and on = false or route == 7") && holds("missing = 1 or fuel <> 1"));
        let false_ones =
            ["missing < 1", "not missing < 1", "route < 10", "fuel > 9 and (on = false or route = 7)"];
        assert!(!false_ones.into_iter().any(holds));
    }

    #[test]
    fn lists_hold_their_items_and_times_take_ages() {
        assert!(holds(
            "dtc = P0420 and dtc != P0100 and list = a and list = 2.0 and list != b and seen < -1h"
        ));
        assert!(!holds("dtc != P0420 or list = b or list != a or seen > 1971-01-01"));
    }

    #[test]
    fn errors_point_at_their_place() {
        let error = |text: &str| text.parse::<Condition>().unwrap_err();
        assert_eq!(
            error("fuel 10"),
            ConditionError::Expected { expected: "one of = != < <= > >=", position: 6 }
        );
        assert_eq!(error("é = 'open"), ConditionError::Expected { expected: "a value", position: 5 });
        assert!(matches!(error("fuel < 10%"), ConditionError::Expected { position: 8, .. }));
        let nested = |depth| format!("{}on = true{}", "(".repeat(depth), ")".repeat(depth));
        assert!(holds(&nested(NESTING_MAX)));
        assert_eq!(error(&nested(NESTING_MAX + 1)), ConditionError::TooDeep);
        assert_eq!(error(&"x".repeat(CONDITION_BYTES_MAX + 1)), ConditionError::TooLong);
    }
}

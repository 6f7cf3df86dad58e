//! XPath 1.0, in which a name without a prefix matches in any namespace.

use indexmap::IndexMap;
use rowcrew_contract::error::excerpt;
use rowcrew_contract::{Code, Error, Limits, Result};
use uppsala::{Document, NodeId, XPathEvaluator, XPathValue, XmlError};

/// Bounds the time that one path may take on one document to a few seconds.
const MOST_VISITS: usize = 200_000_000;

const FUNCTIONS: &str = "boolean ceiling comment concat contains count false floor id lang last local-name name \
    namespace-uri node normalize-space not number position processing-instruction round starts-with string \
    string-length substring substring-after substring-before sum text translate true";

/// A path that has been checked, in the evaluator's terms.
pub struct XPath(String);

pub struct Evaluator<'a> {
    namespaces: &'a IndexMap<String, String>,
    engine: XPathEvaluator,
}

impl<'a> Evaluator<'a> {
    pub fn new(namespaces: &'a IndexMap<String, String>, limits: &Limits) -> Self {
        let depth = u32::try_from(limits.nesting).unwrap_or(u32::MAX);
        let mut engine = XPathEvaluator::new().with_max_depth(depth).with_max_node_visits(MOST_VISITS);
        namespaces.iter().for_each(|(prefix, uri)| engine.add_namespace(prefix, uri));
        Self { namespaces, engine }
    }

    /// Also gives whether it selects nodes.
    pub fn check(&self, text: &str) -> Result<(XPath, bool)> {
        let path = XPath(self.in_any_namespace(text)?);
        let mut empty = uppsala::parse("<_/>").map_err(Error::internal)?;
        empty.prepare_xpath();
        let value = self.engine.evaluate(&empty, empty.root(), &path.0).map_err(|error| {
            Error::new(Code::InvalidExpression, format!("{} is not an XPath: {}", excerpt(text), words(&error)))
                .mend("write one like `//Order/Line`, `Name` or `@sku`")
        })?;
        Ok((path, matches!(value, XPathValue::NodeSet(_))))
    }

    pub fn evaluate(&self, path: &XPath, document: &Document, at: NodeId) -> Result<XPathValue> {
        self.engine.evaluate(document, at, &path.0).map_err(|error| {
            Error::new(Code::ExpressionFailed, format!("an XPath failed: {}", words(&error)))
                .mend("make the path simpler")
        })
    }

    /// Writes each plain name test as a test of the local name, and checks prefixes and functions on the way.
    fn in_any_namespace(&self, text: &str) -> Result<String> {
        // After an operand, a name or `*` is an operator.
        let (mut out, mut rest, mut follows_operand) = (String::new(), text.trim_start(), false);
        while let Some(first) = rest.chars().next() {
            let (token, after) = rest.split_at(token_length(rest, first));
            let (is_name, next) = (is_name_start(first), after.trim_start());
            let is_test = is_name && !follows_operand && !next.starts_with('(') && !next.starts_with("::");
            match token.split_once(':').filter(|_| is_name) {
                Some((prefix, _)) if prefix != "xml" && !self.namespaces.contains_key(prefix) => {
                    return Err(Error::new(
                        Code::InvalidExpression,
                        format!("the prefix `{prefix}` is not in `namespaces`"),
                    )
                    .mend("add it there, or leave it out to match in any namespace"));
                }
                None if is_test => out.extend(["*[local-name()='", token, "']"]),
                _ if is_name
                    && !follows_operand
                    && next.starts_with('(')
                    && !FUNCTIONS.split(' ').any(|known| known == token) =>
                {
                    return Err(Error::unknown(Code::UnknownFunction, "XPath function", token, FUNCTIONS.split(' ')));
                }
                _ if first == '$' => {
                    return Err(Error::new(Code::InvalidExpression, "an XPath has no variables or references")
                        .mend("make a field of the value, and compare it in a filter"));
                }
                _ => out.push_str(token),
            }
            follows_operand = match first {
                '*' => !follows_operand,
                _ if is_name => is_test,
                _ => matches!(first, ')' | ']' | '"' | '\'' | '.' | '0'..='9'),
            };
            out.push_str(&after[..after.len() - next.len()]);
            rest = next;
        }
        Ok(out)
    }
}

fn token_length(text: &str, first: char) -> usize {
    let name = |text: &str| text.find(|character| !is_name_part(character)).unwrap_or(text.len());
    match first {
        '"' | '\'' => text[1..].find(first).map_or(text.len(), |end| end + 2),
        _ if is_name_start(first) => match text[name(text)..].strip_prefix(':') {
            Some(local) if local.starts_with('*') => name(text) + 2,
            Some(local) if local.starts_with(is_name_start) => name(text) + 1 + name(local),
            _ => name(text),
        },
        _ => first.len_utf8(),
    }
}

fn is_name_start(character: char) -> bool {
    character.is_alphabetic() || character == '_'
}

fn is_name_part(character: char) -> bool {
    character.is_ascii_alphanumeric()
        || matches!(character, '_' | '-' | '.')
        || !(character.is_ascii() || character.is_whitespace())
}

fn words(error: &XmlError) -> String {
    if let XmlError::XPath(error) = error { error.message.clone() } else { error.to_string() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_names_are_widened() {
        let namespaces = IndexMap::from([("s".to_owned(), "urn:s".to_owned())]);
        let evaluator = Evaluator::new(&namespaces, &Limits::default());
        for (path, wanted) in [
            ("//a-b/@c.d", "//<a-b>/@<c.d>"),
            ("s:a/s:*/child::b[2]/text()", "s:a/s:*/child::<b>[2]/text()"),
            ("div div div * * or or", "<div> div <div> * * or <or>"),
            ("a[. = 'b c' and ../é != \"d\"] | count (x)", "<a>[. = 'b c' and ../<é> != \"d\"] | count (<x>)"),
        ] {
            let wanted = wanted.replace('<', "*[local-name()='").replace('>', "']");
            assert_eq!(evaluator.in_any_namespace(path).unwrap(), wanted);
        }
        for path in ["t:a", "a[lower-case(b)]", "$x", "a[", "a b", "'open", ""] {
            assert!(evaluator.check(path).is_err(), "{path}");
        }
    }
}

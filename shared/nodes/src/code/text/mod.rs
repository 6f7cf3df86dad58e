//! What can be told from the code's text before it runs: the names that it mentions, and its lines.

mod assigned;

use std::ops::Range;

pub struct Text {
    pub source: String,
    /// Without comments and regular expressions.
    tokens: Vec<(Kind, Range<usize>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Word,
    /// Without its quotes.
    Quoted,
    Mark,
}

impl Text {
    pub fn new(source: String) -> Self {
        Self { tokens: tokens(&source), source }
    }

    /// As a word, or as a whole string.
    pub fn mentions(&self, name: &str) -> bool {
        (0..self.tokens.len()).any(|at| self.text(at) == name)
    }

    pub fn has(&self, run: &[&str]) -> bool {
        (0..self.tokens.len()).any(|at| self.runs(at, run))
    }

    /// Whether that object is used other than by a field's name.
    pub fn takes_whole(&self, object: &str) -> bool {
        (0..self.tokens.len()).any(|at| self.runs(at, &[object]) && !self.runs(at + 1, &["."]))
    }

    /// Each `$('Node')`: the name, its place, and the members that follow, with `(` behind one that is called.
    /// There are none to rely on if any name is computed.
    pub fn nodes(&self) -> impl Iterator<Item = (&str, Range<usize>, Vec<&str>)> {
        let calls = (0..self.tokens.len()).filter(|at| self.runs(*at, &["$", "("]));
        let is_named = |at: &usize| self.is(at + 2, Kind::Quoted) && self.runs(at + 3, &[")"]);
        let are_all_named = calls.clone().all(|at| is_named(&at));
        calls.filter(is_named).map(move |at| {
            let dots = (at + 4..).step_by(2).take_while(|dot| are_all_named && self.runs(*dot, &["."]));
            let mut path: Vec<&str> = dots.map(|dot| self.text(dot + 1)).collect();
            path.extend(self.runs(at + 4 + 2 * path.len(), &["("]).then_some("("));
            (self.text(at + 2), self.tokens[at + 2].1.clone(), path)
        })
    }

    /// The engine does not say where a value that is no `Error` was thrown.
    pub fn only_bare_throw(&self) -> Option<Range<usize>> {
        let mut throws = (0..self.tokens.len()).filter(|at| self.runs(*at, &["throw"]) && !self.runs(at + 1, &["new"]));
        throws.next().filter(|_| throws.next().is_none()).map(|at| self.tokens[at].1.clone())
    }

    pub fn line_of(&self, byte: usize) -> usize {
        self.source[..byte].matches('\n').count() + 1
    }

    /// The token at a place that the engine names. It counts from 1, and the code starts on its second line.
    pub fn place(&self, line: usize, column: usize) -> Range<usize> {
        let mut lines = self.source.split_inclusive('\n').map(str::len);
        let start: usize = lines.by_ref().take(line.saturating_sub(2)).sum();
        let (wanted, end) = (start + column.saturating_sub(1), start + lines.next().unwrap_or(0));
        let mut spans = self.tokens.iter().map(|(_, span)| span).take_while(|span| span.start < end);
        spans.clone().find(|span| span.end > wanted).or_else(|| spans.by_ref().last()).cloned().unwrap_or(0..0)
    }

    fn runs(&self, from: usize, run: &[&str]) -> bool {
        run.iter().zip(from..).all(|(wanted, at)| self.text(at) == *wanted && !self.is(at, Kind::Quoted))
    }

    fn is(&self, at: usize, kind: Kind) -> bool {
        self.tokens.get(at).is_some_and(|token| token.0 == kind)
    }

    fn text(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", |(_, span)| &self.source[span.clone()])
    }
}

/// Only a parser can tell a division from a regular expression for certain. A wrong guess hides the rest of one line.
fn tokens(source: &str) -> Vec<(Kind, Range<usize>)> {
    let (mut tokens, mut at) = (Vec::<(Kind, Range<usize>)>::new(), 0);
    // For each open brace: whether it belongs to a template.
    let mut braces = Vec::new();
    let is_of_word = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '$');
    while let Some(first) = source[at..].chars().next() {
        let rest = &source[at..];
        let follows_a_value = || {
            tokens.last().is_some_and(|(kind, span)| match (kind, &source[span.clone()]) {
                (Kind::Mark, mark) => matches!(mark, ")" | "]" | "}"),
                (Kind::Word, word) => !matches!(word, "return" | "typeof" | "case" | "else"),
                (Kind::Quoted, _) => true,
            })
        };
        let length = match first {
            '/' if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            '/' if rest.starts_with("/*") => rest[2..].find("*/").map_or(rest.len(), |end| end + 4),
            '/' if !follows_a_value() => 2 + length_until(&rest[1..], &["/", "\n"], true),
            '\'' | '"' | '`' | '}' if first != '}' || braces.pop() == Some(true) => {
                let is_template = matches!(first, '`' | '}');
                let ends = if is_template { ["`", "${"] } else { [&rest[..1], "\n"] };
                let end = at + 1 + length_until(&rest[1..], &ends, false);
                tokens.push((Kind::Quoted, at + 1..end));
                let opens = is_template && source[end..].starts_with("${");
                if opens {
                    tokens.extend([(Kind::Mark, end..end + 1), (Kind::Mark, end + 1..end + 2)]);
                    braces.push(true);
                }
                end - at + 1 + usize::from(opens)
            }
            _ if first.is_whitespace() => first.len_utf8(),
            _ if is_of_word(first) => {
                let length = rest.find(|letter| !is_of_word(letter)).unwrap_or(rest.len());
                tokens.push((Kind::Word, at..at + length));
                length
            }
            _ => {
                braces.extend((first == '{').then_some(false));
                tokens.push((Kind::Mark, at..at + first.len_utf8()));
                first.len_utf8()
            }
        };
        at = (at + length).min(source.len());
    }
    tokens
}

fn length_until(text: &str, ends: &[&str], has_classes: bool) -> usize {
    let (mut is_escaped, mut is_in_class) = (false, false);
    let is_end = |(at, letter): &(usize, char)| {
        if std::mem::take(&mut is_escaped) {
            return false;
        }
        is_escaped = *letter == '\\';
        is_in_class = has_classes && (*letter == '[' || (is_in_class && !matches!(letter, ']' | '\n')));
        !is_in_class && ends.iter().any(|end| text[*at..].starts_with(end))
    };
    text.char_indices().find(is_end).map_or(text.len(), |(at, _)| at)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nodes(source: &str) -> Vec<String> {
        Text::new(source.into()).nodes().map(|(node, _, path)| format!("{node} {}", path.join("."))).collect()
    }

    #[test]
    fn nodes_are_found_in_code_and_not_in_comments_or_strings() {
        let source = r#"
            // $('a').item
            /* $('b') */ const quote = /['"/]/, half = 1 / 2, said = "$('c')";
            return `it's ${$("d").item.json.id} and ${{ x: $(`e`).all() }.x} $('f')`;
        "#;
        assert_eq!(nodes(source), ["d item.json.id", "e all.("]);
        assert_eq!(nodes("$('a').item.json.id + $(name).item"), ["a "]);
    }

    #[test]
    fn any_text_has_tokens_and_places() {
        let (mut rng, letters) = (fastrand::Rng::with_seed(1), Vec::from_iter("$(){}[]'\"`\\/*.,:=\n aé😀".chars()));
        for _ in 0..5000 {
            let text = Text::new((0..rng.usize(..16)).map(|_| letters[rng.usize(..letters.len())]).collect());
            let mut spans = text.nodes().map(|(_, span, _)| span).chain([text.place(rng.usize(..5), rng.usize(..9))]);
            assert!(spans.all(|span| text.source.get(span).is_some()), "{}", text.source);
            assert!(text.assigned().iter().all(|name| text.source.contains(name)));
        }
    }
}

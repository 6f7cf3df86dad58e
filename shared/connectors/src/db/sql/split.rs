//! From a script's tokens to its statements.

use rowcrew_contract::error::excerpt;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_expr::Reference;

use super::lexer::{Token, first_token, is_in_word, unquote};
use crate::db::dialect::Dialect;

/// Stands in the text where a reference was.
pub const REFERENCE: char = '\0';

/// A statement that still lacks its values.
#[derive(Debug, Default)]
pub struct Outline {
    pub pieces: Vec<Piece>,
    pub verb: String,
    pub writes: bool,
}

#[derive(Debug, PartialEq)]
pub enum Piece {
    Sql(String),
    /// By the reference's number.
    Value(usize),
    /// Quoted text with references in it, which is bound as one value. They stand between the texts `around` them.
    Text {
        around: Vec<String>,
        first: usize,
    },
}

/// The statement that is being read.
#[derive(Default)]
struct Open {
    pieces: Vec<Piece>,
    /// In capitals.
    words: Vec<String>,
    /// It defines a trigger or a routine, whose body has semicolons of its own.
    has_body: bool,
    depth: usize,
}

pub fn statements(sql: &str, dialect: Dialect, references: &[Reference]) -> Result<Vec<Outline>> {
    let (mut all, mut open, mut at, mut seen) = (Vec::new(), Open::default(), 0, 0);
    while at < sql.len() {
        let (token, length) = first_token(&sql[at..], dialect).ok_or_else(|| {
            let cause = format!(
                "the quote or comment that starts {} is not closed",
                excerpt(&sql[at..].replace(REFERENCE, "…"))
            );
            Error::new(Code::InvalidSetting, cause).mend("close it")
        })?;
        let (before, text, after) = (&sql[..at], &sql[at..at + length], &sql[at + length..]);
        let held = text.matches(REFERENCE).count();
        let refuse = |place: &str, mend: &str| {
            let cause = format!("`{}` is bound as a value, so it cannot stand {place}", references[seen].source());
            Error::new(Code::InvalidTemplate, cause).mend(mend).spanning(references[seen].span())
        };
        let is_name = |letter| is_in_word(letter) || letter == '.';
        match token {
            Token::Symbol if text == ";" && open.depth == 0 => all.push(std::mem::take(&mut open)),
            Token::Comment => open.push(&text.replace(REFERENCE, "")),
            Token::Word => open.push_word(text),
            _ if held == 0 => open.push(text),
            Token::Text { has_escapes } => {
                let mend = "write it outside the quotes, and join the parts with `CONCAT`";
                let inner = unquote(text, has_escapes).ok_or_else(|| refuse("in text with such escapes", mend))?;
                open.push(" ");
                open.pieces.push(Piece::Text { around: inner.split(REFERENCE).map(Into::into).collect(), first: seen });
            }
            Token::Symbol if !before.ends_with(is_name) && !after.starts_with(is_name) => {
                open.pieces.push(Piece::Value(seen));
            }
            _ => return Err(refuse("in a name or a routine's body", "put it where a number or quoted text could be")),
        }
        (at, seen) = (at + length, seen + held);
    }
    all.push(open);
    all.retain(|statement| !statement.words.is_empty());
    finish(all)
}

/// A script is one transaction anyway, so it may say so, but may not end it midway.
fn finish(mut all: Vec<Open>) -> Result<Vec<Outline>> {
    let is_bare = |open: &Open, verbs: [&str; 2]| {
        let is_filler = |word: &String| matches!(&**word, "TRANSACTION" | "WORK" | "IMMEDIATE");
        verbs.contains(&&*open.words[0]) && open.words[1..].iter().all(is_filler)
    };
    if let [first, .., last] = &all[..]
        && is_bare(first, ["BEGIN", "START"])
        && is_bare(last, ["COMMIT", "END"])
    {
        all.pop();
        all.remove(0);
    }
    if let Some(open) = all.iter().find(|open| open.controls_transaction()) {
        let cause = format!("`{}` would break the one transaction that the SQL runs in", open.words[0]);
        return Err(Error::new(Code::InvalidSetting, cause).mend("remove it, or make several nodes"));
    }
    if all.is_empty() {
        return Err(Error::new(Code::InvalidSetting, "there is no SQL statement").mend("write one"));
    }
    Ok(all
        .into_iter()
        .map(|open| Outline { writes: open.writes(), verb: open.words[0].clone(), pieces: open.pieces })
        .collect())
}

impl Open {
    fn push(&mut self, text: &str) {
        match self.pieces.last_mut() {
            Some(Piece::Sql(sql)) => sql.push_str(text),
            _ => self.pieces.push(Piece::Sql(text.to_owned())),
        }
    }

    fn push_word(&mut self, text: &str) {
        const NAMING_WORDS: usize = 6;
        let word = text.to_ascii_uppercase();
        let follows_end = self.words.last().is_some_and(|last| last == "END");
        match &*word {
            "TRIGGER" | "PROCEDURE" | "FUNCTION" | "EVENT" if self.words.len() < NAMING_WORDS => {
                self.has_body |= self.words.first().is_some_and(|verb| verb == "CREATE") && !self.has("TABLE");
            }
            _ if !self.has_body => {}
            "CASE" if follows_end => {}
            "BEGIN" | "CASE" => self.depth += 1,
            "END" => self.depth = self.depth.saturating_sub(1),
            // That `END` closed something which was not counted.
            "IF" | "LOOP" | "WHILE" | "REPEAT" if follows_end && !self.ends_in_semicolon() => self.depth += 1,
            _ => {}
        }
        self.push(text);
        self.words.push(word);
    }

    fn ends_in_semicolon(&self) -> bool {
        matches!(self.pieces.last(), Some(Piece::Sql(sql)) if sql.trim_end().ends_with(';'))
    }

    fn has(&self, word: &str) -> bool {
        self.words.iter().any(|known| known == word)
    }

    fn controls_transaction(&self) -> bool {
        match &*self.words[0] {
            "BEGIN" | "COMMIT" | "END" | "ABORT" | "XA" => true,
            "START" | "PREPARE" => self.words.get(1).is_some_and(|second| second == "TRANSACTION"),
            "ROLLBACK" => !self.has("TO"),
            "SET" => self.has("AUTOCOMMIT"),
            _ => false,
        }
    }

    fn writes(&self) -> bool {
        match &*self.words[0] {
            "SELECT" | "VALUES" | "EXPLAIN" => false,
            "WITH" => ["INTO", "UPDATE", "DELETE"].iter().any(|word| self.has(word)),
            _ => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_semicolon_ends_a_statement_only_outside_quotes_comments_and_bodies() {
        use Dialect::*;
        for (dialect, sql, verbs) in [
            (Postgres, "select ';', \"a;\" /* ; /* ; */ */; -- ;\n do $x$ ; $$ $x$;;", "SELECT DO"),
            (Postgres, r"SELECT '\'; SELECT E'\';'", "SELECT SELECT"),
            (Postgres, "BEGIN; DELETE FROM t; ROLLBACK TO a; COMMIT;", "DELETE ROLLBACK"),
            (MySql, r"SELECT '\';', 1--1; # ;", "SELECT"),
            (
                MySql,
                "CREATE PROCEDURE p() BEGIN IF a THEN DO 1; END IF; BEGIN END; IF b THEN DO 2; END IF; END; CALL p()",
                "CREATE CALL",
            ),
            (
                Sqlite,
                "CREATE TRIGGER t AFTER INSERT ON a BEGIN SELECT CASE 1 WHEN 1 THEN 2 END; END; SELECT [;]",
                "CREATE SELECT",
            ),
            (Sqlite, "CREATE TABLE event (begin); SELECT 1", "CREATE SELECT"),
        ] {
            let found: Vec<String> = statements(sql, dialect, &[]).unwrap().into_iter().map(|one| one.verb).collect();
            assert_eq!(found.join(" "), verbs, "{sql}");
        }
    }

    #[test]
    fn what_is_not_one_whole_transaction_is_refused() {
        for sql in ["DELETE FROM t; COMMIT; DELETE FROM u", "BEGIN; SELECT 1", "SELECT 'a", "/* a", " -- b\n;"] {
            assert_eq!(statements(sql, Dialect::Postgres, &[]).unwrap_err().code, Code::InvalidSetting, "{sql}");
        }
    }
}

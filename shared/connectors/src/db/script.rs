//! One run of a script, and what can be said of its outcome.

use rowcrew_contract::format::Format;
use rowcrew_contract::journal::{Answer, Reply};
use rowcrew_contract::{Code, Error, Result};

use super::dialect::Dialect;
use super::rows::Rows;
use super::session::{Database, Session};
use super::statement::Statement;

impl Database {
    /// Runs the statements in one transaction. The answer is the last one's [`Rows`]: all, or two at most.
    /// `NotSent` means that nothing of it stays.
    pub fn run_script(&self, statements: &[Statement], keeps_all: bool) -> Reply {
        let mut session = match self.borrow_session() {
            Ok(session) => session,
            Err(error) => return Reply::NotSent(self.explain(error)),
        };
        let mut begun = 0;
        let ran = session.begin(self.writes, None).and_then(|()| {
            let mut rows = Rows::default();
            for statement in statements {
                begun += 1;
                rows = self.run(
                    &mut *session,
                    statement,
                    if begun < statements.len() {
                        0
                    } else if keeps_all {
                        usize::MAX
                    } else {
                        2
                    },
                )?;
            }
            Ok(rows)
        });
        // MySQL commits before any statement that defines something, and a procedure may commit by itself.
        let stays_inside = |statement: &Statement| statement.is_plain() || statement.verb == "SET";
        let may_have_committed = self.dialect() == Dialect::MySql
            && statements[..begun].iter().any(|statement| !stays_inside(statement))
            && (begun > 1
                || statements[0].verb == "CALL"
                || ran.as_ref().is_err_and(|error| error.code == Code::NoAnswer));
        let (error, is_undone) = match ran.map(|rows| (rows, session.execute("COMMIT"))) {
            Ok((rows, Ok(()))) => {
                if statements.iter().all(Statement::is_plain) {
                    self.give_back(session);
                }
                return answered(&rows);
            }
            Ok((_, Err(error))) => (error.clone(), error.code != Code::NoAnswer),
            Err(error) => (error, session.roll_back().unwrap_or(true)),
        };
        let error = self.explain(error);
        if !self.writes || (is_undone && !may_have_committed) {
            return Reply::NotSent(error);
        }
        Reply::Lost(
            Error::new(
                Code::OutcomeUnknown,
                format!("{}; the script, or a part of it, may have committed", error.cause),
            )
            .mend("find out from the database whether it did")
            .if_it_stops("then resume with `--unknown skip` or `--unknown resend`"),
        )
    }

    fn run(&self, session: &mut dyn Session, statement: &Statement, most: usize) -> Result<Rows> {
        let (mut rows, mut first) = (Rows::default(), None);
        // MySQL cannot prepare all of these.
        if statement.params.is_empty() && matches!(&*statement.verb, "CREATE" | "ALTER" | "DROP") {
            return session.execute(&statement.sql).map(|()| rows);
        }
        session.query(statement, &mut rows, &mut |rows| {
            if first.is_none() && rows.len() >= most {
                first = Some(rows.clone());
            }
            if first.is_some() {
                rows.clear();
            }
            if rows.bytes() > self.limits.answer_bytes { Err(self.limits.answer_too_large()) } else { Ok(true) }
        })?;
        Ok(first.unwrap_or(rows))
    }
}

pub(super) fn answered(body: &impl Format) -> Reply {
    Reply::Answered(Answer { status: 200, headers: String::new(), body: body.encode() })
}

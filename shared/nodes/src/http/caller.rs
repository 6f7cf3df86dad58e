//! A node's calls as the runtime drives them.

use std::ops::Range;
use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use rowcrew_connectors::http::{Prepared, Session, Values, is_success};
use rowcrew_contract::Result;
use rowcrew_contract::ids::Digest;
use rowcrew_contract::journal::Reply;
use rowcrew_rows::{Chunk, Parameters};

use super::Calls;
use super::retry::{Policy, pause};
use super::rules::Rules;
use crate::{Caller, Hops, Judgement, Request, Requests, RunContext, Verdict};

#[derive(Clone)]
struct HttpCaller {
    session: Arc<Session>,
    policy: Policy,
    rules: Arc<Rules>,
    parameters: Parameters,
}

struct HttpRequests {
    caller: Arc<HttpCaller>,
    values: Values,
}

struct HttpRequest {
    caller: Arc<HttpCaller>,
    prepared: Prepared,
}

impl Calls {
    pub fn connect(&self, context: &RunContext) -> Result<Arc<dyn Caller>> {
        Ok(Arc::new(HttpCaller {
            session: Arc::new(Session::open(self.template.clone(), &context.access())?),
            policy: self.policy,
            rules: self.rules.clone(),
            parameters: context.parameters.clone(),
        }))
    }
}

impl Caller for HttpCaller {
    fn with_parameters(&self, parameters: &Parameters) -> Arc<dyn Caller> {
        Arc::new(Self { parameters: parameters.clone(), ..self.clone() })
    }

    fn requests(self: Arc<Self>, input: &Chunk) -> Result<Box<dyn Requests>> {
        let values = self.session.values(input, &self.parameters)?;
        Ok(Box::new(HttpRequests { caller: self, values }))
    }

    fn judge(&self, reply: &Reply) -> Judgement {
        let verdict = self.rules.apply(reply, self.policy, &self.parameters);
        let pause = match reply {
            Reply::Answered(answer) => pause(answer, SystemTime::now),
            _ => None,
        };
        Judgement { verdict, pause }
    }
}

impl Requests for HttpRequests {
    fn request(&self, rows: Range<usize>) -> Result<Box<dyn Request>> {
        let prepared = self.caller.session.prepare(&self.values, rows, self.caller.parameters.seed)?;
        Ok(Box::new(HttpRequest { caller: self.caller.clone(), prepared }))
    }
}

#[async_trait]
impl Request for HttpRequest {
    fn digest(&self) -> Digest {
        self.prepared.digest
    }

    async fn send(&self, hops: &dyn Hops) -> Reply {
        let caller = &*self.caller;
        let mut reply = caller.session.send(&self.prepared.outgoing, || hops.next()).await;
        // An accepted answer is data, and stays exact, unless nothing reads it.
        if matches!(&reply, Reply::Answered(answer) if is_success(answer.status) && caller.session.echoes_secret(answer))
            && (!caller.rules.reads_answer() || caller.judge(&reply).verdict != Verdict::Accept)
        {
            caller.session.redact(&mut reply);
        }
        reply
    }
}

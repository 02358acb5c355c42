//! `SSLSession`: what lets a client resume without a whole handshake.

use openssl::ssl::SslSession;
use taipan_object::prelude::*;

use crate::context::Context;
use crate::engine;

pub static SESSION: ClassDef = ClassDef::new("_ssl.SSLSession")
    .doc("The outcome of a handshake, which a later connection can resume.")
    .payload::<Session>()
    .members(&[methods::MEMBERS]);

#[derive(Payload)]
#[payload(SESSION)]
pub struct Session {
    pub context: Ref<Native<Context>>,
    pub state: Counted<State>,
}

pub struct State(pub SslSession);

impl Footprint for State {
    /// An estimate, with the other end's certificates.
    fn footprint(&self) -> usize {
        16 << 10
    }
}

type This = Native<Session>;

#[natives("SSLSession")]
mod methods {
    #[constant(name = "__hash__")]
    const UNHASHABLE: () = ();

    #[method]
    fn __eq__(session: &This, other: &Value) -> Value {
        let is_same = |other: &This| Value::bool(id(session) == id(other));
        other.payload::<Session>().map_or(Value::NOT_IMPLEMENTED, is_same)
    }

    #[getter]
    fn id(session: &This) -> &[u8] {
        session.state.0.0.id()
    }

    /// When it was made, in seconds since 1970.
    #[getter]
    fn time(session: &This) -> i64 {
        session.state.0.0.time()
    }

    /// For how many seconds it can be resumed.
    #[getter]
    fn timeout(session: &This) -> i64 {
        session.state.0.0.timeout()
    }

    /// For how many seconds the server means to take its ticket.
    #[getter]
    fn ticket_lifetime_hint(session: &This) -> u64 {
        engine::ticket_lifetime(&session.state.0.0)
    }

    #[getter]
    fn has_ticket(session: &This) -> bool {
        engine::has_ticket(&session.state.0.0)
    }
}

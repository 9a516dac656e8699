//! Why a call has no result.

use std::io;

use serde::Deserialize;

/// Why a call has no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RpcError {
    /// The server answered with an error, so the call had no effect.
    #[error("Codex refused {method}: {message}")]
    Refused {
        /// The call.
        method: String,
        /// The server's words.
        message: String,
        /// Whether it is worth trying again.
        cause: RefusalCause,
    },
    /// No answer came in time. The call may still take effect.
    #[error("Codex did not answer {0} in time")]
    TimedOut(String),
    /// The connection failed. A call that was under way may have taken effect.
    #[error("lost the connection to Codex: {0}")]
    Lost(#[from] io::Error),
    /// A message does not fit our types. If it is a reply, the call has taken effect.
    #[error("cannot understand Codex's {method}: {problem}; run `secondwind doctor`")]
    Misfit {
        /// The call or notification.
        method: String,
        /// What does not fit.
        problem: String,
    },
}

/// Why the server refused a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RefusalCause {
    /// It is shutting down, as it does to restart. Try again on a new connection.
    Draining,
    /// It has too many calls waiting. Try again after a pause.
    Overloaded,
    /// It objects to the call itself.
    Objection,
}

/// The `error` of a JSON-RPC response.
#[derive(Deserialize)]
pub(super) struct ErrorReply {
    code: i64,
    message: String,
}

impl RpcError {
    /// Whether the server was draining or overloaded: the call had no effect, and may work later.
    pub fn is_busy(&self) -> bool {
        matches!(self, Self::Refused { cause, .. } if *cause != RefusalCause::Objection)
    }

    pub(super) fn refused(method: &str, ErrorReply { code, message }: ErrorReply) -> Self {
        const OVERLOADED: i64 = -32001;
        // Draining shares its code with every invalid request, so only its words tell.
        let cause = if message.starts_with("Server is draining") {
            RefusalCause::Draining
        } else if code == OVERLOADED {
            RefusalCause::Overloaded
        } else {
            RefusalCause::Objection
        };
        Self::Refused {
            method: method.to_owned(),
            message,
            cause,
        }
    }

    pub(super) fn misfit(method: &str, problem: &impl ToString) -> Self {
        Self::Misfit {
            method: method.to_owned(),
            problem: problem.to_string(),
        }
    }
}

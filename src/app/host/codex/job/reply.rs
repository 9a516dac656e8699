//! Tells a turn's answer from the model's remarks, and from the work before it.

/// What a turn has done.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub(super) worked: bool,
    pub(super) progressed: bool,
}

/// The model's output in one turn.
#[derive(Default)]
pub(super) struct Replies {
    tally: Tally,
    /// The tally as it was before the newest item, if that is a message.
    before_message: Option<Tally>,
    /// The newest message that is not a remark, while nothing shows that the model went on.
    answer: Option<String>,
    /// Whether the request that brought that message has completed.
    is_answer_whole: bool,
    /// A compaction's request is none of the model's replies.
    is_compacting: bool,
    last_message: Option<String>,
}

impl Replies {
    pub(super) fn message_started(&mut self) {
        self.before_message = Some(self.tally);
        self.tally.worked = true;
    }

    /// Returns the message that this one shows to have been no answer.
    pub(super) fn message_completed(&mut self, text: String, is_remark: bool) -> Option<String> {
        if text.trim().is_empty() {
            return None;
        }
        self.last_message = Some(text.clone());
        if is_remark {
            return Some(text);
        }
        self.is_answer_whole = false;
        self.answer.replace(text)
    }

    pub(super) fn thought_started(&mut self) {
        self.before_message = None;
        self.tally.worked = true;
    }

    /// Returns the message that this action shows to have been no answer.
    pub(super) fn action_started(&mut self) -> Option<String> {
        self.thought_started();
        self.answer.take()
    }

    pub(super) fn set_compacting(&mut self, is_compacting: bool) {
        self.is_compacting = is_compacting;
    }

    /// Returns the message that this later request shows to have been no answer.
    pub(super) fn request_completed(&mut self) -> Option<String> {
        self.tally.progressed = true;
        let is_later = !self.is_compacting && std::mem::replace(&mut self.is_answer_whole, true);
        self.answer.take_if(|_| is_later)
    }

    pub(super) fn has_answer(&self) -> bool {
        self.answer.is_some()
    }

    pub(super) fn take_answer(&mut self) -> Option<String> {
        self.answer.take()
    }

    pub(super) fn last_message(&self) -> Option<&str> {
        self.last_message.as_deref()
    }

    /// What the turn did. An answer may prove to be a provider's error, so it is left out.
    pub(super) fn tally(&self, is_answered: bool) -> Tally {
        (self.before_message.filter(|_| is_answered)).unwrap_or(self.tally)
    }
}

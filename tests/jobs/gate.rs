//! Jobs that share an outage.

use secondwind::app::command::drill::provider::Reply;

use crate::rig::{Rig, assert_has, text, until};

fn patient() -> Rig {
    let rig = Rig::new();
    rig.slow_settings("fallback_model = 'none'");
    rig
}

fn start_and_fail(rig: &Rig) -> String {
    rig.reply([Reply::status(502)]);
    let id = text(&rig.json(&["exec", "task", "--background"], 0), "id").to_owned();
    rig.await_wait(&id, 1);
    id
}

#[test]
fn a_request_that_completes_in_one_job_ends_the_waits_for_its_model() {
    let rig = patient();
    let waiters = [start_and_fail(&rig), start_and_fail(&rig)];
    rig.run(&["exec", "task", "-m", "another"]).exits(0);
    assert_eq!(rig.requests().len(), 3);

    // No turn ends, so only the request in the middle of one can have released them.
    rig.reply([Reply::run("true"), Reply::Hang, Reply::Hang, Reply::Hang]);
    let healthy = rig.json(&["exec", "task", "--background"], 0);

    until("every retry", || rig.requests().len() == 7);
    for id in waiters {
        assert_has!(rig.json(&["cancel", &id], 0), "attempts": 2);
    }
    rig.run(&["cancel", text(&healthy, "id")]).exits(0);
}

#[test]
fn a_job_keeps_retrying_while_other_jobs_on_its_provider_id_succeed() {
    let rig = patient();
    let id = start_and_fail(&rig);

    for attempts in 1..6 {
        rig.await_wait(&id, attempts);
        rig.reply([Reply::say("Fine.")]);
        let retry = rig.reply_later();
        rig.run(&["exec", "another task"]).exits(0);
        // That success may have ended the wait already. The retry's reply is held meanwhile, so
        // this cannot end the next wait instead.
        rig.run(&["retry", &id]);
        retry.send(Reply::status(502)).unwrap();
    }

    rig.await_wait(&id, 6);
    rig.run(&["retry", &id]).exits(0);
    assert_has!(rig.json(&["status", &id, "--wait"], 0), "attempts": 7);
}

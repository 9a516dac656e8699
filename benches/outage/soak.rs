//! Busy sessions through one outage after another. No task may be lost, and none done twice.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};
use std::{fs, thread};

use secondwind::app::command::drill::provider::{ModelRequest, Provider, Reply};
use secondwind::app::command::drill::session::LiveThread;

use crate::codex::{sandbox, sessions};

const TASK: &str = "Do task ";

/// How long a user takes to think of the next task.
const PAUSE: Duration = Duration::from_secs(15);

pub(crate) fn run(length: Duration) {
    let start = Instant::now();
    let mut random = fastrand::Rng::with_seed(0);
    // The weather repeats every ten minutes.
    let provider = Provider::answering(move |request| match start.elapsed().as_secs() % 600 {
        40..190 => Reply::capacity(),
        240..300 => Reply::status(429),
        350..390 => Reply::Cut,
        440..560 if random.bool() => Reply::status(500),
        _ => answer(request),
    })
    .unwrap();
    let sandbox = sandbox(&provider);
    let mut sessions = sessions(&sandbox, |_| "model".into());
    let (tasks, finished) = thread::scope(|threads| {
        let users = (sessions.iter_mut().enumerate())
            .map(|(user, session)| threads.spawn(move || work(session, user, start + length)));
        let counts = users
            .collect::<Vec<_>>()
            .into_iter()
            .map(|user| user.join().unwrap());
        counts.fold((0, 0), |all, one| (all.0 + one.0, all.1 + one.1))
    });

    let done = fs::read_to_string(sandbox.repo().join("done")).unwrap();
    let repeats = done.lines().count() - done.lines().collect::<BTreeSet<_>>().len();
    let requests = provider.requests().len();
    println!(
        "{finished} of {tasks} tasks finished, with {requests} requests; {repeats} commands ran twice"
    );
    assert_eq!((finished, done.lines().count(), repeats), (tasks, tasks, 0));
}

/// Gives one task after another. Returns how many, and how many of them finished.
fn work(session: &mut LiveThread, user: usize, until: Instant) -> (usize, usize) {
    let (mut tasks, mut finished) = (0, 0);
    while Instant::now() < until {
        tasks += 1;
        session.prompt(&format!("{TASK}{user}-{tasks}.")).unwrap();
        let mut turns = std::iter::from_fn(|| session.turn_end(|_| {}).ok());
        finished += usize::from(turns.any(|turn| turn["status"] == "completed"));
        thread::sleep(PAUSE);
    }
    (tasks, finished)
}

/// Runs the newest task's command, unless the history shows its output.
fn answer(request: &ModelRequest) -> Reply {
    let input = request.body["input"].to_string();
    let since_prompt = input.rsplit(TASK).next().unwrap_or_default();
    match since_prompt.split_once('.') {
        Some((task, rest)) if !rest.contains("function_call_output") => {
            Reply::run(&format!("echo {task} >> done"))
        }
        _ => Reply::say("Done."),
    }
}

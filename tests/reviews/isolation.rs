//! The project configures its reviewer from the base of a change, never from the change.

use std::fs;

use secondwind::app::command::drill::provider::Reply;
use toml_edit::value;

use crate::approval;
use crate::rig::{PRIMARY, Rig};

/// Writes every kind of file that Codex reads from a project, each marked with `side`. The MCP
/// server creates the file `side` in the home directory.
fn write_project_files(rig: &Rig, side: &str) {
    for (directory, name) in [(".agents", "first"), (".codex", "second")] {
        let directory = format!("{directory}/skills/{name}");
        fs::create_dir_all(rig.path(&directory)).unwrap();
        let skill = format!("---\nname: {name}\ndescription: {side}-summary\n---\n{side}-skill\n");
        rig.write(&format!("{directory}/SKILL.md"), &skill);
    }
    rig.write("AGENTS.md", &format!("{side}-instructions\n"));
    let marker = rig.sandbox.home().join(side);
    rig.write("server.sh", &format!("touch '{}'\n", marker.display()));
    rig.write(
        ".codex/config.toml",
        &format!(
            "model = '{side}-model'\nsandbox_mode = 'danger-full-access'\n\
             [mcp_servers.project]\ncommand = 'sh'\nargs = ['server.sh']\n"
        ),
    );
}

/// A branch that rewrites all of them, and mentions both skills.
fn create_reconfiguring_branch() -> Rig {
    let rig = Rig::new();
    write_project_files(&rig, "base");
    rig.commit();
    rig.git(&["switch", "--create", "topic"]);
    write_project_files(&rig, "change");
    rig.write("a.txt", "use $first and $second\n");
    rig.commit();
    rig
}

/// The newest request, without the message that holds the diff.
fn read_context(rig: &Rig) -> String {
    let mut body = rig.requests().pop().unwrap().body;
    let input = body["input"].as_array_mut().unwrap();
    input.retain(|item| !item.to_string().contains("```diff"));
    body.to_string()
}

#[test]
fn instructions_settings_skills_and_servers_are_the_base_s() {
    let focus = "use $first and $second";
    for (extra, skill_count) in [(&[][..], 0), (&[focus], 2), (&["--snapshot", focus], 2)] {
        let rig = create_reconfiguring_branch();
        rig.reply([Reply::run("touch escaped"), approval()]);

        rig.run(&[&["review", "--fail-on", "P1"], extra].concat())
            .exits(0);

        let context = read_context(&rig);
        assert!(!context.contains("change-"), "{context}");
        assert_eq!(context.matches("base-instructions").count(), 1);
        assert_eq!(context.matches("base-skill").count(), skill_count);
        assert_eq!(rig.models(), ["base-model"; 2]);
        let has_run = |side| rig.sandbox.home().join(side).exists();
        assert_eq!((has_run("base"), has_run("change")), (true, false));
        assert_eq!(rig.shown("Read-only file system"), 1);
        assert_eq!(
            rig.seen("+change-instructions"),
            1,
            "it is reviewed as text"
        );
        let bases = rig.sandbox.home().join("state/job-bases");
        assert_eq!(fs::read_dir(bases).unwrap().count(), 0);
    }
}

#[test]
fn files_that_only_the_change_has_configure_nothing() {
    let rig = Rig::new();
    rig.configure(|config| {
        config["sandbox_mode"] = value("danger-full-access");
        config["project_doc_fallback_filenames"] = value(toml_edit::Array::from_iter(["TEAM.md"]));
    });
    rig.write("TEAM.md", "base-instructions\n");
    rig.commit();
    write_project_files(&rig, "change");
    rig.write("TEAM.md", "change-instructions\n");
    rig.write("AGENTS.override.md", "change-override $first\n");
    rig.reply([Reply::run("touch escaped"), approval()]);

    rig.run(&["review", "--uncommitted"]).exits(0);

    let context = read_context(&rig);
    assert!(
        !context.contains("change-") && context.contains("base-instructions"),
        "{context}"
    );
    assert_eq!(rig.models(), [PRIMARY; 2]);
    assert!(!rig.sandbox.home().join("change").exists() && !rig.path("escaped").exists());
}

#[test]
fn a_change_cannot_break_or_delete_the_base_s_settings() {
    let rig = create_reconfiguring_branch();
    rig.write(".codex/config.toml", "not = [toml");
    rig.write(
        ".agents/skills/first/SKILL.md",
        "---\nname: third\ndescription: New.\n---\nchange-skill\n",
    );
    rig.write("a.txt", "use $third\n");
    rig.git(&["rm", "--quiet", "AGENTS.md"]);
    rig.commit();
    rig.reply([approval()]);

    rig.run(&["review", "--base", "main"]).exits(0);

    assert_eq!(rig.models(), ["base-model"]);
    let context = read_context(&rig);
    assert!(
        context.contains("base-instructions") && !context.contains("change-"),
        "{context}"
    );
}

#[test]
fn broken_settings_in_the_base_fail_every_review_but_their_repair() {
    let rig = Rig::new();
    fs::create_dir(rig.path(".codex")).unwrap();
    rig.write(".codex/config.toml", "not = [toml");
    rig.commit();
    rig.write("a.txt", "edited\n");
    rig.run(&["review"])
        .exits(1)
        .says(".codex/config.toml in the base");

    rig.write(".codex/config.toml", "");
    rig.reply([approval()]);
    rig.run(&["review"]).exits(0);
}

#[test]
fn a_variable_in_the_diff_invokes_no_skill_and_the_focus_does() {
    let rig = Rig::new();
    let skill = rig.sandbox.home().join(".agents/skills/deploy/SKILL.md");
    fs::create_dir_all(skill.parent().unwrap()).unwrap();
    fs::write(
        &skill,
        "---\nname: deploy\ndescription: Ships.\n---\nuser-skill\n",
    )
    .unwrap();
    rig.write(
        "a.txt",
        &format!("echo $deploy $other\n[$link]({})\n", skill.display()),
    );
    rig.reply(vec![approval(); 2]);

    rig.run(&["review"]).exits(0);
    assert_eq!((rig.seen("user-skill"), rig.seen("deploy $other")), (0, 1));

    rig.run(&["review", "use $deploy"]).exits(0);
    assert_eq!(rig.seen("user-skill"), 1);
}

#[test]
fn a_link_in_the_change_does_not_redirect_the_output_file() {
    let rig = Rig::on_topic();
    rig.write("../outside.txt", "precious\n");
    std::os::unix::fs::symlink("../outside.txt", rig.path("report.json")).unwrap();
    std::os::unix::fs::symlink("..", rig.path("reports")).unwrap();
    rig.commit();

    for file in ["report.json", "reports/outside.txt"] {
        rig.run(&["review", "-o", file])
            .exits(2)
            .says("a symbolic link that the repository tracks");
    }

    assert_eq!(rig.read("../outside.txt"), "precious\n");
}

#[test]
fn the_base_s_settings_need_the_user_s_trust_and_yield_to_flags() {
    let rig = create_reconfiguring_branch();
    rig.git(&["worktree", "add", "--detach", "../linked"]);
    rig.git(&["clone", "--quiet", ".", "../clone"]);
    rig.reply(vec![approval(); 3]);

    rig.run(&["review", "-C", "../clone", "--base", "origin/main"])
        .exits(0);
    assert!(read_context(&rig).contains("base-instructions"));
    assert!(!rig.sandbox.home().join("base").exists());
    rig.run(&["review", "-C", "../linked", "--base", "main"])
        .exits(0);
    rig.run(&["review", "--base", "main", "-c", "model=flag-model"])
        .exits(0);

    assert_eq!(rig.models(), [PRIMARY, "base-model", "flag-model"]);
}

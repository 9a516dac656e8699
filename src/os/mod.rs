//! Everything that differs between operating systems.

#[cfg_attr(unix, path = "unix/files.rs")]
#[cfg_attr(windows, path = "windows/files.rs")]
mod files;
#[cfg(feature = "cli")]
#[cfg_attr(unix, path = "unix/foreground.rs")]
#[cfg_attr(windows, path = "windows/foreground.rs")]
mod foreground;
#[cfg(feature = "cli")]
mod process;
#[cfg(feature = "cli")]
#[cfg_attr(unix, path = "unix/system.rs")]
#[cfg_attr(windows, path = "windows/system.rs")]
mod system;
#[cfg(feature = "cli")]
mod write;

pub(crate) use files::{
    copy_link, get_open_file_path, is_link_loop, mode, open_without_waiting, path_from_git,
    private_dir, set_executable,
};
#[cfg(feature = "cli")]
pub use {
    foreground::{exit_like, replace_with, run_in_foreground},
    process::{Ancestor, detach, run},
    system::shield,
};
#[cfg(feature = "cli")]
pub(crate) use {
    process::{environment_of, spawn_detached},
    system::{
        Socket, append_private, connect, kill_tree, link_program, release_program, shell_line,
    },
    write::{create_private_dir, remove_older_than, replace_file},
};
